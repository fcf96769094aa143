"""Exact forced alignment, decoding and keyword spotting with Kaldi, HTK and MFA models."""
