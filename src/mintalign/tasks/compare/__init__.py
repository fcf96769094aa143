"""Comparing two sets of alignments."""
