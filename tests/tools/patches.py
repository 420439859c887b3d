"""Writes folders in the layout of the paper's data set, S-BIAD605."""

import json
import struct
import zlib

import numpy as np

SIDE_PX = 128


def write_png(path, pixels, with_palette=False):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    rows = b"".join(b"\0" + row.tobytes() for row in pixels.astype(np.uint8))
    parts = chunk(b"IHDR", struct.pack(">IIBBBBB", *pixels.shape[::-1], 8, 3 if with_palette else 0, 0, 0, 0))
    if with_palette:  # in which the background is white
        parts += chunk(b"PLTE", bytes(255 - index // 3 for index in range(3 * 256)))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + parts + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b""))


def draw_patch(random):
    """Sixteen nuclei. The small ones are T cells, and the brighter of those are CD8+."""
    y, x = np.mgrid[:SIDE_PX, :SIDE_PX]
    pictures = {name: np.zeros((SIDE_PX, SIDE_PX)) for name in ("H3342", "Cy3", "Cy5", "Hoechst", "CD3", "CD8")}
    for place in range(16):
        kind = random.choice(3, p=(0.5, 0.25, 0.25))
        centre = np.array(divmod(place, 4)) * 32 + 16 + random.integers(-3, 4, 2)
        inside = np.hypot(y - centre[0], x - centre[1]) < (6 if kind else 11)
        pictures["H3342"][inside] = (110, 150, 250)[kind]
        for name in ("Hoechst", "CD3", "Cy3", "CD8", "Cy5")[: 1 + 2 * kind]:
            pictures[name][inside] = 200
    for name in "Cy3", "Cy5":
        pictures[name] += 4
    return pictures


def write_patches(folder, slides, count, seed=0):
    """Returns each patch's pictures. The last patch of each slide is empty, and is not returned."""
    random, lines, patches = np.random.default_rng(seed), [], []
    for slide in slides:
        (folder / slide).mkdir(parents=True)
        for index in range(count + 1):
            pictures, images = draw_patch(random), []
            for channel, pixels in pictures.items():
                is_mask = channel in ("Hoechst", "CD3", "CD8")
                images.append(
                    {"file": f"{index} {channel}.png", "channel": channel, "mode": "mask" if is_mask else "raw"}
                )
                images[-1] |= {"mask_type": "cells"} if is_mask else {}
                write_png(folder / slide / images[-1]["file"], pixels * (index < count), is_mask and index % 2)
            patch = {"x": index * SIDE_PX, "y": 0, "w": SIDE_PX, "h": SIDE_PX, "images": images}
            (folder / slide / f"{index}.json").write_text(json.dumps(patch))
            lines.append(f"{slide}/{index}.json")
            patches += [pictures] * (index < count)
    (folder / "index.txt").write_bytes(("\ufeff" + "\r\n".join(lines) + "\r\n\r\n").encode())
    return patches
