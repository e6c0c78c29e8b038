"""Decoding one JPEG or PNG, and making a picture small enough for a page."""

import cv2
import numpy as np
from numpy.typing import NDArray

from spt.arrays import Pixels


def decode_still(data: bytes | NDArray[np.uint8], *, swapped: bool = False) -> Pixels | None:
    """None if it is damaged. `swapped` is for RGB that was handed to OpenCV's encoder, which takes it for BGR."""
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error:  # no data, or a header with an absurd size
        return None
    if pixels is None:
        return None
    return np.asarray(pixels if swapped else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)


def fitted(rgb: Pixels, longest: int = 640) -> Pixels:
    if (scale := longest / max(rgb.shape[:2])) >= 1:
        return rgb
    size = max(round(scale * rgb.shape[1]), 1), max(round(scale * rgb.shape[0]), 1)
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)
