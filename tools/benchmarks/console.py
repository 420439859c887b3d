#!/usr/bin/python3
"""Measures the console in headless Chromium, with the service, replay and the browser all on this machine."""

import argparse
import http.client
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from browser import open_browser
from live import show, synthesise
from program import PROGRAM, ROOT
from selenium.webdriver import ActionChains, Chrome
from service_process import ServiceProcess

sys.path += [str(ROOT / "tools/client"), str(Path(PROGRAM).parent)]
import scanstain_pb2 as wire  # noqa: E402
from scanstain_client import Service, subscribe  # noqa: E402

# Notes when each request began and when the frame after its answer was drawn, and the time between frames.
RECORDER = """
window.requests = [];
window.framesMs = [];
const plainFetch = fetch;
window.fetch = async (url, options) => {
  const began = Date.now(), response = await plainFetch(url, options);
  const note = () => requests.push([url, began / 1000, Date.now() / 1000]);
  response.clone().arrayBuffer().then(() => setTimeout(() => requestAnimationFrame(note)), () => {});
  return response;
};
window.timeFrames = (last) => requestAnimationFrame((now) => { if (last) framesMs.push(now - last); timeFrames(now); });
"""
IS_LOADED = "return !document.querySelector('.leaflet-tile:not(.leaflet-tile-loaded)')"


def percentiles(values: list[float]) -> list[float]:
    return [round(float(value), 3) for value in np.percentile(values, [50, 95, 100])]


def open_recorded(browser: Chrome, service: ServiceProcess) -> None:
    browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": RECORDER})
    browser.get(service.console_url)


def time_start(scratch: Path) -> None:
    seconds = []
    for _ in range(10):
        began = time.monotonic()
        with ServiceProcess(scratch / "data"):
            seconds.append(time.monotonic() - began)
    show(first_start_s=round(seconds[0], 2), later_s_median_95th_worst=percentiles(seconds[1:]))


def time_latency(slide: Path, scratch: Path) -> None:
    """From when a subscriber hears of an area until the page has drawn a tile that it asked for after that."""
    with ServiceProcess(scratch / "data") as service, open_browser() as browser:
        open_recorded(browser, service)
        events = subscribe(Service("localhost", service.port), "timed")
        command = service.replay_command(slide, "timed", "--fps", 3, "--prescan", 16, "--order", "serpentine")
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            areas = [(time.time(), e.x, e.y) for e in events if isinstance(e, wire.Area) and e.HasField("tile")]
        time.sleep(3)
        tiles = [
            ([int(number) for number in url.split("/")[-3:]], began_s, drawn_s)
            for url, began_s, drawn_s in browser.execute_script("return requests")
            if "/tiles/" in url
        ]
    delays_s = []
    for stained_s, x, y in areas:
        covering = [
            drawn_s
            for (level, *place), began_s, drawn_s in tiles
            if began_s >= stained_s - 0.05 and drawn_s > stained_s and place == [x >> level + 8, y >> level + 8]
        ]
        delays_s.append(min(covering, default=stained_s + 99) - stained_s)
    show(areas=len(areas), within_1_s=float(np.mean(np.array(delays_s) < 1)), s_median_95th_worst=percentiles(delays_s))


def imitate_page(port: int, has_ended: threading.Event) -> None:
    """Asks for what the page asks for with the whole slide in view, but draws nothing."""
    link = http.client.HTTPConnection("localhost", port)

    def get(path: str, headers: dict[str, str]) -> bytes:
        link.request("GET", f"/api/{path}", headers=headers)
        return link.getresponse().read()

    deflated, version, level = {"Accept-Encoding": "deflate"}, 0, None
    for turn in itertools.count():
        if has_ended.wait(0.4):
            return
        if not json.loads(get("status", {}))["slides"]:
            continue
        view = json.loads(get(f"slides/timed?since={version}", {}))
        version = view["version"]
        if level is None:
            level = round(np.log2(np.ptp([frame[1] for frame in json.loads(get("slides/timed/frames", {}))]) / 700))
        if turn % 3 == 0:
            get("slides/timed/frames", deflated)
            get("slides/timed/density", deflated)
        corners = [(x + i * w, y + j * h) for x, y, w, h in view["changed"] or [] for i in (0, 1) for j in (0, 1)]
        for column, row in {(x >> level + 8, y >> level + 8) for x, y in corners}:
            get(f"slides/timed/tiles/{level}/{column}/{row}", deflated)


def time_load(slide: Path, scratch: Path, repeats: int, browser: Chrome | None) -> None:
    """Frames are sent as fast as they are taken, so staining is what sets the time."""
    runs: dict[int, list[tuple[float, ...]]] = {0: [], 5: []}
    while browser and len(browser.window_handles) < 5:
        browser.switch_to.new_window("window")
    for consoles in [0, 5, 5, 0] * (repeats // 2):
        has_ended = threading.Event()
        with ServiceProcess(scratch / "data") as service, ThreadPoolExecutor(5) as pool:
            pages = [
                pool.submit(imitate_page, service.console_port, has_ended) for _ in range(0 if browser else consoles)
            ]
            if browser:
                for window in browser.window_handles:
                    browser.switch_to.window(window)
                    browser.get(service.console_url if consoles else "about:blank")
            os.sync()
            began_s, began_cpu_s = time.monotonic(), service.cpu_seconds()
            try:
                service.replay(slide, "timed", "--prescan", 16)
                console_s = service.thread_cpu_seconds("console")
            finally:
                has_ended.set()
            runs[consoles].append((time.monotonic() - began_s, service.cpu_seconds() - began_cpu_s, console_s))
            for page in pages:
                page.result()
        shutil.rmtree(scratch / "data")
    for consoles, times in runs.items():
        show(consoles=consoles, wall_s_service_cpu_s_console_cpu_s=np.round(times, 2).tolist())
    (alone_s, _, _), (watched_s, service_s, console_s) = np.median(runs[0], 0), np.median(runs[5], 0)
    show(
        added_wall_percent=round(100 * (watched_s / alone_s - 1), 1),
        console_cpu_percent=round(100 * console_s / service_s, 1),
    )


def time_panning(slide: Path, scratch: Path) -> None:
    """Drags the map at each zoom, from the whole slide down to cells."""
    with ServiceProcess(scratch / "data") as service, open_browser(1920, 1080) as browser:
        service.replay(slide, "timed", "--prescan", 16)
        service.await_empty_spool()
        open_recorded(browser, service)
        time.sleep(2)
        browser.execute_script("timeFrames()")
        while "disabled" not in str(
            (closer := browser.find_element("css selector", ".leaflet-control-zoom-in")).get_attribute("class")
        ):
            began_s = time.monotonic()
            closer.click()
            time.sleep(0.3)
            while not browser.execute_script(IS_LOADED):
                time.sleep(0.02)
            zoom_s = time.monotonic() - began_s
            browser.execute_script("requests.length = framesMs.length = 0")
            for right, down in ((1, 0), (0, 1), (-1, 0), (0, -1)):
                drag = ActionChains(browser, duration=0).click_and_hold(browser.find_element("id", "map"))
                for _ in range(30):
                    drag.move_by_offset(14 * right, 14 * down)
                drag.pause(0.1).release().perform()
            requests, frames_ms = browser.execute_script("return [requests, framesMs]")
            tiles_s = [drawn_s - began_s for url, began_s, drawn_s in requests if "/tiles/" in url or "/cells" in url]
            show(
                scale=browser.find_element("id", "scale").text,
                zoom_to_loaded_s=round(zoom_s, 2),
                frames_per_s=round(1000 / float(np.mean(frames_ms))),
                frame_ms_median_95th_worst=percentiles(frames_ms),
                tile_s_median_95th_worst=percentiles(tiles_s or [0]),
            )
        show(service_peak_memory_mb=round(service.memory_mb("VmHWM")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=("start", "latency", "load", "browser-load", "panning"))
    parser.add_argument("--side", type=int, default=12, help="frames a side; 30 is 4.5 gigapixels, and needs 50 GB")
    parser.add_argument("--slide", type=Path, help="keeps the synthetic slide here between runs")
    parser.add_argument("--repeats", type=int, default=4, help="of load, with consoles and without")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if arguments.task == "start":
            return time_start(scratch)
        slide = synthesise(arguments.slide or scratch / "slide.tif", arguments.side)
        if arguments.task == "load":
            return time_load(slide, scratch, arguments.repeats, None)
        if arguments.task == "browser-load":
            with open_browser() as browser:
                return time_load(slide, scratch, arguments.repeats, browser)
        return (time_latency if arguments.task == "latency" else time_panning)(slide, scratch)


if __name__ == "__main__":
    main()
