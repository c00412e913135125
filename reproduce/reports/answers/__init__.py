"""What the report leads with: a verdict on each claim of the paper, and our own findings."""
