"""A model from any toolkit, with all that is needed to use it on audio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from mintalign.acoustic.model import AcousticModel
from mintalign.acoustic.transitions import TransitionTable
from mintalign.errors import InputError
from mintalign.features.front_end import FrontEnd
from mintalign.formats.files import PathLike
from mintalign.lexicon.pronunciation import PauseProbabilities

BUNDLED = Path(__file__).resolve().parents[1] / "bundled" / "english"

_LOADERS = "kaldi", "mfa", "htk"


@dataclass(frozen=True, eq=False)
class Model:
    """Attributes:
    name: where the model came from, for messages.
    description: facts for people, under their headings.
    pause_phone, noise_phone: names in `acoustic.phones`.
    dictionary: the model's own dictionary file or lang directory.
    transitions, phone_ids: Kaldi's transition ids and phones.txt, for a model that has them.
    kaldi_file: the final.mdl of a Kaldi experiment directory.
    """

    acoustic: AcousticModel
    front_end: FrontEnd
    name: str
    description: Mapping[str, str]
    pause_phone: str | None
    noise_phone: str | None
    dictionary: Path | None = None
    transitions: TransitionTable | None = None
    phone_ids: Mapping[str, int] | None = None
    pause_probabilities: PauseProbabilities = PauseProbabilities()  # noqa: RUF009
    kaldi_file: Path | None = None


def load_model(
    path: PathLike | None = None,
    *,
    configs: Sequence[PathLike] = (),
    hmm_list: PathLike | None = None,
    sample_rate: int | None = None,
) -> Model:
    """Load a Kaldi experiment directory, an MFA archive or an HTK model.

    Args:
        path: None for the bundled English model.
        configs: feature settings (Kaldi's mfcc.conf, HTK's config) in place of the model's own.
        hmm_list: HTK's list of models, if it is not beside them.
        sample_rate: the rate in Hz that the model was trained at, if its settings do not say.
    """
    location = BUNDLED if path is None else Path(path)
    if not location.exists():
        raise InputError(location, "No such file or directory")
    for name in _LOADERS:
        loader = import_module(f"mintalign.loading.{name}")
        if loader.recognises(location):
            model = loader.load(
                location,
                configs=[Path(config) for config in configs],
                hmm_list=None if hmm_list is None else Path(hmm_list),
                sample_rate=sample_rate,
            )
            if sample_rate not in (None, own := model.front_end.sample_rate):
                cause = f"was trained at {own} Hz, not {sample_rate}; leave out --sample-rate"
                raise InputError(location, f"{cause}, as audio of any rate is resampled")
            return model
    expected = "a Kaldi directory with final.mdl, an MFA archive or HTK's hmmdefs"
    raise InputError(location, f"is not a model; expected {expected}")
