"""The review page, in a real browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from sample_alignments import AWKWARD, AWKWARD_TEXTS, DAMAGED, DIALOGUE, word
from support import program

from mintalign.formats.audio import array_audio
from mintalign.formats.review import page as review
from mintalign.results import Alignment

QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-sync", "--disable-component-update"]
COUNTING = Alignment(
    tuple(
        word(f"w{n}", n / 2, (n + 1) / 2, "A B", confidence=0.1 if n in (3, 100) else 0.9)
        for n in range(130)
    ),
    duration=65.0,
    confidence=0.9,
)


def tone(duration, rate=16000):
    """2 kHz from the second second on."""
    times = np.arange(round(duration * rate)) / rate
    return array_audio(0.3 * np.sin(2 * np.pi * 2000 * times) * (times >= 1), rate)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET_BROWSER)


@pytest.fixture
def show(browser, tmp_path):
    page = browser.new_page(viewport={"width": 1200, "height": 800})
    faults, requests = [], []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def show(alignment, audio=None, name="talk"):
        text = review.review_page(name, alignment, audio or tone(alignment.duration))
        (tmp_path / "page.html").write_text(text, "utf-8")
        page.goto((tmp_path / "page.html").as_uri())
        page.evaluate("sound.piece(0).ready.then(() => new Promise(requestAnimationFrame))")
        return page

    yield show
    page.close()
    assert faults == []
    assert requests == [(tmp_path / "page.html").as_uri()]


def test_a_click_plays_and_the_current_word_follows_into_the_next_piece(show):
    page = show(COUNTING)
    page.get_by_text("w59", exact=True).click()
    expect(page.locator("#play")).to_have_text("Pause")
    expect(page.locator(".current")).to_have_text(re.compile(r"w6[1-9]"), timeout=20_000)
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Play")
    assert page.evaluate("timeline.shows(player.time) && player.time > 30.5")


def test_a_click_on_a_phone_plays_just_that(show):
    page = show(COUNTING)
    x, y = page.evaluate("[timeline.x(1.4), timeline.tiers[1].top + 10]")
    page.locator("#timeline").click(position={"x": x, "y": y}, delay=0)
    expect(page.locator(".current")).to_have_text("w2")
    expect(page.locator("#play")).to_have_text("Play", timeout=20_000)
    assert page.evaluate("player.time") == 1.25


def test_keys_go_round_the_doubtful_words(show):
    page = show(COUNTING)
    expect(page.locator("#transcript .doubtful")).to_have_text(["w3", "w100"])
    for key, text in [("n", "w3"), ("n", "w100"), ("n", "w3"), ("p", "w100"), ("ArrowLeft", "w99")]:
        page.keyboard.press(key)
        expect(page.locator(".current")).to_have_text(text)
        assert page.evaluate("timeline.shows(current.start)")


def test_damage_stands_out(show):
    page = show(DAMAGED)
    expect(page.locator("#status")).to_have_text("does not match its transcript")
    expect(page.locator("#transcript .not_found")).to_have_text(["never", "at", "all"])
    expect(page.locator("#facts")).to_contain_text("3 doubtful places")


def test_speakers_have_their_own_tiers(show):
    page = show(DIALOGUE)
    expect(page.locator(".margin")).to_have_text(["0:00 Ann", "0:01 Bob - guest"])
    assert page.evaluate("timeline.tiers.length") == 4


def test_text_stays_text(show):
    page = show(AWKWARD, name="</title><b>&")
    expect(page.locator("#transcript .word")).to_have_text(AWKWARD_TEXTS)
    assert page.title() == "</title><b>& · mintalign"


@pytest.mark.parametrize("longest_lossless", [600, 0])
def test_sound_and_spectrogram_are_true_in_time_and_frequency(show, monkeypatch, longest_lossless):
    monkeypatch.setattr(review, "_LONGEST_LOSSLESS", longest_lossless)
    page = show(DIALOGUE, tone(3, rate=44100))
    onset = page.evaluate("sound.piece(0).samples.findIndex((value) => Math.abs(value) > 0.15)")
    assert onset == pytest.approx(16000, abs=8)
    ink = """x => [...timeline.spectrogram.tile(0).getContext("2d").getImageData(x, 0, 1, 128).data]
        .filter((_, place) => place % 4 == 3).reverse()"""
    before, during = page.evaluate(ink, 250), page.evaluate(ink, 750)
    assert max(before) == 0
    assert np.average(np.arange(128) * 62.5, weights=during) == pytest.approx(2000, abs=150)


def test_compressed_pages_are_the_same_each_time(monkeypatch):
    monkeypatch.setattr(review, "_LONGEST_LOSSLESS", 0)
    assert review.review_page("a", DIALOGUE, tone(3)) == review.review_page("a", DIALOGUE, tone(3))
