"""Align, decode, spot, segment and compare: the Python API."""
