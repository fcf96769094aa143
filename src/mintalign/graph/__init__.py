"""The composite HMM as flat arrays, and its builders."""
