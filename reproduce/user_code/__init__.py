"""The user's own code: finding it, reading it afresh, and noting the files that it opens."""
