"""A data directory's alignments as an alignment directory for Kaldi's training scripts."""

from contextlib import closing
from pathlib import Path

from mintalign.arrays import Floats, Ints
from mintalign.errors import InputError, MintalignError
from mintalign.formats.files import PathLike
from mintalign.formats.kaldi.alignment_directory import write_alignment_directory
from mintalign.formats.kaldi.shelf import Shelf
from mintalign.results import Alignment
from mintalign.tasks.corpus.journal import JOURNAL, Journal, file_digest, not_ours
from mintalign.tasks.corpus.recordings import DataEntry, Recording
from mintalign.tasks.corpus.report import Row, Rows, row_of
from mintalign.tasks.corpus.saving import Run, row_for


def save_to_alignment_directory(run: Run, folder: PathLike) -> Rows:
    """Mismatches are left out, so that nothing is trained on them."""
    model = run.task.model
    entries = [each.entry for each in run.corpus if isinstance(each, DataEntry)]
    if not entries:
        raise MintalignError("an alignment directory needs a Kaldi data directory as input")
    if model.kaldi_file is None or model.phone_ids is None:
        raise InputError(model.name, "an alignment directory needs a Kaldi experiment directory")
    speakers = {entry.name: entry.speaker for entry in entries if entry.source}
    transforms: dict[str, Floats] = {}
    with closing(Journal(Path(folder, JOURNAL))) as journal, closing(Shelf()) as shelf:
        for path in () if run.overwrite else _files(folder):
            if not journal.is_ours(path.name, file_digest(path)):
                raise not_ours(path)
        with run.outcomes(_labelled, ordered=False) as outcomes:
            for outcome in outcomes:
                row = row_for(outcome)
                if row.status == "ok":
                    shelf.put(row.name, outcome.result[1])
                if outcome.transform is not None:
                    transforms[speakers[row.name]] = outcome.transform
                yield row
        alignments = ((name, ids) for name in speakers if (ids := shelf.get(name)) is not None)
        before = {path: path.stat().st_mtime_ns for path in _files(folder)}
        try:
            write_alignment_directory(
                folder, model.kaldi_file, model.phone_ids, speakers, alignments, transforms
            )
        finally:
            for path in _files(folder):
                if before.get(path) != path.stat().st_mtime_ns:
                    journal.put(path.name, digests=[file_digest(path)])
        journal.tidy()


def _labelled(recording: Recording, alignment: Alignment) -> tuple[Row, Ints]:
    if alignment.transition_ids is None or not alignment.transition_ids.all():
        raise MintalignError("some frames have no transition id; align it verbatim")
    return row_of(recording.name, alignment), alignment.transition_ids


def _files(folder: PathLike) -> list[Path]:
    return [path for path in Path(folder).glob("[!.]*") if path.is_file()]
