"""Writes CZI mosaics as an Axio Scan does, for tests and benchmarks. pylibCZIrw can read JPEG XR, but not write it."""

import struct
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import imagecodecs
import numpy as np

PIXEL_TYPES = {("uint8", 2): 0, ("uint16", 2): 1, ("float32", 2): 2, ("uint8", 3): 3, ("uint16", 3): 4}
RAW, JPEG, JPEG_XR, ZSTD, ZSTD_SPLIT = 0, 1, 4, 5, 6
MASK_GUID = uuid.UUID("cbe3ea67-5bfc-492b-a16a-ece378031448").bytes_le


@dataclass
class Subblock:
    pixels: Any
    x: int = 0
    y: int = 0
    axes: dict[str, int] = field(default_factory=dict)  # such as C, S and M
    compression: int = RAW
    quality: float = 1  # of JPEG XR; 1 is lossless
    shrink: int = 1  # for the pyramid
    valid: Any = None

    def encoded(self) -> bytes:
        if self.compression == JPEG_XR:
            return bytes(imagecodecs.jpegxr_encode(self.pixels, level=self.quality))
        if self.compression == JPEG:
            return bytes(imagecodecs.jpeg8_encode(self.pixels))
        stored = np.ascontiguousarray(self.pixels[..., ::-1] if self.pixels.ndim == 3 else self.pixels)
        if self.compression == ZSTD_SPLIT:
            return b"\3\1\1" + bytes(imagecodecs.zstd_encode(stored.view(np.uint8).reshape(-1, 2).T.tobytes()))
        return bytes(imagecodecs.zstd_encode(stored.tobytes())) if self.compression == ZSTD else stored.tobytes()

    def entry(self, offset: int) -> bytes:
        height, width = self.pixels.shape[:2]
        spans = [("X", self.x, width * self.shrink, width), ("Y", self.y, height * self.shrink, height)]
        spans += [(name, place, 1, 1) for name, place in {"C": 0, **self.axes}.items()]
        kind = PIXEL_TYPES[self.pixels.dtype.name, self.pixels.ndim]
        head = struct.pack("<2siqiiB5xi", b"DV", kind, offset, 0, self.compression, 2 * (self.shrink > 1), len(spans))
        return head + b"".join(struct.pack("<4siifi", n.encode(), at, size, 0, kept) for n, at, size, kept in spans)

    def attachments(self) -> bytes:
        if self.valid is None:
            return b""
        bits = np.packbits(self.valid, axis=1)
        mask = struct.pack("<4I", self.valid.shape[1], self.valid.shape[0], 0, bits.shape[1]) + bits.tobytes()
        return MASK_GUID + struct.pack("<I", len(mask)) + mask


def segment(name: bytes, body: bytes) -> bytes:
    padded = body + bytes(-len(body) % 32)
    return struct.pack("<16sqq", name, len(padded), len(body)) + padded


def metadata(names: Sequence[str], pixel_um: float, scenes: Sequence[str] = (), only_for_display: bool = False) -> str:
    def channels(is_named: bool) -> str:
        listed = (f'<Channel Id="Channel:{i}" Name={quoteattr(name * is_named)}/>' for i, name in enumerate(names))
        return f"<Channels>{''.join(listed)}</Channels>"

    listed = "".join(f'<Scene Index="{index}" Name={quoteattr(name)}/>' for index, name in enumerate(scenes))
    scaling = "".join(f'<Distance Id="{axis}"><Value>{pixel_um}E-06</Value></Distance>' for axis in "XY")
    return (
        "<ImageDocument><Metadata><Information><Image><ComponentBitCount>14</ComponentBitCount><Dimensions>"
        f"{channels(not only_for_display)}<S><Scenes>{listed}</Scenes></S></Dimensions></Image></Information>"
        f"<Scaling><Items>{scaling}</Items></Scaling><DisplaySetting>{channels(True)}</DisplaySetting>"
        "</Metadata></ImageDocument>"
    )


def write_czi(path: Path, subblocks: Iterable[Subblock], xml: str) -> Path:
    entries = []
    with path.open("wb") as file:
        file.write(bytes(32 + 512))
        for subblock in subblocks:
            entries.append(subblock.entry(file.tell()))
            tags, pixels, attached = b"<METADATA><Tags/></METADATA>", subblock.encoded(), subblock.attachments()
            head = (struct.pack("<iiq", len(tags), len(attached), len(pixels)) + entries[-1]).ljust(256, b"\0")
            file.write(segment(b"ZISRAWSUBBLOCK", head + tags + pixels + attached))
        xml_offset = file.tell()
        file.write(segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml.encode())) + xml.encode()))
        directory_offset = file.tell()
        file.write(segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries)))
        file.seek(0)
        header = struct.pack("<ii8x16s16siqqiq", 1, 0, b"g" * 16, b"g" * 16, 0, directory_offset, xml_offset, 0, 0)
        file.write(segment(b"ZISRAWFILE", header.ljust(512, b"\0")))
    return path


def comb(width: int, height: int, frame_width: int, frame_height: int) -> list[tuple[int, int]]:
    """The corners of frames with about 10% overlap, down each column in turn."""

    def starts(length: int, side: int) -> list[int]:
        return [*range(0, length - side, side * 9 // 10), max(0, length - side)]

    return [(x, y) for x in starts(width, frame_width) for y in starts(height, frame_height)]
