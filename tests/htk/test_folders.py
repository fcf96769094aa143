"""Finding an HTK model's files, and aligning plain text with it."""

import pickle
import shutil

import numpy as np
import pytest
from fuzzing import fuzz
from support import shared

from mintalign.errors import InputError
from mintalign.formats.audio import open_audio
from mintalign.formats.htk.alignments import read_alignments
from mintalign.formats.htk.labels import read_mlf
from mintalign.formats.htk.parameters import read_parameters
from mintalign.loading.htk_folder import read_settings
from mintalign.loading.model import load_model
from mintalign.tasks.align import Aligner


def copy(name, folder, files):
    """`files` gives each new name the name that it has in the reference material."""
    for new, old in files.items():
        (folder / new).parent.mkdir(exist_ok=True)
        shutil.copyfile(shared(f"htk/{name}/{old}"), folder / new)
    return folder


@pytest.fixture
def french(tmp_path):
    files = {"macros": "macros", "hmmdefs": "hmmdefs", "config": "hcopy.cfg", "hmmlist": "hmmlist"}
    return copy("prosodylab-fr", tmp_path, files)


def test_rate_is_never_guessed(french):
    with pytest.raises(InputError, match="--sample-rate"):
        load_model(french)
    assert load_model(french, sample_rate=16000).front_end.sample_rate == 16000


def test_rival_configs_must_agree(french):
    text = (french / "config").read_text()
    (french / "other.cfg").write_text(text.replace("100000.0", "100000") + "SAVECOMPRESSED = T")
    load_model(french, sample_rate=16000)
    (french / "other.cfg").write_text(text + "USEPOWER = T")
    with pytest.raises(InputError, match=r"config, other.cfg\); choose with --config"):
        load_model(french, sample_rate=16000)
    load_model(french, configs=[french / "config"], sample_rate=16000)


def test_rival_lists_need_a_choice(french):
    (french / "monophones0").write_text("sil\na\n")
    with pytest.raises(InputError, match="--hmm-list"):
        load_model(french, sample_rate=16000)
    model = load_model(french, hmm_list=french / "monophones0", sample_rate=16000)
    assert model.acoustic.phones == ("sil", "a")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("NUMCEPS = many", "config:14: NUMCEPS = many must be a number"),
        ("TARGETKIND = PLP_0_D_A", "config:14: .* does not fit the model"),
        ("NUMCEPS = 10", "gives 33 values a frame, but the model takes 39"),
    ],
)
def test_config_that_does_not_fit(french, setting, message):
    with (french / "config").open("a") as config:
        config.write(setting)
    with pytest.raises(InputError, match=message):
        load_model(french, sample_rate=16000)


def test_prosodylab_folder_states_its_rate_in_yaml(tmp_path):
    files = {"macros": "macros", "hmmdefs": "hmmdefs", "config.yaml": "upstream_config.yaml"}
    model = load_model(copy("prosodylab-fr", tmp_path, files))
    features = model.front_end.features(open_audio(shared("htk/prosodylab-fr/wav/confre.wav")))
    expected = read_parameters(shared("htk/prosodylab-fr/expected/feat/confre.htk")).frames
    np.testing.assert_allclose(features, expected, atol=0.01)


def test_fuzzed_yaml():
    seed = b"HCopy: {NUMCEPS: 12, TARGETKIND: MFCC_D_A_0}\nphoneset: [a, '@']\nsamplerate: 16000\n"
    assert fuzz(lambda path: read_settings([path]), seed, 100, name="config.yaml")


def test_p2fa_layout_with_a_folder_for_each_rate(tmp_path):
    files = {"8000/macros": "macros", "8000/hmmdefs": "hmmdefs", "8000/config": "upstream_config"}
    copy("p2fa-zh-8k", tmp_path, files | {"monophones": "hmmlist", "dict": "dict"})
    with pytest.raises(InputError, match="8000 Hz; choose one with --sample-rate"):
        load_model(tmp_path)
    for model in load_model(tmp_path, sample_rate=8000), load_model(tmp_path / "8000/hmmdefs"):
        assert (model.dictionary, model.front_end.sample_rate) == (tmp_path / "dict", 8000)
        assert (model.pause_phone, model.noise_phone) == ("sil", "ns")


def test_triphones_are_used_unless_the_config_says_no(tmp_path):
    folder = shared("htk/voxforge-en-tri")

    def reach(hmm_list, settings=""):
        (tmp_path / "config").write_text(settings)
        configs = [folder / "hcopy.cfg", tmp_path / "config"]
        model = load_model(folder, configs=configs, hmm_list=folder / hmm_list, sample_rate=16000)
        return model.description["Context expansion"]

    assert reach("tiedlist") == "word-internal"
    assert reach("tiedlist_xwrd") == "cross-word"
    assert reach("tiedlist", "FORCECXTEXP = F") == "none"


@pytest.mark.parametrize(
    ("name", "configs", "hmm_list"),
    [
        ("p2fa-11k", [], None),
        ("p2fa-zh-8k", [], None),
        ("prosodylab-en", [], None),
        ("voxforge-en-tri", ["hcopy.cfg", "hvite.cfg"], "tiedlist"),
        ("julius-ja-xwrd", ["hcopy.cfg", "hvite.cfg"], None),
    ],
)
def test_plain_text_gives_hvites_words_on_the_audios_clock(name, configs, hmm_list):
    folder = shared(f"htk/{name}")
    model = load_model(
        folder,
        configs=[folder / config for config in configs],
        hmm_list=hmm_list and folder / hmm_list,
        sample_rate=None if name.startswith("p2fa") else 16000,
    )
    aligner = Aligner(pickle.loads(pickle.dumps(model)), plain=True)
    expected = read_alignments(folder / "expected/align.phone.mlf")
    # HVite counts 10 ms for a frame, even one of 110 samples at 11,025 Hz.
    rate = model.front_end.sample_rate
    stretch, half_overlap = rate // 100 / (rate / 100), 0.0075
    errors = []
    for pattern, labels in read_mlf(folder / "words.mlf"):
        stem = pattern[2:-4]
        text = " ".join(w.name for w in labels if w.name not in ("sp", "<s>", "</s>"))
        found = aligner.align(folder / f"wav/{stem}.wav", text)
        for ours, theirs in zip(found.words, expected[stem].words, strict=True):
            assert ours.text == theirs.text
            errors += [ours.start - theirs.start * stretch, ours.end - theirs.end * stretch]
    assert np.mean(abs(np.array(errors) - half_overlap) < 0.001) > 0.8


def test_front_end_gathers_the_energies_for_their_stream(tmp_path):
    streams = "".join(
        f"<Stream> {stream} <Mean> {width} {'0 ' * width} <Variance> {width} {'1 ' * width}"
        for stream, width in ((1, 36), (2, 3))
    )
    (tmp_path / "hmmdefs").write_text(
        f'~o <StreamInfo> 2 36 3 <MFCC_0_D_A> ~h "sil" <BeginHMM> <NumStates> 3 <State> 2 {streams}'
        "<TransP> 3 0 1 0 0 .5 .5 0 0 0 <EndHMM>"
    )
    folder = shared("htk/prosodylab-fr")
    model = load_model(tmp_path, configs=[folder / "hcopy.cfg"], sample_rate=16000)
    features = model.front_end.features(open_audio(folder / "wav/confre.wav"))
    expected = read_parameters(folder / "expected/feat/confre.htk").frames
    np.testing.assert_allclose(features[:, 36:], expected[:, [12, 25, 38]], atol=0.01)
