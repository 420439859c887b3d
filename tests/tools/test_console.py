"""The console's data, monitoring and guards, and `scanstain status`. test_page.py has the page itself."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import time
import zlib

import numpy as np
import pytest
import tifffile
from browsing import fake_system, get, get_json, slide_path, tile, warnings
from conftest import PROGRAM, refusal, succeed
from scanning import ODD_ID, TOKEN, begin, cells, cut, finish, make_certificate, summary, until
from service_process import ServiceProcess


@pytest.fixture(scope="module")
def finished(service, slide):
    return service.replay(slide, ODD_ID)


def outlines(service, slide_id, x, y, side):
    return get_json(service, f"{slide_path(slide_id)}/cells?x={x}&y={y}&side={side}")["features"]


def blurred(image, radius=6):
    for axis in (0, 1, 0, 1):
        image = np.mean([np.roll(image, shift, axis) for shift in range(-radius, radius + 1)], 0)
    return image.astype(np.uint16)


def test_a_finished_slide_is_shown_as_its_files_have_it(service, finished):
    view, facts = get_json(service, slide_path(ODD_ID)), summary(finished)
    assert not view["slide"]["provisional"]
    for key in ("cells", "cells_per_mm2", "cd8_over_cd3"):
        assert view["slide"][key] == facts[key]
    with tifffile.TiffFile(finished / "stain.ome.tif") as file:
        levels = [level.asarray() for level in file.series[0].levels]
        assert facts["provenance"]["stain_model"]["sha256"] in file.ome_metadata
    assert view["level_count"] == len(levels) == 3
    low, high = facts["normalisation"]["background"], facts["normalisation"]["white"]
    for level, column, row in ((0, 1, 1), (1, 1, 0), (2, 0, 0), (0, 3, 2)):
        expected = levels[level][:, 256 * row :, 256 * column :][:, :256, :256]
        shown = tile(service, ODD_ID, level, column, row)[:, : expected.shape[1], : expected.shape[2]]
        assert np.array_equal(shown[1:], expected[1:])
        assert np.abs(shown[0] - 255 * np.clip((expected[0] - low) / (high - low), 0, 1)).max() < 0.51
    assert get(service, slide_path(ODD_ID) + "/tiles/0/-1/9").status == 204

    features = json.loads((finished / "cells.geojson").read_text())["features"]
    x, y = np.loadtxt(finished / "cells.csv", delimiter=",", skiprows=1, usecols=(4, 5)).T
    inside = np.flatnonzero((x >= 250) & (x < 550) & (y >= 200) & (y < 500))
    assert len(inside) > 300 and outlines(service, ODD_ID, 250, 200, 300) == [features[i] for i in inside]
    density = get_json(service, slide_path(ODD_ID) + "/density")
    assert sum(max(count, 0) for count in density["cd3"]) == facts["cells"]["cd3"] > 0


@pytest.mark.parametrize("enlargement", [1, 3])
def test_a_live_slide_looks_as_it_will_when_it_is_finished(service, nuclear, enlargement):
    frames, slide_id = cut(nuclear), f"live-{enlargement}"
    for index, (field, pixels) in enumerate(frames):
        field.width, field.height = enlargement * field.width, enlargement * field.height
        frames[index] = field, pixels.repeat(enlargement, 0).repeat(enlargement, 1)
    finish(begin(service, f"finished-{enlargement}", frames, pixel_size_um=1 / enlargement), frames)
    places = [(0, enlargement, enlargement), (1, enlargement // 2, 0), (2, 0, 0)]

    def look(name):
        cells_there = outlines(service, name, *(enlargement * length for length in (250, 200, 300)))
        rings = np.array([cell["geometry"]["coordinates"][0] for cell in cells_there])
        return get_json(service, slide_path(name)), np.array([tile(service, name, *place) for place in places]), rings

    final, final_tiles, final_rings = look(f"finished-{enlargement}")
    scan = begin(service, slide_id, frames, pixel_size_um=1 / enlargement)
    for frame in frames:
        scan.send(*frame)
    until(lambda: get_json(service, slide_path(slide_id))["slide"]["cells"] == final["slide"]["cells"])
    live, tiles, rings = look(slide_id)
    assert live["slide"]["provisional"] and len(live["changed"]) == live["version"] > 1
    assert get_json(service, f"{slide_path(slide_id)}?since=1")["changed"][: live["version"] - 1] == live["changed"][1:]
    assert live["slide"]["cells_per_mm2"] == pytest.approx(final["slide"]["cells_per_mm2"], rel=0.05)
    assert final_tiles.mean() > 5 and np.abs(tiles - final_tiles).mean() < 1
    distances = np.abs(rings[:, None] - final_rings).max((2, 3)).min(1)
    assert len(rings) > 300 and np.sum(distances > 0.08) < 3  # a centre on the region's edge may round either way
    scan.abort()


def test_a_scan_without_a_plan_is_shown_frame_by_frame(service, nuclear):
    field, pixels = cut(nuclear, origin_um=(-2000, -1000))[4]
    scan = begin(service, "unplanned")

    def is_shown():  # a preview is left out when frames come fast
        field.index += 1
        time.sleep(0.2)
        scan.send(field, pixels)
        return get_json(service, slide_path("unplanned"))["version"] > 0

    until(is_shown)
    rings = until(lambda: outlines(service, "unplanned", -1650, -790, 280))
    assert all(-1660 < x < -1360 and -800 < y < -500 for ring in rings for x, y in ring["geometry"]["coordinates"][0])
    assert tile(service, "unplanned", 0, -6, -3)[0].max() > 100
    scan.abort()


def test_past_slides_and_downloads(service, finished):
    listed = get_json(service, "api/slides?find=%3CIMG")
    assert [slide["id"] for slide in listed["slides"]] == [ODD_ID]
    for file in get_json(service, slide_path(ODD_ID))["files"]:
        answer = get(service, f"{slide_path(ODD_ID)}/files/{file['name']}")
        assert answer.body == (finished / file["name"]).read_bytes()
        assert answer.headers.get_filename() == f"{ODD_ID}-{file['name']}"
    part = get(service, slide_path(ODD_ID) + "/files/cells.csv", {"Range": "bytes=100-"})
    assert (part.status, part.body) == (206, cells(finished)[100:])
    first_tile = slide_path(ODD_ID) + "/tiles/1/0/0"
    assert (
        zlib.decompress(get(service, first_tile, {"Accept-Encoding": "deflate"}).body) == get(service, first_tile).body
    )

    copy = shutil.copytree(finished, service.results("damaged"))
    (copy / "stain.ome.tif").write_text("not an image")
    assert b"not a TIFF" in get(service, slide_path("damaged") + "/tiles/0/0/0").body
    (copy / "summary.json").write_text("{")
    assert get_json(service, "api/slides?find=damaged")["slides"][0]["state"] == "unreadable"
    shutil.rmtree(copy)
    assert get(service, slide_path("damaged")).status == 404


def test_warnings_come_and_go(tmp_path, nuclear):
    root, watched = fake_system(tmp_path / "root"), tmp_path / "scanner"
    watched.mkdir()
    with ServiceProcess(tmp_path / "data", "--system-root", root, "--warn-after", 1, "--watch", watched) as service:
        assert not warnings(service)
        assert get_json(service, "api/status")["device"]["power_w"] == 12.5
        fake_system(root, celsius=91)
        watched.rmdir()
        frames = cut(nuclear)
        scan = begin(service, "poor", frames)
        scan.send(*frames[0])
        scan.send(frames[1][0], np.minimum(frames[1][1].astype(int) * 60, 65535).astype(np.uint16))
        for index in (3, 4, 5, 6):
            scan.send(frames[index][0], blurred(frames[index][1]) if index == 4 else frames[index][1])
        kinds = {"device-hot", "source-unreadable", "saturated", "out-of-focus", "frames-missing", "scanner-silent"}
        until(lambda: set(warnings(service)) == kinds)
        assert "91 °C" in warnings(service)["device-hot"]["problem"]
        states = {state: x for x, _, _, _, state in get_json(service, slide_path("poor") + "/frames")}
        assert (states["saturated"], states["blurred"], states["missing"]) == (350, 350, 700)
        shown = succeed("status", "--to", f"localhost:{service.port}")
        assert "6 of 9 received, 1 missing" in shown and "Provisional" in shown
        assert all(warning["remedy"] in shown for warning in warnings(service).values())
        assert get(service, "health").status == 200

        fake_system(root)
        watched.mkdir()
        frames[1][0].index = 20
        notices = " ".join(finish(scan, frames[1:2]).notices)  # a retake of the saturated frame
        assert "out of focus" in notices and "saturated" not in notices
        until(lambda: not warnings(service))
    with ServiceProcess(tmp_path / "data", "--keep-free", 1e6) as service:
        answer = get(service, "health")
        assert (answer.status, json.loads(answer.body)["warnings"][0]["kind"]) == (503, "disk-full")
        assert get_json(service, "api/status")["last_finished"]["frames"]["missing"] == 3
        shutil.rmtree(service.results("poor"))
        assert get_json(service, "api/status")["last_finished"] is None


def test_metrics_are_read_by_prometheus(service, nuclear):
    parser = pytest.importorskip("prometheus_client.parser")
    scan = begin(service, ODD_ID + "2", cut(nuclear))
    scan.send(*cut(nuclear)[0])
    families = {
        family.name: family for family in parser.text_string_to_metric_families(get(service, "metrics").body.decode())
    }
    frames = families["scanstain_slide_frames"].samples
    counts = {sample.labels["kind"]: sample.value for sample in frames if sample.labels["slide"] == ODD_ID + "2"}
    assert counts == {"expected": 9, "received": 1, "missing": 0, "backlog": 1}
    assert families["scanstain_frames_received"].type == "counter"
    scan.abort()


def test_status_follows_a_service_across_a_restart(tmp_path):
    with ServiceProcess(tmp_path / "data") as service:
        target = ("--to", f"localhost:{service.port}")
        assert json.loads(succeed("status", "--json", *target))["models"] == get_json(service, "api/status")["models"]
        with subprocess.Popen([PROGRAM, "status", "--watch", "--json", *target], stdout=subprocess.PIPE) as watcher:
            healths = (json.loads(line)["health"] for line in watcher.stdout)
            assert next(healths) != "unreachable"
            service.kill()
            assert "cannot reach" in refusal("status", *target)
            assert "unreachable" in healths
            service.start()
            assert any(health != "unreachable" for health in healths)
            watcher.terminate()


def test_systemd_is_told_that_the_service_is_ready_and_alive(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        name = f"scanstain-test-{os.getpid()}"
        manager.bind("\0" + name)
        manager.settimeout(60)
        with ServiceProcess(tmp_path / "data", environment={"NOTIFY_SOCKET": "@" + name}):
            assert [manager.recv(99), manager.recv(99)] == [b"READY=1", b"WATCHDOG=1"]


def test_a_busy_console_port_is_named(service, tmp_path):
    serve = ("serve", "--data", tmp_path, "--port", 0, "--console-port", service.console_port)
    assert "choose another --console-port" in refusal(*serve, timeout=60)


@pytest.mark.parametrize("path", ["", "api/status", "metrics", "main.js", slide_path(ODD_ID) + "/files/cells.csv"])
def test_other_web_sites_are_kept_out_on_loopback(service, finished, path):
    answer = get(service, path, {"Origin": f"http://localhost:{service.console_port}", "Sec-Fetch-Site": "same-origin"})
    assert answer.status == 200 and "Access-Control-Allow-Origin" not in answer.headers
    assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]
    assert answer.headers["Cross-Origin-Resource-Policy"] == "same-origin"
    for headers in (
        {"Host": f"rebound.example:{service.console_port}"},
        {"Host": "localhost.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ):
        assert get(service, path, headers).status == 403
    assert get(service, path, method="POST", data=b"").status == 405


def test_addresses_reach_nothing_but_results_and_have_limits(service, finished):
    (service.data / "summary.json").write_bytes((finished / "summary.json").read_bytes())
    (finished / "private.txt").write_text("private")
    own = slide_path(ODD_ID)
    for path in (
        "api/slides/%2E%2E/files/summary.json",
        own + "/files/private.txt",
        own + "/files/..%2F..%2Fsummary.json",
    ):
        assert get(service, path).status == 404
    for path in ("/tiles/3/0/0", "/tiles/0/99999999999/0", "/cells?x=0&y=0&side=1001", "/cells", "/%zz"):
        assert get(service, own + path).status == 400
    assert get(service, "", {"Cookie": "x" * 20000}).status == 431
    assert get(service, "login", data=b"x" * 5000).status == 413


def test_tls_and_the_token_guard_the_console(tmp_path):
    certificate, key = make_certificate(tmp_path, "service")
    (tmp_path / "token").write_text(TOKEN)
    options = ("--tls-cert", certificate, "--tls-key", key, "--token-file", tmp_path / "token")
    trust = {"context": ssl.create_default_context(cafile=certificate)}
    with ServiceProcess(tmp_path / "data", *options) as service:
        assert service.console_url.startswith("https://")
        assert get(service, "login", data=b"wrong", **trust).status == 401
        cookie = get(service, "login", data=TOKEN.encode(), **trust).headers["Set-Cookie"]
        assert all(part in cookie for part in ("HttpOnly", "SameSite=Strict", "Secure")) and TOKEN not in cookie
        cookie = cookie.split(";")[0]
        service.restart()
        for path in ("", "api/status", "api/slides", "health", "metrics"):
            for headers in ({}, {"Authorization": f"Bearer {TOKEN}!"}, {"Cookie": cookie[:-1] + "x"}):
                assert get(service, path, headers, **trust).status == 401
            for headers in ({"Authorization": f"Bearer {TOKEN}"}, {"Cookie": f"other=1; {cookie}"}):
                assert get(service, path, headers, **trust).status == 200
        assert "token is missing" in refusal("status", "--to", f"localhost:{service.port}", "--tls-ca", certificate)
