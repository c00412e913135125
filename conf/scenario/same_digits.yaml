# No difference: two samples without overlap of scikit-learn's handwritten digits.
_target_: kkl.reproduce.Digits
missing: 0
