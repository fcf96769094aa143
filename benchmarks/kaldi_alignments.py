"""Alignments by Kaldi's own programs, and how far ours agree with them."""

import gzip
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mintalign.features.normalise import SpeakerStatistics
from mintalign.formats.audio import open_audio
from mintalign.results import Alignment
from mintalign.tasks.align import Aligner
from mintalign.tasks.utterance import Utterance

SCALES = "--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"
PER_FRAME = "--write-per-frame-acoustic-loglikes=ark,t:frames"


class Clip(NamedTuple):
    name: str
    speaker: str
    audio: Path
    text: str


class Agreement(NamedTuple):
    """Costs differ by shares of the tolerance, 0.01 + 0.0003 a word.

    Kaldi adds up its total in float32. `worst_resummed` takes out the error that this makes.
    """

    files: int
    same_frames: float
    costs_outside: int
    worst_cost: float
    worst_resummed: float


def clips_in(folder: Path) -> list[Clip]:
    """FLAC files beside their texts, with one speaker a folder."""
    paths = sorted(folder.rglob("*.flac"), key=lambda path: path.stem)
    return [Clip(p.stem, p.parent.name, p, p.with_suffix(".txt").read_text()) for p in paths]


def write_data(clips: Sequence[Clip], lang: Path, folder: Path) -> None:
    """The files that `pipeline` reads. Kaldi gets WAV files, which it reads with no decoder."""
    import soundfile

    ids = dict(line.split() for line in (lang / "words.txt").read_text().splitlines())
    unknown = ids[(lang / "oov.txt").read_text().strip()]
    tables: dict[str, dict[str, str]] = {"wav.scp": {}, "utt2spk": {}, "spk2utt": {}, "text": {}}
    for name, speaker, audio, text in clips:
        soundfile.write(folder / f"{name}.wav", *soundfile.read(audio, dtype="int16"))
        tables["wav.scp"][name] = f"{name}.wav"
        tables["utt2spk"][name] = speaker
        tables["spk2utt"][speaker] = f"{tables['spk2utt'].get(speaker, '')} {name}"
        tables["text"][name] = " ".join(ids.get(word, unknown) for word in text.split())
    for file, table in tables.items():
        (folder / file).write_text("".join(f"{key} {value}\n" for key, value in table.items()))


def same_wavs(clips: Sequence[Clip], folder: Path) -> Path:
    """The WAV files of `write_data` as a corpus of ours, so that both sides read the same audio."""
    for name, speaker, _, text in clips:
        path = folder / "corpus" / speaker / f"{name}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(folder / path.name)
        path.with_suffix(".txt").write_text(text)
    return folder / "corpus"


def pipeline(recipe: Path, model: str, beam: int, retry_beam: int = 0, options: str = "") -> str:
    """Shell commands that make `ali` and `scores` in a folder from `write_data`."""
    root, exp = shlex.quote(str(recipe)), shlex.quote(str(recipe / "exp" / model))
    dynamics = "add-deltas ark:- ark:-"
    if (recipe / "exp" / model / "final.mat").exists():
        splice = (recipe / "exp" / model / "splice_opts").read_text().strip()
        dynamics = (
            f"splice-feats {splice} ark:- ark:- | transform-feats {exp}/final.mat ark:- ark:-"
        )
    return f"""set -e
        compute-mfcc-feats --config={root}/conf/mfcc.conf --dither=0 scp:wav.scp ark,scp:mfcc,scp
        compute-cmvn-stats --spk2utt=ark:spk2utt scp:scp ark:cmvn
        compile-train-graphs {exp}/tree {exp}/final.mdl {root}/data/lang/L.fst ark:text ark:- |
        gmm-align-compiled {SCALES} --beam={beam} --retry-beam={retry_beam} {options} \
          {exp}/final.mdl ark:- \
          "ark:apply-cmvn --utt2spk=ark:utt2spk ark:cmvn scp:scp ark:- | {dynamics} |" \
          ark,t:ali ark,t:scores"""


def aligned(aligner: Aligner, clips: Sequence[Clip]) -> Iterator[tuple[Clip, Alignment]]:
    """Our alignments, with each speaker's mean taken over all of their clips."""
    front_end = aligner.model.front_end
    for speaker in dict.fromkeys(clip.speaker for clip in clips):
        own = [clip for clip in clips if clip.speaker == speaker]
        audios = [open_audio(clip.audio) for clip in own]
        statics = [front_end.statics(audio, plain=aligner.plain) for audio in audios]
        sums = [front_end.statistics(rows, plain=aligner.plain) for rows in statics]
        statistics = sum(sums, SpeakerStatistics())
        for clip, audio, rows in zip(own, audios, statics, strict=True):
            speech = Utterance(clip.text, audio.duration, rows, statistics, audio=audio)
            yield clip, aligner.run(speech)


def agreement(
    aligner: Aligner, clips: Sequence[Clip], ali: Path, scores: Path, frames: Path | None = None
) -> Agreement:
    """Compare with Kaldi's text archives of alignments, scores and PER_FRAME log-likelihoods."""
    expected_ids, expected_scores = _text_table(ali), _text_table(scores)
    per_frame = _text_table(frames) if frames else {}
    same, differences = [], []
    for clip, ours in aligned(aligner, clips):
        same.append(ours.transition_ids == np.array(expected_ids[clip.name], int))
        terms = np.array(per_frame.get(clip.name, "[0]")[1:-1], np.float32) * np.float32(0.1)
        rounding = float(terms.cumsum()[-1]) - terms.sum(dtype=np.float64)
        apart = ours.cost + float(expected_scores[clip.name][0])
        differences.append(np.abs([apart, apart - rounding]) / (0.01 + 0.0003 * len(ours.words)))
    outside = sum(raw > 1 for raw, _ in differences)
    worst = np.max(differences, 0).tolist()
    return Agreement(len(clips), float(np.concatenate(same).mean()), int(outside), *worst)


def _text_table(path: Path) -> Mapping[str, list[str]]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return {key: values for key, *values in map(str.split, data.decode().splitlines())}
