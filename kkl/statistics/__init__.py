"""Divergences as statistics: tests, intervals and losses for minibatches."""
