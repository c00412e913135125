# scikit-learn's handwritten digits, against others that lack one class.
_target_: kkl.reproduce.Digits
missing: 1
