"""The one table of the formats that alignments are written in, and read back from."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from mintalign.errors import InputError
from mintalign.formats.files import PathLike

if TYPE_CHECKING:
    from mintalign.formats.audio import Audio
    from mintalign.results import Alignment


@dataclass(frozen=True)
class Format:
    """Attributes:
    writer: `module:function` under formats/, imported on first use. It returns text.
    takes: its arguments, out of `name`, `alignment` and `audio`.
    head: what a file starts with.
    joins: for a format that can hold several recordings, what stands before, between and after.
    """

    name: str
    suffix: str
    writer: str
    takes: tuple[str, ...] = ("name", "alignment")
    head: str = ""
    joins: tuple[str, str, str] | None = None

    def body(self, name: str, alignment: "Alignment", audio: "Audio | None" = None) -> bytes:
        """One recording's part of a file."""
        module, function = self.writer.split(":")
        write = getattr(import_module(f"mintalign.formats.{module}"), function)
        given = {"name": name, "alignment": alignment, "audio": audio}
        return write(*(given[key] for key in self.takes)).encode(errors="replace")

    def frame(self, *, several: bool) -> tuple[bytes, bytes, bytes]:
        """What stands before, between and after the bodies in a file."""
        before, between, after = self.joins if several and self.joins else _LINES
        return (self.head + before).encode(), between.encode(), after.encode()


_ALONE = ("alignment",)
_LINES = ("", "", "")
_CSV_HEADER = "recording,speaker,tier,start,end,text,score,confidence,word,kind\n"

FORMATS = {
    format.name: format
    for format in (
        Format("textgrid", ".TextGrid", "textgrid:textgrid_text", _ALONE),
        Format("json", ".json", "json:json_text", joins=("[\n", ",\n", "]\n")),
        Format("ctm", ".ctm", "ctm:ctm_text", joins=_LINES),
        Format("phone-ctm", ".ctm", "ctm:phone_ctm_text", joins=_LINES),
        Format("csv", ".csv", "csv:csv_text", head=_CSV_HEADER, joins=_LINES),
        Format("srt", ".srt", "subtitles:srt_text", _ALONE),
        Format("vtt", ".vtt", "subtitles:vtt_text", _ALONE),
        Format("html", ".html", "review.page:review_page", ("name", "alignment", "audio")),
        Format("text", ".txt", "ctm:kaldi_text", joins=_LINES),
        Format("table", ".txt", "table:alignment_table", joins=("", "\n", "")),
        Format("lab", ".lab", "htk.alignments:label_text", _ALONE),
        Format("mlf", ".mlf", "htk.alignments:mlf_entry", head="#!MLF!#\n", joins=_LINES),
    )
}


def format_of(path: PathLike) -> Format | None:
    """The format that a file's name implies."""
    suffix = ".txt" if Path(path).name == "text" else Path(path).suffix.lower()
    return next((each for each in FORMATS.values() if each.suffix.lower() == suffix), None)


def read_alignments(path: PathLike, encoding: str = "utf-8") -> "dict[str, Alignment]":
    """The alignments in a TextGrid, CTM or JSON file, by the name of their recording."""
    from mintalign.formats import ctm, json, textgrid

    match Path(path).suffix.lower():
        case ".textgrid":
            return {Path(path).stem: textgrid.read_textgrid(path, encoding)}
        case ".ctm":
            return ctm.read_ctm(path, encoding)
        case ".json":
            return json.read_json(path, encoding)
    raise InputError(path, "is not named .TextGrid, .ctm or .json")
