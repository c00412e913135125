# The density 1 + 0.8 cos 2πx against the uniform law on the circle.
_target_: kkl.reproduce.pairs.Pair
p: {_target_: kkl.reference_laws.Cosine, amplitudes: [0.8]}
q: {_target_: kkl.reference_laws.Cosine, amplitudes: [0]}
kernel: {_target_: kkl.Periodic, bandwidth: 0.5}
