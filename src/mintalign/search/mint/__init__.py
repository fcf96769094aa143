"""The MINT family: one engine, and its bounds, containments and ways to recover a path."""
