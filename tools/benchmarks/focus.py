#!/usr/bin/env python3
"""How many frames of real tissue the service calls out of focus or saturated, at several amounts of Gaussian blur."""

import json
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np
import tifffile
from live import show
from numpy.typing import NDArray
from program import PROGRAM, ROOT, SHARED
from scipy.ndimage import gaussian_filter
from service_process import ServiceProcess

sys.path += [str(ROOT / "tools/client"), str(Path(PROGRAM).parent)]
import scanstain_pb2 as wire  # noqa: E402
from scanstain_client import Scan, Service  # noqa: E402

FRAME_UM, NOISE_SHARE = 330, 0.1


def judged_states(service: ServiceProcess, frames: list[NDArray[np.uint16]], pixel_um: float) -> list[str]:
    # Stitched frames get no previews, and frames without a plan or a regular course are not analysed.
    scan = Scan(
        Service("localhost", service.port), slide_id="trial", pixel_size_um=pixel_um, bit_depth=16, stitched=True
    )
    for index, pixels in enumerate(frames):
        x_um, y_um = -FRAME_UM * (index % 50), -FRAME_UM * (index // 50)
        scan.send(wire.Field(index=index, x_um=x_um, y_um=y_um, width=pixels.shape[1], height=pixels.shape[0]), pixels)
    time.sleep(1)
    with urllib.request.urlopen(service.console_url + "api/slides/trial/frames") as answer:
        states = [frame[4] for frame in json.load(answer)]
    scan.abort()
    return states


def main() -> None:
    chance = np.random.default_rng(0)
    sets = {
        "colorectal": (sorted((SHARED / "data/colorectal/val").iterdir()), 1.3),
        "tonsil": ([SHARED / "data/tonsil.ome.tif"], 0.325),
    }
    with tempfile.TemporaryDirectory() as folder, ServiceProcess(Path(folder) / "data") as service:
        for name, (paths, pixel_um) in sets.items():
            side = round(FRAME_UM / pixel_um)
            for sigma_um in (0, 1, 2, 3, 5):
                frames = []
                for path in paths:
                    sharp = 40 * tifffile.imread(path)[0].astype(np.float32)
                    image = gaussian_filter(sharp, sigma_um / pixel_um) + chance.normal(
                        2000, NOISE_SHARE * sharp.std(), sharp.shape
                    )
                    rows, columns = (range(0, length - side, side) for length in image.shape)
                    frames += [image[y : y + side, x : x + side].astype(np.uint16) for y in rows for x in columns]
                states = judged_states(service, frames, pixel_um)
                show(
                    tissue=name,
                    sigma_um=sigma_um,
                    frames=len(states),
                    blurred=states.count("blurred"),
                    saturated=states.count("saturated"),
                )


if __name__ == "__main__":
    main()
