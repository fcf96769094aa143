"""Bytes to plain records and back."""
