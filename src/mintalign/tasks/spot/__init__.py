"""Keyword spotting: where words and phrases are said, with no transcript."""

from mintalign.tasks.spot.spotter import Spotter

__all__ = ["Spotter"]
