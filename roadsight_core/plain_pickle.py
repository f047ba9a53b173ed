"""Read a pickle that may hold only plain data and NumPy arrays of numbers."""

import codecs
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from roadsight_core.errors import RoadsightError

# Asking NumPy for its own rebuilders avoids their modules, which NumPy 2 renamed.
ALLOWED = {
    ('numpy', 'ndarray'): np.ndarray,
    ('numpy', 'dtype'): np.dtype,
    ('numpy.core.multiarray', '_reconstruct'): np.zeros(1).__reduce__()[0],
    ('numpy.core.multiarray', 'scalar'): np.float64(0).__reduce__()[0],
    ('numpy.core.numeric', '_frombuffer'): np.zeros(1).__reduce_ex__(5)[0],
    ('_codecs', 'encode'): codecs.encode,
}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = ALLOWED.get((module.replace('numpy._core', 'numpy.core'), name))
        if found is None:
            raise pickle.UnpicklingError(f'it asks for {module}.{name}')
        return found


def load_plain_pickle(path: Path) -> Any:
    try:
        with path.open('rb') as file:
            return _PlainUnpickler(file, encoding='latin1').load()
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise RoadsightError(
            f'{path} is not a pickle of plain data ({error}). Copy it again from its makers.'
        ) from error
