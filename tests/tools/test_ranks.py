import os
import shutil
import subprocess

import numpy as np
import pytest
from conftest import PROGRAM, arrays_of, succeed

# Open MPI's switches for a container's root user, for fewer cores than ranks, and for shared memory alone.
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
}


def on_two_ranks(*arguments):
    if not shutil.which("mpirun"):
        pytest.skip("mpirun is not installed")
    command = ["mpirun", "-n", "2", PROGRAM, *map(str, arguments)]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | ENVIRONMENT, timeout=200, check=False
    )
    if "this build has no MPI" in result.stderr:
        pytest.skip("this build has no MPI")
    return result


@pytest.mark.parametrize(
    "recipe", [("--filters", 16, "--crop", 48, "--steps", 4), ("--recipe", "MC", "--filters", 2, "--steps", 1)]
)
def test_two_ranks_train_as_one_does(recipe, small_slide, tmp_path):
    """Only the order of sums differs, so the gap is tiny beside what another batch size changes.

    The paper's recipe takes one step: its L1 loss and its norms over 2 x 2 maps soon magnify any last digit.
    """
    command = ("train", small_slide, *recipe, "--precision", "fp32", "--threads", 1, "--batch")
    result = on_two_ranks(*command, 4, "-o", tmp_path / "two.model")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Model: ") == result.stderr.count("Trained on cpu") == 1
    succeed(*command, 4, "-o", tmp_path / "one.model")
    succeed(*command, 2, "-o", tmp_path / "half.model")
    one, two, half = (arrays_of(tmp_path / f"{name}.model") for name in ("one", "two", "half"))
    for part in "conv.weight", "norm.weight", "running_var", "known_answer":
        gap, scale = (
            np.linalg.norm(np.concatenate([(one[name] - other[name]).ravel() for name in one if name.endswith(part)]))
            for other in (two, half)
        )
        assert gap < 0.002 * scale


def test_ranks_refuse_a_batch_that_they_cannot_share(small_slide, tmp_path):
    result = on_two_ranks("train", small_slide, "--batch", 6, "-o", tmp_path / "a.model")
    assert result.returncode != 0
    assert "multiple of 4" in result.stderr
