"""The paper's figures, and the ledger's tables."""
