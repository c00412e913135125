#!/bin/bash
# Runs one command beside a throwaway one-node Slurm that listens on loopback only.
# Needs root, Debian's slurm-wlm and munge, and a host name that resolves to 127.x.x.x.
#   docs/one-node-slurm.sh kkl run experiment=three_rings hydra/launcher=submitit_slurm jobs=2
set -euo pipefail

node=$(hostname -s)
getent hosts "$node" | grep -q '^127\.' || { echo "$node is not on loopback" >&2; exit 1; }
state=$(mktemp -d)
stop() {
    set +e
    scancel --partition=trial
    # A job step that outlives the daemons never exits.
    for _ in $(seq 60); do [ -z "$(squeue --noheader)" ] || sleep 1; done
    kill $(jobs -p)
    wait
    rm -rf "$state"
}
chmod 755 "$state"
export SLURM_CONF=$state/slurm.conf

cat > "$SLURM_CONF" <<CONF
ClusterName=trial
SlurmctldHost=$node(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MpiDefault=none
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(getconf _NPROCESSORS_ONLN)
PartitionName=trial Nodes=$node Default=YES State=UP
CONF

trap stop EXIT
mungekey --create --keyfile "$state/munge.key"
munged --foreground --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munged.pid" --seed-file "$state/munge.seed" 2> "$state/munged.log" &
for _ in $(seq 50); do [ -S "$state/munge.socket" ] || sleep 0.2; done
slurmctld -D 2> "$state/slurmctld.log" &
slurmd -D 2> "$state/slurmd.log" &
is_ready() { [ "$(sinfo --noheader --format=%t 2> /dev/null)" = idle ]; }
for _ in $(seq 30); do is_ready || sleep 1; done
is_ready || { tail "$state"/*.log >&2; exit 1; }

"$@"
