"""What `kkl compare` computes."""
