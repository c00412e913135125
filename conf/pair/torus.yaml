# Two products of cosine densities on the torus, with their peaks apart.
_target_: kkl.reproduce.pairs.Pair
p: {_target_: kkl.reference_laws.Cosine, amplitudes: [0.8, 0.5]}
q: {_target_: kkl.reference_laws.Cosine, amplitudes: [0.3, 0.5], peaks: [0.5, 0.25]}
kernel: {_target_: kkl.Periodic, bandwidth: 2.5}
