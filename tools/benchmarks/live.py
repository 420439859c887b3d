#!/usr/bin/env python3
"""Measures `scanstain serve` through `scanstain replay`, with both on this machine."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from program import PROGRAM, ROOT, SHARED, output_of
from service_process import ServiceProcess, counts_in, crash_during_replays

sys.path += [str(ROOT / "tools/client"), str(Path(PROGRAM).parent)]
import scanstain_pb2 as wire  # noqa: E402
from scanstain_client import Service, subscribe  # noqa: E402

FRAME_PX, STEP_PX, PIXEL_UM = (2752, 2208), (2477, 1987), 0.227
ROUGH_SCANNER = ("--shading", 0.35, "--dark", 400, "--jitter", 6, "--stage", "flip-y")


def show(**figures: object) -> None:
    print(json.dumps(figures), flush=True)


def synthesise(path: Path, frames_a_side: int) -> Path:
    if not path.exists():
        width, height = (frame + (frames_a_side - 1) * step for frame, step in zip(FRAME_PX, STEP_PX))
        output_of(PROGRAM, "synth", "-o", path, "--width", width, "--height", height, "--pixel-size", PIXEL_UM, "-q")
    return path


def learn_profile(scratch: Path) -> Path:
    """From another, small slide, as a lab would."""
    with ServiceProcess(scratch / "calibration") as service:
        return service.replay(synthesise(scratch / "small.tif", 4), "small", *ROUGH_SCANNER) / "profile.json"


def time_scan(slide: Path, scratch: Path, options: list[str], is_watched: bool) -> None:
    with ServiceProcess(scratch / "data", "--profile", learn_profile(scratch)) as service:
        os.sync()
        events = subscribe(Service("localhost", service.port), "timed", areas=is_watched)
        with (scratch / "times").open("w+") as times:
            command = service.replay_command(slide, "timed", *ROUGH_SCANNER, "--times", *options)
            replay = subprocess.Popen(command, stdout=times, stderr=subprocess.DEVNULL)
            previewed_s, layouts = {}, set()
            backlog: dict[int, int] = {}
            for event in events:
                if isinstance(event, wire.Status):
                    status = event
                    if status.state == wire.Status.FAILED:
                        sys.exit(status.notices[0])
                    backlog.setdefault(status.frames_received, status.frames_received - status.frames_analysed)
                    continue
                layouts.add(event.layout)
                if event.preview:
                    previewed_s[event.preview_of_frame] = time.monotonic()
            done_s = time.monotonic()
            replay_usage = os.wait4(replay.pid, 0)[2]
            times.seek(0)
            frames = [json.loads(line) for line in times if line.startswith("{")]
        sent_s = np.array([frame["sent_s"] for frame in frames])
        delay_s = np.array([previewed_s.get(frame["frame"], np.inf) for frame in frames]) - sent_s
        storing_s = np.array([frame["stored_s"] for frame in frames]) - sent_s
        show(
            frames=len(frames),
            frames_per_s=round((len(frames) - 1) / (sent_s[-1] - sent_s[0]), 2),
            scan_s=round(sent_s[-1] - sent_s[0], 1),
            final_after_last_frame_s=round(done_s - sent_s[-1], 1),
            frames_per_s_to_final=round(len(frames) / (done_s - sent_s[0]), 2),
            interior_within_1_s=round(float(np.mean(delay_s <= 1)), 3),
            interior_s_median_95th=np.sort(delay_s)[[len(frames) // 2, len(frames) * 95 // 100]].round(2).tolist(),
            acknowledged_s_median_worst=[round(float(np.median(storing_s)), 3), round(storing_s.max(), 3)],
            backlog_frames_at_each_tenth=[backlog.get(len(frames) * tenth // 10) for tenth in range(1, 11)],
            areas_dropped=status.areas_dropped,
            layouts=len(layouts),
            peak_memory_mb=round(service.memory_mb("VmHWM")),
            service_cpu_s=round(service.cpu_seconds()),
            replay_cpu_s=round(replay_usage.ru_utime + replay_usage.ru_stime),
            counts=counts_in(service.results("timed")),
        )


def compare_counts(slides: list[Path], scratch: Path, scanner: list[object], reading: list[object]) -> None:
    clean, rough = [], []
    with ServiceProcess(scratch / "data") as service:
        for index, slide in enumerate(slides):
            output_of(PROGRAM, "stain", slide, "-o", scratch / "clean", "-q", *reading)
            clean.append(counts_in(scratch / "clean"))
            shutil.rmtree(scratch / "clean")
            rough.append(counts_in(service.replay(slide, str(index), *scanner, *reading)))
    show(
        clean_total_cd3_cd8=np.sum(clean, 0).tolist(),
        pooled_change_percent=(100 * (np.sum(rough, 0) / np.sum(clean, 0) - 1)).round(2).tolist(),
        each=(100 * (np.array(rough) / clean - 1)).round(2).tolist(),
    )


def endure(scratch: Path, count: int) -> None:
    slide = scratch / "slide.tif"
    output_of(PROGRAM, "synth", "-o", slide, "--width", 3000, "--height", 2400, "--pixel-size", 0.325, "-q")
    scanner = ("--frame", "640x512", "--jitter", 3, "--order", "serpentine")
    with ServiceProcess(scratch / "data") as service:
        show(**crash_during_replays(service, slide, count, *scanner, "--fps", 30))
        service.await_listening()
        expected = (service.results("undisturbed") / "cells.csv").read_bytes()
        dropped = service.replay(slide, "dropped", *scanner, "--drop-links", count)
        show(dropped_links=count, identical_cells=(dropped / "cells.csv").read_bytes() == expected)
    with ServiceProcess(scratch / "row") as service:
        memory_mb, descriptors = [], []
        for index in range(count // 2):
            events = subscribe(Service("localhost", service.port), str(index))
            replay = subprocess.Popen(
                service.replay_command(slide, str(index), *scanner),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            list(events)
            replay.wait()
            service.await_empty_spool()
            time.sleep(0.1)
            memory_mb.append(round(service.memory_mb("VmRSS")))
            descriptors.append(service.descriptor_count())
        show(slides_in_a_row=count // 2, memory_mb_after_each=memory_mb, descriptors_after_each=descriptors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options of scan go to replay.")
    parser.add_argument("task", choices=("scan", "counts", "real-counts", "endurance"))
    parser.add_argument("--side", type=int, default=30, help="frames a side; 30 needs 50 GB in TMPDIR")
    parser.add_argument("--slide", type=Path, help="keeps the synthetic slide here between runs")
    parser.add_argument("--unwatched", action="store_true", help="nobody subscribes to areas")
    parser.add_argument("--count", type=int, default=100, help="kills and dropped links; half as many slides")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if arguments.task == "endurance":
            endure(scratch, arguments.count)
        elif arguments.task == "real-counts":
            regions = sorted((SHARED / "data/colorectal/val").iterdir())
            scanner = ["--frame", "560x560", "--shading", 0.35, "--jitter", 3, "--stage", "flip-y"]
            compare_counts(regions, scratch, scanner, ["--channel", 0, "--pixel-size", 1.3])
        else:
            slide = synthesise(arguments.slide or scratch / "slide.tif", arguments.side)
            if arguments.task == "counts":
                compare_counts([slide], scratch, list(ROUGH_SCANNER), [])
            else:
                time_scan(
                    slide,
                    scratch,
                    ["--fps", "3", *options] if "--fps" not in options else options,
                    not arguments.unwatched,
                )


if __name__ == "__main__":
    main()
