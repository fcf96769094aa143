"""Seeded mutation fuzzing: a parser may accept a damaged file or refuse it, and do nothing else."""

import os
import random
import re
import signal
import struct
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from mintalign.errors import MintalignError

SCALE = float(os.environ.get("MINTALIGN_FUZZ", "1"))

NUMBER = re.compile(rb"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
TEXT_NUMBERS = [
    *b"0 -1 1 2 0.5 255 65536 1000000000 2147483647 2147483648 -2147483649".split(),
    *b"99999999999999999999 1e38 1e308 1e999 1e-320 nan inf -inf".split(),
    b"9" * 5000,
    b"",
]
BINARY_NUMBERS = [
    *(struct.pack(f"{end}i", n) for end in "<>" for n in (0, 1, -1, 1 << 20, 2**31 - 1, -(2**31))),
    *(struct.pack(f"{end}f", float(x)) for end in "<>" for x in ("nan", "inf", "-inf", "3e38")),
    *(struct.pack("<q", n) for n in (-1, 1 << 40, 2**63 - 1)),
]
MARKS = [*(bytes([byte]) for byte in b"\0\xff\r\n\t \"'\\<>[]{}()=:;,#~|"), "é’٣²".encode()]


def fuzz(parse, seed_bytes, count=100, seed=0, *, name="input", seconds=5, megabytes=1000):
    """Call `parse(path)` on `count` times $MINTALIGN_FUZZ damaged copies of `seed_bytes`.

    `name` is the file's name, or an absolute path to put it among others. The seed itself must
    parse. Each call has `seconds` of CPU time and `megabytes` of new memory. Returns the number of
    copies refused.
    """
    generator = random.Random(seed)
    refused = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(seed_bytes)
        parse(path)
        for number in range(max(1, round(count * SCALE))):
            data = mutated(seed_bytes, generator)
            path.write_bytes(data)
            try:
                with capped(seconds, megabytes):
                    parse(path)
            except MintalignError as error:
                assert str(error), "an error must name its cause"
                refused += 1
            except (Exception, pytest.fail.Exception) as error:
                kept = Path(tempfile.mkdtemp(prefix="fuzz-"), path.name)
                kept.write_bytes(data)
                error.add_note(f"mutation {number} of seed {seed} is kept as {kept}")
                raise
    return refused


def mutated(data, generator):
    for _ in range(generator.choice([1, 1, 1, 2, 4])):
        # Headers hold the sizes, so they get a share of the damage however long the file is.
        reach = generator.choice([64, 512, len(data), len(data)])
        place = generator.randrange(min(reach, len(data)) + 1)
        data = generator.choice(MUTATIONS)(data, place, generator)
    return data


def change_byte(data, place, generator):
    return data[:place] + generator.randbytes(1) + data[place + 1 :]


def insert_mark(data, place, generator):
    return data[:place] + generator.choice(MARKS) + data[place:]


def truncate(data, place, generator):
    return data[:place]


def drop_or_repeat_span(data, place, generator):
    end = place + generator.choice([1, 2, 4, 16, 256])
    return data[:place] + data[place:end] * generator.choice([0, 0, 2, 50]) + data[end:]


def change_text_number(data, place, generator):
    found = NUMBER.search(data, place) or NUMBER.search(data)
    if found is None:
        return data
    return data[: found.start()] + generator.choice(TEXT_NUMBERS) + data[found.end() :]


def change_binary_number(data, place, generator):
    # Kaldi writes its size before each number; other formats align theirs.
    place = generator.choice([place, place - place % 4, data.find(b"\x04", place) + 1])
    number = generator.choice(BINARY_NUMBERS)
    return data[:place] + number + data[place + len(number) :]


def move_line(data, place, generator):
    lines = data.split(b"\n")
    line = lines.pop(data.count(b"\n", 0, place))
    for _ in range(generator.randrange(3)):
        lines.insert(generator.randrange(len(lines) + 1), line)
    return b"\n".join(lines)


MUTATIONS = [
    change_byte,
    insert_mark,
    truncate,
    drop_or_repeat_span,
    change_text_number,
    change_binary_number,
    move_line,
]


@contextmanager
def capped(seconds, megabytes):
    """Fail past a CPU time, and make large allocations raise MemoryError. Linux alone has both."""
    pages = Path("/proc/self/statm")
    if not pages.exists():
        yield
        return
    import resource

    limits = resource.getrlimit(resource.RLIMIT_AS)
    in_use = int(pages.read_text().split()[0]) * resource.getpagesize()
    handler = signal.signal(signal.SIGPROF, lambda *_: pytest.fail(f"took over {seconds} s"))
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (megabytes << 20), limits[1]))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        signal.signal(signal.SIGPROF, handler)
