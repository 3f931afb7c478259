"""Checking arrays and tensors, and laying them out for Rust. One that is laid out right is not copied."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array = Any
"""A NumPy array, a CPU tensor, or anything else that `numpy.asarray` takes."""


def checked(name: str, value: Array, shape: tuple[int | str, ...], kinds: str, dtype: str | None) -> NDArray[Any]:
    """`value` as a contiguous array. Names in `shape` match any length; without `dtype`, floats stay f32 or f64."""
    # Imported here so that the command, which needs no arrays, starts without it.
    import numpy as np

    if hasattr(value, "detach"):
        if value.device.type != "cpu":
            raise TypeError(f"`{name}` is on {value.device}; expected a CPU tensor. Call .cpu() on it")
        value = value.detach()
    if np.ma.is_masked(value):
        # NaN marks a hole in a map, and a point to drop. Nothing marks one in any other array.
        if value.dtype.kind != "f":
            raise TypeError(f"`{name}` has masked entries; expected floats, or a plain array. Call .filled() on it")
        value = value.filled(np.nan)
    array = np.asarray(value)
    if array.dtype.kind not in kinds or (dtype == "u1" and array.dtype != dtype):
        expected = "uint8" if dtype == "u1" else {"f": "float32 or float64", "iu": "integers", "b": "bool"}[kinds]
        raise TypeError(f"`{name}` holds {array.dtype}; expected {expected}")
    if array.ndim != len(shape) or any(isinstance(want, int) and want != got for want, got in zip(shape, array.shape)):
        raise InputError(f"`{name}` has the shape {array.shape}; expected ({', '.join(map(str, shape))})")
    return np.require(array, dtype or ("f4" if array.itemsize <= 4 else "f8"), ["C", "A", "E"])


def points(name: str, value: Array) -> NDArray[Any]:
    return checked(name, value, ("N", 3), "f", None)


def surface(name: str, vertices: Array, faces: Array | None) -> tuple[NDArray[Any], NDArray[Any]]:
    import numpy as np

    positions = points(name, vertices)
    indices = checked("faces", np.zeros((0, 3), "u4") if faces is None else faces, ("M", 3), "iu", "i8")
    if len(indices) and not 0 <= indices.min() <= indices.max() < len(positions):
        found = f"{indices.min()} to {indices.max()}"
        raise InputError(f"`faces` holds indices from {found}; expected 0 to {len(positions) - 1}")
    return positions, indices.astype("u4")


def float_map(name: str, value: Array) -> NDArray[Any]:
    return checked(name, value, ("H", "W"), "f", "f4")


def photograph(name: str, value: Array) -> NDArray[Any]:
    """RGB bytes, from those or from grey ones."""
    if getattr(value, "ndim", 0) == 2:
        return checked(name, value, ("H", "W"), "u", "u1")[..., None].repeat(3, axis=2)
    return checked(name, value, ("H", "W", 3), "u", "u1")


def levels(name: str, value: Array) -> NDArray[Any]:
    """RGB from 0 to 255, from bytes or from floats of 0 to 1."""
    if "uint8" in str(getattr(value, "dtype", "")):
        return photograph(name, value).astype("f4")
    array = checked(name, value, ("H", "W", 3), "f", "f4")
    if array.size and not -0.5 <= array.min() <= array.max() <= 1.5:
        raise InputError(f"`{name}` runs from {array.min()} to {array.max()}; expected 0 to 1, or uint8")
    return checked(name, array * 255, array.shape, "f", "f4")
