import io
import json
import pickle
import zipfile

import kaldiio
import numpy as np
import pytest
from fuzzing import fuzz
from support import from_environment, kaldi, shared

from mintalign.acoustic.scores import GmmScores
from mintalign.errors import InputError
from mintalign.formats.audio import open_audio
from mintalign.loading.lexicon import load_lexicon
from mintalign.loading.model import load_model

SAT, MONO, NAVAJO = "acoustic_g2p_output_model", "mono_model", "dine_bizaad_navajo"


def archive(name):
    return shared(f"kaldi/mfa-zips/{name}.zip")


def files_of(name):
    with zipfile.ZipFile(archive(name)) as source:
        members = [each for each in source.namelist() if not each.endswith(("/", ".fst"))]
        return {each.rpartition("/")[2]: source.read(each) for each in members}


def write_folder(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def zipped(files, prefix="", compression=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as target:
        for name, content in files.items():
            target.writestr(zipfile.ZipInfo(prefix + name), content, compression)
    return data.getvalue()


def with_meta(features=None, **top):
    files = files_of(SAT)
    meta = json.loads(files["meta.json"]) | top
    meta["features"] |= features or {}
    return files | {"meta.json": json.dumps(meta).encode()}


def essence(model):
    return pickle.dumps((model.acoustic.mixtures, model.front_end)), model.phone_ids


@pytest.mark.parametrize(
    ("name", "phones", "pdfs", "noise", "adapts", "last"),
    [
        (MONO, 171, 132, "spn_S", False, "z_S"),
        (SAT, 73, 80, "spn", True, "θ"),
        (NAVAJO, 327, 296, "spn_S", True, "\u0328_S"),
    ],
)
def test_every_layout_scores_as_kaldi_does(tmp_path, name, phones, pdfs, noise, adapts, last):
    model = load_model(archive(name))
    acoustic = model.acoustic
    assert (len(acoustic.phones), acoustic.mixtures.pdf_count) == (phones, pdfs)
    assert (model.pause_phone, model.noise_phone, model.phone_ids[last]) == ("sil", noise, phones)
    assert (acoustic.unadapted is not None) == adapts

    wav = shared("htk/frontend/wav/16k.wav")
    splice = "splice-feats --left-context=3 --right-context=3 ark:- ark:- | transform-feats lda.mat"
    output = kaldi(
        f"echo a {wav} | compute-mfcc-feats --dither=0 --use-energy=false --high-freq=7800"
        " scp:- ark:raw; compute-cmvn-stats ark:raw ark:- | apply-cmvn ark:- ark:raw ark:- |"
        f"{splice if name == SAT else 'add-deltas'} ark:- ark:- |"
        "gmm-compute-likes final.mdl ark:- ark:-",
        write_folder(tmp_path, files_of(name)),
    )
    theirs = dict(kaldiio.load_ark(io.BytesIO(output)))["a"]
    scores = GmmScores(acoustic.mixtures, model.front_end.features(open_audio(wav), plain=True))
    np.testing.assert_allclose(-scores.costs(np.arange(pdfs)), theirs, rtol=2e-4)


def test_the_english_model():
    model = load_model(from_environment("MFA_ENGLISH"))
    assert (model.acoustic.mixtures.pdf_count, model.front_end.dimension) == (5616, 40)
    assert model.front_end.framing.edges == "mirror"
    assert tuple(model.pause_probabilities) == (0.21, 0.21, 0.99, 0.328)
    assert [model.phone_ids[name] for name in ("sil", "spn", "a", "θ")] == [1, 2, 3, 102]


def test_phones_are_numbered_as_the_archives_own_table_numbers_them(tmp_path):
    files = files_of(SAT)
    listed = dict(line.split() for line in files.pop("phones.txt").decode().splitlines())
    listed = {name: int(number) for name, number in listed.items() if name[0] != "#"}
    assert load_model(write_folder(tmp_path, files)).phone_ids == listed
    swapped = listed | {"aj": listed["aw"], "aw": listed["aj"]}
    assert load_model(write_folder(tmp_path, with_meta(phone_mapping=swapped))).phone_ids == swapped


def test_old_models_mark_positions_and_keep_phones_that_look_like_booleans():
    ids = load_model(archive(NAVAJO)).phone_ids
    assert list(ids)[1:8] == ["sil", "sil_B", "sil_E", "sil_I", "sil_S", "sp", "sp_B"]
    assert {"ON_B", "on_S", "y_I", "n_E"} <= ids.keys()
    model = load_model(archive(MONO))
    lexicon = load_lexicon([shared("kaldi/mfa-zips/test_basic.txt")], model)
    assert lexicon.pronunciations("this")[0].phones == ("dh_B", "ih_I", "s_E")
    assert lexicon.pauses.between == ("sil",)


def test_every_way_to_pack_a_model_gives_the_same_one(tmp_path):
    files, expected = files_of(SAT), essence(load_model(archive(SAT)))
    inner = write_folder(tmp_path / "unzipped/model", files)
    write_folder(tmp_path / "newest/acoustic", files)
    paths = [inner, inner.parent, inner / "meta.json", inner / "final.mdl", tmp_path / "newest"]
    for number, prefix in enumerate(["", "a b/", "english\\", "new/acoustic/", "../../"]):
        paths.append(tmp_path / f"{number}.zip")
        paths[-1].write_bytes(zipped(files | {"__MACOSX/._final.mdl": b""}, prefix))
    (tmp_path / "no suffix").write_bytes(zipped(files, compression=zipfile.ZIP_STORED))
    for path in (*paths, tmp_path / "no suffix"):
        assert essence(load_model(path)) == expected


def test_the_newest_layout_brings_its_default_dictionary(tmp_path, monkeypatch):
    write_folder(tmp_path / "acoustic", files_of(SAT))
    dictionaries = {"english_uk_mfa.dict": b"a\tej\n", "english_us_mfa.dict": b"a\taj\n"}
    write_folder(tmp_path / "dictionary", dictionaries)
    monkeypatch.chdir(tmp_path / "acoustic")
    for path in (tmp_path, "."):
        assert load_lexicon([], load_model(path)).pronunciations("a")[0].phones == ("aj",)


@pytest.mark.parametrize(
    ("settings", "columns"),
    [({"use_voicing": False}, 1), ({"use_voicing": True}, 2), ({"use_voicing": True}, 3)],
)
def test_pitch_columns_follow_the_cepstra_and_keep_their_mean(tmp_path, settings, columns):
    folder = write_folder(tmp_path, with_meta({"use_pitch": True, **settings}))
    width = 13 + columns
    kaldiio.save_mat(str(folder / "lda.mat"), np.eye(40, 7 * width, 3 * width, dtype=np.float32))
    wav = shared("htk/frontend/wav/16k.wav")
    output = kaldi(
        f"echo a {wav} | compute-kaldi-pitch-feats --max-f0=800 scp:- ark:- |"
        f"process-kaldi-pitch-feats --delta-pitch-noise-stddev=0 --add-pov-feature={columns > 1}"
        f" --add-delta-pitch={columns > 2} ark:- ark:-"
    )
    theirs = dict(kaldiio.load_ark(io.BytesIO(output)))["a"]
    ours = load_model(folder).front_end.features(open_audio(wav), plain=True)
    np.testing.assert_allclose(ours[:, 13:width], theirs, atol=0.02)
    np.testing.assert_allclose(ours[:, :13].mean(0), 0, atol=1e-3)


@pytest.mark.parametrize(
    ("features", "top", "message"),
    [
        ({"type": "plp"}, {}, "type: plp is not supported"),
        ({"uses_voiced": True}, {}, "uses_voiced: true is not supported"),
        ({"silence_weight": 0.5}, {}, "silence_weight: 0.5 is not supported"),
        ({"fmllr_update_type": "diag"}, {}, "fmllr_update_type: diag is not supported"),
        ({"novelty": 3}, {}, "novelty: 3 is not supported"),
        ({"high_frequency": 9000}, {}, "high-freq=9000"),
        ({"num_coefficients": 12}, {}, "lda.mat: has shape"),
        ({}, {"architecture": "nnet"}, "architecture: nnet"),
        ({}, {"silence_probability": 2}, "silence_probability: 2 must be from 0 to 1"),
        ({}, {"optional_silence_phone": "pau"}, "optional_silence_phone: pau"),
    ],
)
def test_unmatched_settings_are_refused_by_name(tmp_path, features, top, message):
    with pytest.raises(InputError, match=message):
        load_model(write_folder(tmp_path, with_meta(features, **top)))


def test_damaged_archives_name_their_cause(tmp_path):
    files = files_of(SAT)

    def without(*names, files=files):
        return zipped({name: data for name, data in files.items() if name not in names})

    cases = {
        "not downloaded whole": zipped(files)[:-100],
        "no final.mdl beside a meta file": without("meta.json"),
        "holds an HTK model": zipped({"eng/hmmdefs": b"~o"}),
        "it has no tree": without("tree"),
        "is lda.mat missing": without("lda.mat"),
        "lists 1 phones": without("phones.txt", files=with_meta(phones=["a"])),
        "meta.json:2: is not JSON": zipped(files | {"meta.json": b"{\n,"}),
        "claims an unlikely": zipped(files | {"final.mdl": bytes(20_000_000)}),
        "several models": zipped(files | {f"b/{name}": data for name, data in files.items()}),
    }
    for cause, data in cases.items():
        (tmp_path / "model.zip").write_bytes(data)
        with pytest.raises(InputError, match=cause):
            load_model(tmp_path / "model.zip")


def test_yaml_runs_no_code(tmp_path):
    files = files_of(MONO)
    files["meta.yaml"] += f"note: !!python/object/apply:os.mkdir ['{tmp_path}/made']\n".encode()
    load_model(write_folder(tmp_path, files))
    assert not (tmp_path / "made").exists()


def use(path):
    front_end = load_model(path).front_end
    features = front_end.features(open_audio(shared("htk/frontend/wav/16k.wav"), end=0.2))
    assert np.isfinite(features).all()


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_fuzz_the_zip(compression):
    data = zipped(files_of(MONO), "model/", compression)
    directory = data.index(b"PK\1\2")
    fuzz(use, data, 30, name="model.zip")

    def use_with_members(path):
        path.write_bytes(data[:directory] + path.read_bytes())
        use(path)

    fuzz(use_with_members, data[directory:], 60, name="model.zip")


@pytest.mark.parametrize(
    ("name", "file"), [(MONO, "meta.yaml"), (NAVAJO, "meta.yaml"), (SAT, "phones.txt")]
)
def test_fuzz_the_text_files(tmp_path, name, file):
    files = files_of(name)
    fuzz(lambda path: use(path.parent), files[file], 25, name=write_folder(tmp_path, files) / file)


def test_fuzz_the_settings_of_a_model_with_pitch(tmp_path):
    files = with_meta({"use_pitch": True, "use_voicing": True}, phone_groups=None, phones=[])
    folder = write_folder(tmp_path, files)
    kaldiio.save_mat(str(folder / "lda.mat"), np.eye(40, 105, dtype=np.float32))
    fuzz(lambda path: use(path.parent), files["meta.json"], 80, name=folder / "meta.json")
