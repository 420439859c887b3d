"""Saves the frames in an .npz file with the real ndstorage writer, one for each line on standard input.

With a port, it also hands each saved image to the pycro-manager hook, as an acquisition does.
"""

import contextlib
import sys

import numpy as np
from ndstorage import NDTiffDataset
from scanstain_client import PycroManagerHook, Service

folder, archive, port = sys.argv[1], np.load(sys.argv[2]), int(sys.argv[3])
events = [
    {"axes": {"position": index, "channel": channel}, "x": float(x_um), "y": float(y_um)}
    for index, (x_um, y_um) in enumerate(archive["centres_um"])
    for channel in ("FITC", "DAPI")
]
dataset = NDTiffDataset(folder, name="tonsil", summary_metadata={"PixelSize_um": 1.0}, writable=True)
hooked = PycroManagerHook(Service("localhost", port), "hooked", events, "DAPI") if port else contextlib.nullcontext()
with hooked as hook:
    for event in events:
        axes = event["axes"]
        pixels = archive["frames"][axes["position"]]
        metadata = {"PixelSize_um": 1.0, "XPosition_um_Intended": event["x"], "YPosition_um_Intended": event["y"]}
        dataset.put_image(axes, pixels if axes["channel"] == "DAPI" else pixels[::-1].copy(), metadata)
        if hook:
            hook(axes, dataset)
        if axes["channel"] == "DAPI":
            print("saved", flush=True)
            sys.stdin.readline()
    dataset.finish()
