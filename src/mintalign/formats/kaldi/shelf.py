"""Arrays that wait on disk, so that memory does not grow with an archive."""

import os
import tempfile
from typing import IO

import numpy as np


class Shelf:
    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._places: dict[str, int] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def put(self, key: str, array: np.ndarray) -> None:
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        self._places[key] = self._file.seek(0, os.SEEK_END)
        np.save(self._file, array)

    def get(self, key: str) -> np.ndarray | None:
        if self._file is None or key not in self._places:
            return None
        self._file.seek(self._places[key])
        return np.load(self._file)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
