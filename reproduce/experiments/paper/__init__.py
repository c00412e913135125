"""The paper's own experiments, and the ledger of its numbers against ours."""
