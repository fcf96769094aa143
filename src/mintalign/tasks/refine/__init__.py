"""Boundaries between frames, from all the paths near the best one."""
