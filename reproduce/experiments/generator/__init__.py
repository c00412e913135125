"""What a divergence between minibatches does to a generator, with and without `kkl.Debiased`."""
