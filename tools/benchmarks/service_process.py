"""Runs `scanstain serve` on loopback, and puts it through crashes and long runs."""

import json
import os
import random
import subprocess
import time
from pathlib import Path

from program import PROGRAM


class ServiceProcess:
    def __init__(
        self, data: Path, *options: object, program: str = PROGRAM, environment: dict[str, str] | None = None
    ) -> None:
        self.data, self.options, self.port = data, [str(word) for word in options], 0
        self.console_port, self.program, self.environment = 0, program, environment or {}
        self.log = data.with_name(data.name + ".log")
        self.start()
        self.await_listening()

    def start(self) -> None:
        ports = ["--port", str(self.port), "--console-port", str(self.console_port)]
        command = [self.program, "serve", "--data", str(self.data), *ports, *self.options]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ | self.environment
            )
        self.is_listening = False

    def await_listening(self) -> None:
        if not self.is_listening:
            lines = [self.process.stdout.readline() for _ in range(2) if self.process.stdout]
            if not all(lines):
                raise RuntimeError(self.log.read_text())
            self.port, self.is_listening = int(lines[0].rsplit(":", 1)[1]), True
            self.console_port = int(lines[1].rsplit(":", 1)[1].strip("/\n"))
            self.console_url = lines[1].split()[-1]

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    def restart(self) -> None:
        self.kill()
        self.start()
        self.await_listening()

    def stop(self) -> None:
        self.await_listening()
        self.process.terminate()
        self.process.communicate(timeout=120)
        log = self.log.read_text()
        if self.process.returncode != 0 or "Sanitizer" in log or "runtime error" in log:
            raise RuntimeError(f"status {self.process.returncode}: {log}")

    def __enter__(self) -> "ServiceProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def replay_command(self, slide: Path, slide_id: str, *options: object) -> list[str]:
        target = ["--to", f"localhost:{self.port}", "--slide-id", slide_id]
        return [PROGRAM, "replay", str(slide), *target, "--wait", "-q", *map(str, options)]

    def replay(self, slide: Path, slide_id: str, *options: object) -> Path:
        result = subprocess.run(self.replay_command(slide, slide_id, *options), capture_output=True, text=True)
        if result.returncode != 0:
            raise RuntimeError(result.stderr)
        return self.results(slide_id)

    def results(self, slide_id: str) -> Path:
        return self.data / "slides" / slide_id

    def spooled_slides(self) -> list[str]:
        return [path.name for path in (self.data / "spool").iterdir() if path.is_dir()]

    def await_empty_spool(self) -> None:
        while self.spooled_slides():
            time.sleep(0.02)

    def memory_mb(self, field: str) -> float:
        """VmRSS for now, VmHWM for the peak."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def thread_cpu_seconds(self, name: str) -> float:
        """Of the threads of that name that are still there."""
        threads = [
            path
            for path in Path(f"/proc/{self.process.pid}/task").iterdir()
            if (path / "comm").read_text().strip() == name
        ]
        return sum(int((path / "schedstat").read_text().split()[0]) for path in threads) / 1e9

    def descriptor_count(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))


def counts_in(folder: Path) -> list[int]:
    return list(json.loads((folder / "summary.json").read_text())["cells"].values())


def crash_during_replays(service: ServiceProcess, slide: Path, kills: int, *options: object) -> dict[str, int]:
    """Kills the service at random times, start-up included. Replay fails if an acknowledged frame is lost."""
    chance = random.Random(1)
    started = time.monotonic()
    service.restart()
    expected = (service.replay(slide, "undisturbed", *options) / "cells.csv").read_bytes()
    undisturbed_s = time.monotonic() - started
    tally = dict.fromkeys(("kills", "kills_while_receiving", "slides", "slides_with_identical_cells"), 0)
    while tally["kills"] < kills:
        slide_id = f"disturbed-{tally['slides']}"
        service.await_listening()
        command = service.replay_command(slide, slide_id, *options)
        replay = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        while not list((service.data / "spool" / slide_id).glob("*.frame")) and replay.poll() is None:
            time.sleep(0.002)
        while tally["kills"] < kills:
            time.sleep(1.2 * undisturbed_s * chance.random() ** 2)
            if replay.poll() is not None:
                break
            service.kill()
            spool = service.data / "spool" / slide_id
            tally["kills"] += 1
            tally["kills_while_receiving"] += (spool / "slide").exists() and not (spool / "end").exists()
            service.start()
        problem = replay.communicate()[1]
        if replay.returncode != 0:
            raise RuntimeError(problem)
        tally["slides"] += 1
        tally["slides_with_identical_cells"] += (service.results(slide_id) / "cells.csv").read_bytes() == expected
    return tally
