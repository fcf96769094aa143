from types import SimpleNamespace

import pytest

from mintalign.lexicon.pronunciation import PauseProbabilities
from mintalign.loading.lexicon import load_lexicon
from mintalign.loading.model import load_model


@pytest.fixture(scope="session")
def bundled():
    return load_model()


@pytest.fixture(scope="session")
def english(bundled):
    return load_lexicon([], bundled)


@pytest.fixture
def model_with():
    """A model that is nothing but its phones."""

    def build(phones, *, pause="sil", noise=None, htk=False, probabilities=None):
        return SimpleNamespace(
            name="model",
            acoustic=SimpleNamespace(phones=tuple(phones.split())),
            pause_phone=pause,
            noise_phone=noise,
            dictionary=None,
            transitions=None if htk else object(),
            pause_probabilities=probabilities or PauseProbabilities(),
        )

    return build


@pytest.fixture
def write(tmp_path):
    def to_file(content, name="words.dict"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return to_file
