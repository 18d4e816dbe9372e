"""The MATLAB files in which patch sets are passed round.

A cell holds one matrix (n·n·4, count) for each patch size. Down a column the patch's row runs
fastest, then its column, then the orientation. One layout calls the cell `patches` and gives
`patchSizes` (rows, columns, orientations, count); Serre's calls it `cPatches` and gives none.
"""

import math
import struct
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy.io import loadmat, savemat, whosmat

from hmax.base.errors import HmaxError
from hmax.base.limits import MAX_ARRAY_BYTES
from hmax.cortex.network import Dictionary

from .dictionary import check_patch_set, patch_groups, patch_set

_CELLS = ("patches", "cPatches")
_MOST_CELLS = 1000
_COMPRESSED = 15


def read_patches(path: Path) -> Dictionary:
    """Read either layout."""
    with path.open("rb") as file:
        _check_header(file)
        variables = {name: (shape, kind) for name, shape, kind in whosmat(file)}
        name = next((name for name in _CELLS if name in variables), None)
        if name is None:
            raise HmaxError(
                f"The file holds {', '.join(variables) or 'nothing'} but no cell named patches "
                "or cPatches; save the patch set under one of those names."
            )
        shape, kind = variables[name]
        if kind != "cell" or min(shape) != 1 or not 0 < math.prod(shape) <= _MOST_CELLS:
            raise HmaxError(
                f"{name} is a {_dimensions(shape)} {kind} array; it must be a 1×k cell with one "
                "matrix for each patch size."
            )
        contents = loadmat(file, variable_names=[name, "patchSizes"])
    groups = [_from_matrix(matrix, name, i) for i, matrix in enumerate(contents[name].flat)]
    if name == "patches" and "patchSizes" in contents:
        _check_sizes(contents["patchSizes"], groups)
    dictionary = patch_set(patches for patches in groups if patches.size)
    check_patch_set(dictionary)
    return dictionary


def write_patches(file: IO[bytes], dictionary: Dictionary) -> None:
    """Write both layouts side by side, so that a reader of either can use the file."""
    if not all(name.startswith("patches") for name in dictionary):
        raise HmaxError("A .mat file holds only a classic patch set; name the output .npz.")
    groups = patch_groups(dictionary)
    cell = np.empty((1, len(groups)), object)
    for index, patches in enumerate(groups):
        cell[0, index] = patches.swapaxes(2, 3).reshape(len(patches), -1).T.astype(np.float64)
    savemat(file, {"patches": cell, "patchSizes": _sizes(groups), "cPatches": cell})


def _check_header(file: IO[bytes]) -> None:
    """Check the version, and the sizes that the variables declare, without reading them."""
    header = file.read(128)
    order = {b"IM": "<", b"MI": ">"}.get(header[126:])
    if order is None or struct.unpack(f"{order}H", header[124:126]) != (0x100,):
        found = "version 7.3" if header.startswith(b"MATLAB 7.3") else "not of version 5 to 7"
        raise HmaxError(
            f"The MATLAB file is {found}; load it in MATLAB and save it again with "
            "save('patches.mat', 'patches', 'patchSizes', '-v7')."
        )
    declared = 0
    while tag := file.read(8):
        kind, size = struct.unpack(f"{order}II", tag)
        end = file.tell() + size
        if kind == _COMPRESSED:
            size = struct.unpack(f"{order}II", zlib.decompressobj().decompress(file.read(512), 8))[
                1
            ]
        declared += size
        file.seek(end)
    if declared > MAX_ARRAY_BYTES:
        raise HmaxError(
            f"The file declares {declared:,} bytes, past the limit of {MAX_ARRAY_BYTES:,}; "
            "save the patch set alone, or with fewer patches."
        )


def _from_matrix(matrix: Any, name: str, index: int) -> np.ndarray:
    numeric = isinstance(matrix, np.ndarray) and matrix.dtype.kind in "iuf" and matrix.ndim == 2
    size = math.isqrt(len(matrix) // 4) if numeric else 0
    if not numeric or len(matrix) != 4 * size * size:
        raise HmaxError(
            f"{name}{{{index + 1}}} is {_dimensions(matrix.shape)} {matrix.dtype}; it must be a "
            "real matrix with one column of n·n·4 values for each square patch of 4 orientations."
        )
    return matrix.T.reshape(matrix.shape[1], 4, size, size).swapaxes(2, 3)


def _sizes(groups: list[np.ndarray]) -> np.ndarray:
    return np.array([patches.shape[::-1] for patches in groups], np.int32).T


def _check_sizes(declared: np.ndarray, groups: list[np.ndarray]) -> None:
    actual = _sizes(groups)
    if declared.shape != actual.shape or (declared != actual)[:, actual[3] > 0].any():
        raise HmaxError(
            f"patchSizes does not describe the matrices as square patches of 4 orientations, "
            f"which would be {actual.tolist()}; correct it or the patches."
        )


def _dimensions(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))
