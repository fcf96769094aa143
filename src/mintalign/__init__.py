"""Exact forced alignment, decoding and keyword spotting with Kaldi, HTK and MFA models.

Each name is imported when it is first used, so that `import mintalign` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mintalign.errors import InputError as InputError
    from mintalign.errors import MintalignError as MintalignError
    from mintalign.errors import NoPathError as NoPathError
    from mintalign.loading.model import load_model as load_model
    from mintalign.results import Alignment as Alignment
    from mintalign.results import Hit as Hit
    from mintalign.results import Phone as Phone
    from mintalign.results import Word as Word
    from mintalign.search.options import SearchOptions as SearchOptions
    from mintalign.search.tech import segment_series as segment_series
    from mintalign.tasks.align import Aligner as Aligner
    from mintalign.tasks.compare.comparison import compare as compare
    from mintalign.tasks.decode import Decoder as Decoder
    from mintalign.tasks.segment import segment_audio as segment_audio
    from mintalign.tasks.spot import Spotter as Spotter
    from mintalign.tasks.utterance import Utterance as Utterance

_HOMES = {
    "Aligner": "tasks.align",
    "Alignment": "results",
    "Decoder": "tasks.decode",
    "Hit": "results",
    "InputError": "errors",
    "MintalignError": "errors",
    "NoPathError": "errors",
    "Phone": "results",
    "SearchOptions": "search.options",
    "Spotter": "tasks.spot",
    "Utterance": "tasks.utterance",
    "Word": "results",
    "compare": "tasks.compare.comparison",
    "load_model": "loading.model",
    "segment_audio": "tasks.segment",
    "segment_series": "search.tech",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mintalign' has no attribute {name!r}")
    return getattr(import_module(f"mintalign.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
