"""Phones and words from transition ids, against ali-to-phones and against known splits."""

import random
from itertools import pairwise

import pytest
from support import kaldi, shared

from mintalign.formats.kaldi.objects import next_integers
from mintalign.formats.kaldi.tables import read_archive
from mintalign.graph.kaldi_path import phone_runs, words_by_pronunciation
from mintalign.loading.model import load_model


@pytest.mark.parametrize("is_reordered", [True, False])
def test_phones_equal_those_of_ali_to_phones(is_reordered):
    recipe = shared("kaldi/librispeech-5h")
    model, archive = load_model(recipe / "exp/tri2b"), recipe / "expected/tri2b.ali.txt.gz"
    lines = kaldi(
        f"ali-to-phones --write-lengths {model.kaldi_file} 'ark:gunzip -c {archive} |' ark,t:-"
    )
    names = {number: number for number in model.phone_ids.values()}
    for line, (_, ids) in zip(
        lines.splitlines(), read_archive(archive, next_integers), strict=True
    ):
        ids = ids if is_reordered else model.transitions.from_kaldi_order(ids)
        phones, edges = phone_runs(ids, model.transitions, names)
        found = [
            f"{p} {end - start}" for p, (start, end) in zip(phones, pairwise(edges), strict=True)
        ]
        assert " ; ".join(found) == line.decode().split(None, 1)[1].strip()


def test_words_are_found_whenever_their_pronunciations_add_up():
    generator = random.Random(0)
    for _ in range(500):
        words = [
            [tuple(generator.choices("ab", k=generator.randint(1, 3))) for _ in range(3)]
            for _ in range(generator.randint(0, 6))
        ]
        phones = ("sil",) * generator.randint(0, 1)
        for ways in words:
            phones += generator.choice(ways) + ("sil",) * generator.randint(0, 1)
        found = words_by_pronunciation(phones, words, {"sil"})
        assert all(phones[w.start : w.stop] in ways for w, ways in zip(found, words, strict=True))
        assert [i for word in found for i in word] == [
            i for i, p in enumerate(phones) if p != "sil"
        ]
        assert words_by_pronunciation((*phones, "c"), words, {"sil"}) is None
