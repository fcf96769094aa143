"""Iterative Dynamic Programming: the segments that a graph matches best, wherever they lie."""

from mintalign.search.idp.matches import Match, all_matches, best_match

__all__ = ["Match", "all_matches", "best_match"]
