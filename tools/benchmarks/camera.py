"""Turns the public images, which are processed for display, into what a scanner's camera would have given."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

Pixels = NDArray[Any]
FRAME_PX = 2048


def raw_frames(shown: Pixels, zoom: float, exposure: float = 1, blur_px: float = 0, seed: int = 1) -> Pixels:
    """Finer pixels with 16 bits: tissue that glows, 20% of shading in each frame, shot and read noise, and an offset.

    The blur is in the pixels of `shown`.
    """
    random = np.random.default_rng(seed)
    light = ndimage.gaussian_filter(shown.astype(np.float32), blur_px)
    light += 2 + 4 * np.minimum(ndimage.uniform_filter(light, 15) / 10, 1)
    size = (round(shown.shape[1] * zoom), round(shown.shape[0] * zoom))
    electrons = np.array(Image.fromarray(light).resize(size, Image.Resampling.BICUBIC)).clip(0) * (10 * exposure)
    across, down = ((np.arange(side, dtype=np.float32) % FRAME_PX * 2 / FRAME_PX - 1) ** 2 for side in size)
    electrons *= 1 - 0.1 * (across + down[:, None])
    electrons += np.sqrt(electrons + 9) * random.standard_normal(electrons.shape, np.float32)
    return np.asarray((400 + 4 * electrons).clip(0, 65535).astype(np.uint16))
