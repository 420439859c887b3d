"""Scans that appear in a watched folder, and calibration from them."""

import io
import json
import os
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import scanstain_pb2 as wire
import tifffile
from conftest import PROGRAM, ROOT, refusal, succeed, write_parts
from scanning import FRAME_HEIGHT, FRAME_WIDTH, cells, cut, summary, until
from service_process import ServiceProcess

SETTLE_S = 0.3


@pytest.fixture
def watching(tmp_path):
    (tmp_path / "inbox").mkdir()
    with ServiceProcess(tmp_path / "data", "--watch", tmp_path / "inbox", "--settle", SETTLE_S) as service:
        service.inbox = tmp_path / "inbox"
        yield service


def spooled_frames(service, slide_id):
    return len(list((service.data / "spool" / slide_id).glob("*.frame")))


def start_squid(folder, frames, table=None):
    (folder / "0").mkdir(parents=True)
    objective = {"magnification": 4.0, "NA": 0.13, "tube_lens_f_mm": 180.0, "name": "4x"}
    settings = {"Nz": 1, "Nt": 1, "objective": objective, "sensor_pixel_size_um": 2.0, "tube_lens_mm": 90}
    (folder / "acquisition parameters.json").write_text(json.dumps(settings))
    rows = [f"A_1,{field.x_um / 1000},{field.y_um / 1000},4.5" for field, _ in frames]
    (folder / "coordinates.csv").write_text(table or "\n".join(["region,x (mm),y (mm),z (mm)", *rows, ""]))


def squid_file(folder, field, channel=405):
    return folder / "0" / f"A_1_{field.index}_0_Fluorescence_{channel}_nm_Ex.tiff"


def write_squid(folder, frames):
    for field, pixels in frames:
        tifffile.imwrite(squid_file(folder, field, 488), pixels[::-1])
        tifffile.imwrite(squid_file(folder, field), pixels)


def test_a_squid_scan_is_followed_and_half_written_frames_are_waited_for(watching, nuclear, stained):
    folder, frames = watching.inbox / "case 7", cut(nuclear, (20_000, 11_000))
    start_squid(folder, frames)
    write_squid(folder, frames[:7])
    whole = []
    for field, pixels in frames[7:]:
        tifffile.imwrite(memory := io.BytesIO(), pixels)
        whole.append((squid_file(folder, field), memory.getvalue()))
    whole[0][0].write_bytes(whole[0][1][:100_000])
    whole[1][0].write_bytes(whole[1][1][:100_000].ljust(len(whole[1][1]), b"\0"))  # as a share may
    until(lambda: spooled_frames(watching, "case 7") == 7)
    watching.kill()
    watching.start()
    watching.await_listening()
    time.sleep(3 * SETTLE_S)
    assert spooled_frames(watching, "case 7") == 7
    for path, data in whole:
        path.write_bytes(data)
    (folder / ".done").touch()
    assert cells(watching.results("case 7")) == cells(stained.folder)


def test_frames_that_come_after_the_end_make_a_new_slide(watching, nuclear, stained):
    folder, frames = watching.inbox / "late", cut(nuclear)
    rows = [f'"A_1";{field.y_um / 1000};{field.x_um / 1000}'.replace(".", ",") for field, _ in frames]
    start_squid(folder, frames, "\r\n".join(["\ufeffMy scan;;", "", "Region;Y (mm);X (MM)", *rows, ";;", ""]))
    write_squid(folder, frames[:8])
    (folder / ".done").touch()
    assert [frame["index"] for frame in summary(watching.results("late"))["scan"]["missing_frames"]] == [8]
    write_squid(folder, frames[8:])
    assert cells(watching.results("late-2")) == cells(stained.folder)


def test_slide_files_are_stained_once_when_they_are_whole(watching, slide, stained):
    data, path = slide.read_bytes(), watching.inbox / "copied.ome.tif"
    path.write_bytes(data[: len(data) // 2])
    (watching.inbox / "notes.txt").write_text("not a slide")
    until(lambda: "Waiting on" in watching.log.read_text())
    path.write_bytes(data)
    assert cells(watching.results("copied")) == cells(stained.folder)
    watching.stop()
    watching.start()
    (watching.inbox / "next.TIF").write_bytes(data)
    assert cells(watching.results("next")) == cells(stained.folder)
    assert sorted(path.name for path in (watching.data / "slides").iterdir()) == ["copied", "next"]
    path.write_bytes(data)
    assert cells(watching.results("copied-2")) == cells(stained.folder)


def start_ndtiff_scanner(folder, frames, port=0):
    python = ROOT / ".venv/bin/python"
    if not python.exists() or subprocess.run([python, "-c", "import ndstorage"], capture_output=True).returncode != 0:
        pytest.skip("ndstorage is not in .venv; .ci/run puts it there")
    archive = folder.parent / "frames.npz"
    np.savez(archive, frames=[pixels for _, pixels in frames], centres_um=[(f.x_um, f.y_um) for f, _ in frames])
    paths = os.pathsep.join([str(ROOT / "tools/client"), str(Path(PROGRAM).parent)])
    command = [python, "-B", Path(__file__).with_name("ndtiff_scanner.py"), folder, archive, str(port)]
    environment = {**os.environ, "PYTHONPATH": paths}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)


def test_a_growing_ndtiff_data_set_is_followed(watching, nuclear, stained):
    fields = [(x, y) for y in range(0, 631, 63) for x in range(0, 991, 110)]
    frames = [(wire.Field(x_um=x - 500, y_um=y - 500), nuclear[y : y + 70, x : x + 110]) for x, y in fields]
    scanner = start_ndtiff_scanner(watching.inbox, frames)
    scanner.stdin.write("\n" * (len(frames) - 1))
    scanner.stdin.flush()
    until(lambda: spooled_frames(watching, "tonsil_1") > 30)  # the writer buffers its index
    time.sleep(4 * SETTLE_S)
    assert not (watching.data / "spool/tonsil_1/end").exists() and watching.spooled_slides() == ["tonsil_1"]
    scanner.communicate()
    assert scanner.returncode == 0
    assert cells(watching.results("tonsil_1")) == cells(stained.folder)


def test_the_pycro_manager_hook_and_an_index_with_a_ragged_tail(watching, nuclear, stained, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    scanner = start_ndtiff_scanner(tmp_path / "elsewhere", cut(nuclear), watching.port)
    scanner.communicate()
    assert scanner.returncode == 0
    assert cells(watching.results("hooked")) == cells(stained.folder)

    index = tmp_path / "elsewhere/tonsil_1/NDTiff.index"
    entries = index.read_bytes()
    index.write_bytes(entries[:-40].ljust(100_000, b"\0"))
    index.parent.rename(watching.inbox / "moved")
    until(lambda: spooled_frames(watching, "moved") == 8)
    (watching.inbox / "moved/NDTiff.index").write_bytes(entries + struct.pack("<I", 0) * 50)
    assert cells(watching.results("moved")) == cells(stained.folder)


def test_calibrate_finds_the_fields_and_the_orientation(nuclear, tmp_path):
    y, x = np.mgrid[:FRAME_HEIGHT, :FRAME_WIDTH]
    flat = np.exp(-(((x - 215) / 380) ** 2) - ((y - 130) / 380) ** 2)
    dark = 400 + 30 * x / FRAME_WIDTH
    frames = [(field, np.round(dark + (pixels - 300.0) * flat).astype(np.uint16)) for field, pixels in cut(nuclear)]
    for field, _ in frames:
        field.y_um = -field.y_um
    start_squid(tmp_path / "scan", frames)
    write_squid(tmp_path / "scan", frames)
    assert "flip-y" in succeed("calibrate", tmp_path / "scan", "-o", tmp_path / "profile.json")
    shading = json.loads((tmp_path / "profile.json").read_text())["shading"]
    points = np.ix_(*(np.linspace(0, side - 1, 33).round().astype(int) for side in flat.shape))
    assert np.abs(shading["flat"] / flat[points] - 1).max() < 0.02
    assert np.abs(shading["dark"] - dark[points]).max() < 30

    assert "do not match" in refusal("calibrate", tmp_path / "scan", "-o", tmp_path / "bad.json", "--pixel-size", 1.3)
    assert "raw frames" in refusal("calibrate", tmp_path, "-o", tmp_path / "bad.json")
    assert "cannot use the profile" in refusal(
        "serve", "--data", tmp_path / "data", "--profile", tmp_path / "scan/coordinates.csv"
    )


def test_every_scene_of_a_watched_or_replayed_file_is_a_slide(watching, nuclear, tmp_path):
    parts = [nuclear[200:400, 300:500], nuclear[:9, :9], nuclear[300:600, 500:700] / np.float32(9999)]
    path = watching.inbox / "a.ome.tif"
    with tifffile.TiffWriter(path) as file:
        for index, part in enumerate(parts):
            file.write(part, metadata={"PhysicalSizeX": 90 if index == 1 else 1})
    assert "1 of 3" in refusal("stain", path, "-o", tmp_path / "expected")
    watching.replay(path, "b", "--scene", 2)
    for name, scene in [("a-scene-0", 0), ("a-scene-2", 2), ("b", 2)]:
        until((watching.results(name) / "summary.json").exists)
        assert cells(watching.results(name)) == cells(tmp_path / f"expected/scene-{scene}")


def test_a_slide_in_several_files_waits_for_all_and_is_stained_once(watching, nuclear, tmp_path):
    write_parts(tmp_path, np.stack([nuclear[:200, :300] // 2, nuclear[:200, :300]]), "companion")
    succeed("stain", tmp_path / "c0.ome.tif", "-o", tmp_path / "expected")
    for name in ("c1.ome.tif", "set.companion.ome", "c0.ome.tif"):
        assert not list(watching.results("").glob("*"))
        (tmp_path / name).rename(watching.inbox / name)
        time.sleep(0 if name == "c0.ome.tif" else 2.5)
    until((watching.results("set") / "summary.json").exists)
    assert cells(watching.results("set")) == cells(tmp_path / "expected")
    assert [path.name for path in watching.results("").iterdir()] == ["set"]
