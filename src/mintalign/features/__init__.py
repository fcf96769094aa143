"""Samples to feature matrices."""
