"""An HTK model, from its folder or its macro file."""

from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path

from mintalign.acoustic.htk_context import ModelNames, Switches
from mintalign.acoustic.model import AcousticModel
from mintalign.errors import InputError
from mintalign.features.dynamics import Differences
from mintalign.features.front_end import FrontEnd
from mintalign.features.htk import htk_front_end
from mintalign.formats.htk.config import Config
from mintalign.formats.htk.kinds import Kind
from mintalign.loading import htk_folder
from mintalign.loading.htk_hmms import HtkHmms, load_hmms, read_switches
from mintalign.loading.model import Model

_PAUSE_NAMES = "sil", "SIL", "pau", "silence", "sp"
_NOISE_NAMES = "spn", "gb", "garbage", "ns", "noise"


def recognises(path: Path) -> bool:
    try:
        return htk_folder.holds_hmms(path)
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error


def load(
    path: Path, *, configs: Sequence[Path], hmm_list: Path | None, sample_rate: int | None
) -> Model:
    mmfs = htk_folder.find_mmfs(path, sample_rate)
    folder = mmfs[-1].parent
    configs = configs or htk_folder.find_configs(folder)
    config = htk_folder.read_settings(configs)
    hmm_list = hmm_list or htk_folder.find_list(folder)
    loaded = load_hmms(mmfs, hmm_list)

    names = ModelNames(loaded.hmms, Switches())
    if names.neighbours and hmm_list is None:
        raise InputError(folder, "has triphones but no list of them; name one with --hmm-list")
    pause = _first_of(_PAUSE_NAMES, loaded.hmms)
    # Left to its own defaults, HTK would use only the monophones of a triphone model.
    as_trained = Switches(force=True, allow_cross_word=bool(names.neighbours & {pause, "silB"}))
    names.switches = read_switches(config, as_trained)
    reach = names.reach([phone] for phone in names.dependent)

    return Model(
        acoustic=AcousticModel(loaded.mixtures, names.phones, names.context(reach)),
        front_end=_front_end(loaded, config, configs[0], sample_rate),
        name=str(path),
        description={
            "Toolkit": "HTK",
            "Feature kind": str(loaded.kind),
            "Feature settings": ", ".join(map(str, configs)),
            "Model list": str(hmm_list or "none"),
            "Context expansion": reach,
        },
        pause_phone=pause,
        noise_phone=_first_of(_NOISE_NAMES, loaded.hmms),
        dictionary=htk_folder.find_dictionary(folder),
    )


def _first_of(choices: Sequence[str], names: Container[str]) -> str | None:
    return next((name for name in choices if name in names), None)


def _front_end(loaded: HtkHmms, config: Config, source: Path, sample_rate: int | None) -> FrontEnd:
    values = config.values | {"TARGETKIND": str(_kind_to_compute(loaded.kind, config))}
    with config.blaming():
        front_end = htk_front_end(values, sample_rate=sample_rate, source=source)
    if front_end.dimension != loaded.mixtures.dimension:
        cause = f"gives {front_end.dimension} values a frame, but the model takes"
        raise InputError(source, f"{cause} {loaded.mixtures.dimension}")
    assert isinstance(front_end.dynamics, Differences)
    dynamics = replace(front_end.dynamics, column_order=loaded.column_order)
    return replace(front_end, dynamics=dynamics)


def _kind_to_compute(wanted: Kind, config: Config) -> Kind:
    """HCopy's kind may stop short of the model's, since HVite adds differences, _N and _Z."""
    coded = config.kind("TARGETKIND")
    if coded is None or coded.base == "ANON":
        return wanted
    if wanted.base == "USER":
        return coded
    lacking = (wanted.qualifiers - coded.qualifiers) & set("E0")
    if coded.base != wanted.base or lacking or "Z" in coded.qualifiers - wanted.qualifiers:
        raise config.error("TARGETKIND", f"does not fit the model, which takes {wanted}")
    return wanted
