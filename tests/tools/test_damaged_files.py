import numpy as np
import pytest
from conftest import run, succeed

pytest.importorskip("imagecodecs")

from sample_files import write_czis, write_tiffs  # noqa: E402


@pytest.mark.parametrize("write", [write_czis, write_tiffs])
def test_changed_bytes_give_sums_or_an_error_that_names_the_file(write, tmp_path):
    write(tmp_path)
    random = np.random.default_rng(4)
    for path in sorted(tmp_path.iterdir()):
        succeed("info", path, "--sums")
        sound = np.fromfile(path, np.uint8)
        for trial in range(12):
            damaged = sound.copy()
            damaged[random.choice(np.flatnonzero(sound), 2)] = random.integers(0, 256, 2)
            damaged[: random.integers(len(sound)) if trial < 2 else None].tofile(path)
            result = run("info", path, "--sums", errors="replace")
            assert result.returncode == 0 or (result.returncode == 1 and path.name in result.stderr), (path, trial)
