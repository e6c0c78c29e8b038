"""openpi's messages: msgpack, with numpy's arrays and scalars as maps. Nothing that is unpacked can run code."""

import math
import re
from collections.abc import Mapping
from typing import Any

import msgpack
import numpy as np

from spt.errors import UserError

VERSION = 1  # of SPT's own fields, in the metadata and beside openpi's
MOST_VALUES = 100_000  # in a message's lists and maps together. An array counts as a few

_LONGEST = 2048  # one list or map
_NUMBERS = re.compile(r"\|b1|\|[iu]1|[<>]([iu][248]|f[248])")


def pack(fields: Mapping[str, Any]) -> bytes:
    return bytes(msgpack.packb(fields, default=_packed))


def _packed(array: np.ndarray | np.generic) -> object:
    if isinstance(array, np.generic):
        return array.item()
    return {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}


def unpack(message: bytes) -> dict[Any, Any]:
    """Its arrays are read-only."""
    count = 0

    def counted(values: Any) -> Any:
        nonlocal count
        if (count := count + len(values) + 1) > MOST_VALUES:
            raise ValueError(f"it has more than {MOST_VALUES:,} values outside arrays")
        return values

    try:
        fields = msgpack.unpackb(
            message,
            object_hook=lambda fields: _unpacked(counted(fields)),
            list_hook=counted,
            max_array_len=_LONGEST,
            max_map_len=_LONGEST,
            max_ext_len=0,
        )
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        cause = str(error) or type(error).__name__
        raise UserError(f"the message is not whole msgpack as openpi's msgpack_numpy packs it: {cause}.") from None
    if not isinstance(fields, dict):
        raise UserError(f"the message must be a map, not {type(fields).__name__}.")
    return fields


def _unpacked(fields: dict[Any, Any]) -> Any:
    if b"__npgeneric__" in fields:
        return fields.get(b"data")
    if b"__ndarray__" not in fields:
        return fields
    data, dtype, shape = fields.get(b"data"), fields.get(b"dtype"), fields.get(b"shape")
    if not (isinstance(data, bytes) and isinstance(dtype, str) and isinstance(shape, list)):
        raise ValueError("an array needs data, dtype and shape")
    if not _NUMBERS.fullmatch(dtype):
        raise ValueError(f"an array has the dtype {dtype[:20]!r}, and only plain numbers are read")
    if len(shape) > 8 or not all(type(size) is int and size >= 0 for size in shape):
        raise ValueError("an array's shape must be at most 8 sizes")
    if math.prod(shape) * int(dtype[2]) != len(data):
        raise ValueError(f"an array of {np.dtype(dtype)} with the shape {tuple(shape)} has {len(data)} bytes")
    array = np.frombuffer(data, dtype).reshape(shape)
    return array if shape else array.item()
