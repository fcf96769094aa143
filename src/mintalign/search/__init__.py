"""Searches. Each sees a graph and a source of scores, and knows nothing of speech or files."""
