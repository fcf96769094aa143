"""Alignments written by hand, for testing writers without a model."""

from mintalign.results import Alignment, Phone, Word


def word(text, start, end, phones="", **more):
    names = phones.split()
    edges = [start + (end - start) * n / len(names) for n in range(len(names))] + [end]
    spoken = tuple(Phone(name, *edges[n : n + 2], -70.5, 0.75) for n, name in enumerate(names))
    return Word(text, start, end, spoken, **{"score": -71.25, "confidence": 0.875, **more})


SIMPLE = Alignment(
    (word("Hello,", 0.25, 0.75, "HH AH0 L OW1"), word("wörld", 0.75, 1.5, "W ER1 D")),
    duration=2.000045351473923,
    cost=1234.5,
    confidence=0.875,
)

DAMAGED = Alignment(
    (
        word("never", 0.0, 0.0, kind="not_found", confidence=0.0),
        word("Zorp", 0.0, 0.5, "Z P", kind="guessed"),
        word("[gap]", 0.5, 1.25, kind="gap"),
        word("said", 1.25, 2.0, "S D"),
        word("at", 2.0, 2.0, kind="not_found", confidence=0.0),
        word("all", 2.0, 2.0, kind="not_found", confidence=0.0),
    ),
    duration=2.0,
    confidence=0.25,
    status="mismatch",
)

DIALOGUE = Alignment(
    (
        word("yes", 0.5, 1.5, "Y S", speaker="Ann"),
        word("no", 1.0, 2.0, "N OW", speaker="Bob - guest"),
    ),
    duration=3.0,
)

AWKWARD_TEXTS = [
    '"quoted"',
    'a""b',
    "item [laughs]",
    "intervals [x]",
    '"IntervalTier"',
    "</script><script>document.title='run'</script>",
    "<img/src=x/onerror=alert(1)>",
    "<i>a&amp;b</i>",
    "-->",
    "{{script}}",
    "日本語",
]

AWKWARD = Alignment(
    tuple(word(text, n, n + 1.0, "X") for n, text in enumerate(AWKWARD_TEXTS)),
    duration=len(AWKWARD_TEXTS),
)
