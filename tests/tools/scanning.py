"""What the service's tests share."""

import json
import subprocess
import time

import scanstain_pb2 as wire
from scanstain_client import Scan, Service

TOKEN = "a token that is long enough"
ODD_ID = """<img src=x onerror="alert('é')">&amp; 100% #1?"""
FRAME_WIDTH, FRAME_HEIGHT = 400, 280
SMALL_FRAMES = ("--frame", f"{FRAME_WIDTH}x{FRAME_HEIGHT}")


def cut(image, origin_um=(0, 0), first_index=0, scene=""):
    """Nine overlapping frames of the test slide, whose pixels are 1 um."""
    corners = [(x, y) for y in (0, 210, 420) for x in (0, 350, 700)]
    return [
        (
            wire.Field(
                index=first_index + index,
                x_um=origin_um[0] + x + FRAME_WIDTH / 2,
                y_um=origin_um[1] + y + FRAME_HEIGHT / 2,
                width=FRAME_WIDTH,
                height=FRAME_HEIGHT,
                scene=scene,
            ),
            image[y : y + FRAME_HEIGHT, x : x + FRAME_WIDTH].copy(),
        )
        for index, (x, y) in enumerate(corners)
    ]


def make_certificate(folder, name):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-days", "2", "-subj", "/CN=test"]
    command += ["-addext", "subjectAltName=DNS:localhost", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


def address(service, **options):
    return Service("localhost", service.port, **options)


def begin(service, slide_id, frames=(), token="", **settings):
    settings = {"pixel_size_um": 1, "bit_depth": 16, "plan": [field for field, _ in frames], **settings}
    return Scan(address(service, token=token), slide_id=slide_id, **settings)


def finish(scan, frames):
    for frame in frames:
        scan.send(*frame)
    scan.end()
    status = scan.wait()
    assert status.state == wire.Status.DONE, status
    return status


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def cells(folder):
    until((folder / "summary.json").exists)
    return (folder / "cells.csv").read_bytes()


def summary(folder):
    until((folder / "summary.json").exists)
    return json.loads((folder / "summary.json").read_text())
