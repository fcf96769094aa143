"""Wrong and loose transcripts, made by damaging right ones."""

import itertools
import random
from unittest.mock import Mock

import numpy as np
import pytest
from support import from_environment, shared

from benchmarks.confidence import RATE, damaged, joined, replaced_word_area, swapped, tokens_of
from benchmarks.kaldi_alignments import clips_in
from mintalign import Aligner, NoPathError
from mintalign.graph.lenient import GAP
from mintalign.graph.trace import PhoneSpan, WordSpan
from mintalign.search import best_path
from mintalign.search.mint import passes
from mintalign.tasks import matching, sections
from mintalign.tasks.loud_pauses import has_sound
from mintalign.tasks.survey import skips_in_pauses, survey
from mintalign.tasks.timing import Said


@pytest.fixture(scope="module")
def aligner():
    return Aligner()


@pytest.fixture(scope="module")
def clips():
    return clips_in(shared("speech/librispeech-55min"))


@pytest.fixture(scope="module", params=["Kaldi", "HTK", "MFA"])
def any_aligner(request, aligner):
    if request.param == "HTK":
        cmudict = shared("kaldi/librispeech-5h/data/dict/lexicon.txt")
        return Aligner(shared("htk/p2fa-16k"), cmudict)
    if request.param == "MFA":
        words = shared("kaldi/mfa-english/english_us_mfa.dict")
        return Aligner(from_environment("MFA_ENGLISH"), words)
    return aligner


def speech(clips, speaker, seconds):
    return joined([clip for clip in clips if clip.name.startswith(f"{speaker}-")], seconds)


def align(aligner, samples, words, **options):
    return aligner.align(samples, " ".join(words), sample_rate=RATE, **options)


def kinds(result):
    return [word.kind for word in result.words if word.kind in ("gap", "not_found")]


def verdict(aligner, clip):
    try:
        return aligner.align(clip.audio, clip.text).status
    except NoPathError:
        return "mismatch"


def test_right_transcripts_pass_and_swapped_ones_are_flagged(any_aligner, clips):
    some = clips[::45]
    assert {verdict(any_aligner, clip) for clip in some} == {"ok"}
    assert {verdict(any_aligner, clip) for clip in swapped(some)} == {"mismatch"}


def test_spontaneous_speech_is_not_flagged(aligner):
    paths = list(shared("speech/spontaneous").glob("*.[wf]*"))
    results = [aligner.align(path, path.with_suffix(".txt").read_text()) for path in paths]
    assert [result.status for result in results] == ["ok"] * 13


@pytest.mark.parametrize("level", [0, 1e-4, 0.05])
@pytest.mark.parametrize("text", ["yes", "the cat sat on the mat"])
def test_a_transcript_of_no_speech_is_flagged(any_aligner, level, text):
    noise = np.random.default_rng(0).normal(size=3 * RATE) * level
    assert align(any_aligner, noise, [text]).status == "mismatch"


def test_confidence_finds_a_replaced_word(aligner, clips):
    assert replaced_word_area(aligner, clips[:50]) >= 0.95


def test_a_right_transcript_aligns_as_it_does_verbatim(aligner, clips):
    verbatim = Aligner(aligner.model, aligner.lexicon, verbatim=True)
    for seconds in (15, 50):
        samples, words = speech(clips, 1089, seconds)
        assert align(aligner, samples, words).words == align(verbatim, samples, words).words


def test_verbatim_places_every_word_and_still_flags(aligner, clips):
    verbatim = Aligner(aligner.model, aligner.lexicon, verbatim=True)
    result = verbatim.align(clips[0].audio, clips[30].text)
    assert (kinds(result), result.status) == ([], "mismatch")
    assert all(word.end > word.start for word in result.words)


@pytest.mark.parametrize(("seconds", "size"), [(20, 12), (45, 30)])
def test_damage_is_marked_and_moves_nothing_else(any_aligner, clips, seconds, size):
    samples, words = speech(clips, 1089, seconds)
    other = speech(clips, 1188, seconds / 4)
    for name, (kept, marked, lost, _) in damaged(any_aligner, samples, words, other, 15, size):
        # Other speech also shifts the recording's mean, and with it a few boundaries.
        assert kept >= 0.85, name
        assert marked >= 0.75, name
        assert lost <= 2, name


@pytest.mark.parametrize("seconds", [10, 60])
def test_unspoken_text_at_both_ends_is_not_found(aligner, clips, seconds):
    samples, words = speech(clips, 1089, seconds)
    extra = speech(clips, 1188, 100)[1][: len(words) // 4]
    result = align(aligner, samples, extra + words + extra)
    lost = [word.kind == "not_found" for word in tokens_of(result)]
    assert lost == [True] * len(extra) + [False] * len(words) + [True] * len(extra)
    assert result.status == "ok"
    assert all(one.end <= other.start for one, other in itertools.pairwise(result.words))


def test_a_phrase_from_further_on_does_not_lead_the_search_astray(aligner, clips):
    samples, words = speech(clips, 1089, 70)
    excerpt = samples[-8 * RATE :]
    result = align(aligner, np.concatenate([excerpt, samples]), words)
    assert "not_found" not in kinds(result)
    assert tokens_of(result)[0].start > 8


def test_cuts_that_a_lost_beam_chose_do_not_stand(aligner, clips, monkeypatch):
    (samples, words), (other, _) = speech(clips, 1284, 70), speech(clips, 4970, 30)
    samples = np.concatenate([other, samples])
    whole = align(aligner, samples, words)
    monkeypatch.setattr(best_path, "LONGEST_WHOLE", 9000)
    monkeypatch.setattr(passes, "_LONG_FIRST_BEAM", 120.0)  # too narrow to open a gap
    pieces = align(aligner, samples, words)
    assert (whole.guarantee, pieces.guarantee) == ("exact", "exact_in_pieces")
    starts = [[word.start for word in tokens_of(each)] for each in (pieces, whole)]
    np.testing.assert_allclose(*starts, atol=0.02)


def test_nearly_all_words_are_kept_in_noise(aligner, clips):
    samples, words = speech(clips, 4970, 60)
    noise = np.random.default_rng(0).normal(size=len(samples)) * samples.std() * 10 ** (-10 / 20)
    result = align(aligner, (samples + noise) / 32768, words)
    assert kinds(result).count("not_found") <= 0.05 * len(words)


def test_words_drowned_in_a_long_recording_return_a_stretch_at_a_time(aligner, clips, monkeypatch):
    samples, words = speech(clips, 4970, 60)
    noise = np.random.default_rng(0).normal(size=len(samples)) * samples.std() * 10 ** (-10 / 20)
    whole = align(aligner, (samples + noise) / 32768, words)
    splices = Mock(wraps=matching.spliced)
    monkeypatch.setattr(matching, "spliced", splices)
    monkeypatch.setattr(matching, "_LONGEST_REDONE", 4000)
    monkeypatch.setattr(best_path, "LONGEST_WHOLE", 4000)
    pieces = align(aligner, (samples + noise) / 32768, words)
    assert splices.called and len(pieces.states) == len(whole.states)
    assert [word.text for word in tokens_of(pieces)] == words
    assert kinds(pieces) == kinds(whole)
    assert pieces.cost == pytest.approx(whole.cost, abs=5)
    alike = [
        (one.start, one.confidence) == pytest.approx((other.start, other.confidence), abs=0.01)
        for one, other in zip(pieces.phones, whole.phones, strict=True)
    ]
    assert np.mean(alike) > 0.97


def test_only_a_pause_with_time_and_sound_can_hold_skipped_words():
    def said(*words):
        return [Said("", kind, start, end, ()) for kind, start, end in words]

    first, lost, last = ("word", 0, 50), ("not_found", 50, 50), ("word", 110, 150)
    assert list(skips_in_pauses(said(first, lost, lost, last), 150)) == [((50, 1), (110, 3))]
    assert list(skips_in_pauses(said(first, *[lost] * 5, last), 150)) == []
    assert list(skips_in_pauses(said(first, lost, ("gap", 60, 90), last), 150)) == []
    assert list(skips_in_pauses(said(first, lost), 150)) == [((50, 1), (150, 2))]
    loudness = np.float32([20, 20, 20, 0, 0, 0, 0, 10, 0, 12]).repeat(10)
    assert [has_sound(loudness, *span) for span in ((30, 70), (60, 100))] == [False, True]


def test_a_drawn_out_phone_counts_as_a_pause():
    def word(start, end):
        return Said("", "word", start, end, [PhoneSpan("n", None, start, end, 0.0, 0.0)])

    lost = [Said("", "not_found", 0, 0, ())] * 3
    assert list(skips_in_pauses([word(0, 45), *lost, word(45, 90)], 90)) == []
    assert list(skips_in_pauses([word(0, 80), *lost, word(80, 90)], 90)) == [((0, 1), (80, 4))]
    assert list(skips_in_pauses([word(0, 10), *lost, word(10, 90)], 90)) == [((10, 1), (90, 4))]


def test_words_are_not_given_up_in_noise_with_any_model(any_aligner, clips):
    samples, words = speech(clips, 1188, 20)
    noise = np.random.default_rng(0).normal(size=len(samples)) * samples.std() * 10 ** (-10 / 20)
    result = align(any_aligner, (samples + noise) / 32768, words)
    assert kinds(result).count("not_found") <= 0.05 * len(words)


def test_unspoken_words_in_a_long_pause_stay_not_found(aligner, clips):
    (before, said), (after, more) = speech(clips, 1089, 8), speech(clips, 1284, 8)
    samples = np.concatenate([before, np.tile(before[:3200], 30), after])
    unspoken = [
        "nobody",
        "ever",
        "mentioned",
        "the",
        "purple",
        "telephone",
        "beside",
        "the",
        "window",
    ]
    result = align(aligner, samples, [*said, *unspoken, *more])
    assert [word.text for word in result.words if word.kind == "not_found"] == unspoken


def test_noise_becomes_a_gap_and_silence_does_not(aligner, clips):
    samples, words = speech(clips, 1089, 15)
    noise, end = np.random.default_rng(0).normal(size=3 * RATE), len(samples) / RATE
    loud, quiet = (
        align(aligner, np.append(samples, (noise * level).astype(np.int16)), words)
        for level in (1500, 5)
    )
    assert (kinds(loud), kinds(quiet)) == (["gap"], [])
    assert (loud.words[-1].start, loud.words[-1].end) == pytest.approx((end, end + 3), abs=0.1)


def test_a_bracketed_noise_takes_the_speech_that_it_stands_for(aligner, clips):
    samples, words = speech(clips, 1089, 15)
    clean = align(aligner, samples, words).words
    result = align(aligner, samples, [*words[:10], "[inaudible]", *words[13:]])
    assert kinds(result) == []
    noise = result.words[10]
    assert (noise.start, noise.end) == pytest.approx((clean[10].start, clean[12].end), abs=0.3)


@pytest.fixture
def short_sections(monkeypatch):
    for module in (matching, sections):
        monkeypatch.setattr(module, "SECTION_FRAMES", 5000)
    monkeypatch.setattr(matching, "LONGEST_WHOLE", 8000)


@pytest.mark.parametrize("verbatim", [False, True])
def test_sections_give_the_times_of_the_whole(aligner, clips, short_sections, verbatim):
    samples, words = joined(clips, 200)
    fractions = []
    cut, whole = (
        align(Aligner(aligner.model, verbatim=verbatim, exact=exact), samples, words, progress=note)
        for exact, note in ((False, fractions.append), (True, None))
    )
    assert (cut.guarantee, whole.guarantee) == ("exact_in_pieces", "exact")
    assert [word.text for word in tokens_of(cut)] == words
    assert len(cut.states) == len(whole.states)
    ours, theirs = ([(word.start, word.end) for word in tokens_of(each)] for each in (cut, whole))
    assert np.mean(np.abs(np.subtract(ours, theirs)) < 0.005) >= 0.99
    assert fractions[-1] == pytest.approx(1, abs=0.01)


def test_sections_get_past_more_damage_than_one_of_them_holds(aligner, clips, short_sections):
    (first, opening), (last, closing) = speech(clips, 1089, 40), speech(clips, 1284, 70)
    stray, unspoken = joined(clips[200:], 70)[0], joined(clips[300:], 400)[1]
    result = align(aligner, np.concatenate([first, stray, last]), opening + unspoken + closing)
    lost = np.array([word.kind == "not_found" for word in tokens_of(result)])
    assert lost[len(opening) : -len(closing)].mean() > 0.98
    assert lost[: len(opening)].sum() + lost[-len(closing) :].sum() <= 2


@pytest.mark.parametrize("seed", range(20))
def test_anchors_are_a_longest_run_in_order(seed):
    rng = random.Random(seed)
    labels = [rng.randrange(12) for _ in range(rng.randrange(10))]
    visits = [each for label in labels for each in (label, GAP)]
    spans = [WordSpan(label, at, at + 1, [], 0, 0) for at, label in enumerate(visits)]
    anchors = [span.label for span in survey(spans, np.zeros(len(spans), bool), 12).anchors]
    rising = [
        list(chosen)
        for size in range(len(labels) + 1)
        for chosen in itertools.combinations(labels, size)
        if all(one < other for one, other in itertools.pairwise(chosen))
    ]
    assert anchors in rising
    assert len(anchors) == max(map(len, rising))
