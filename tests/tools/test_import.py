import json
import os
import pickle
import zipfile

import numpy as np
import pytest
import tifffile
from conftest import ROOT, Result, arrays_of, refusal, succeed

REFERENCE = ROOT / "tests/reference"


def reference_input():
    """named_noise("hoechst") of model/network.h."""
    seed = 2166136261
    for byte in b"hoechst":
        seed = (seed ^ byte) * 16777619 % 2**32
    x = np.arange(256 * 256, dtype=np.uint32) * np.uint32(0x9E3779B9) + np.uint32(seed)
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
    return (((x ^ x >> 16) >> 8) / 2**23 - 1).astype(np.float32).reshape(256, 256)


def imported(norm, folder):
    succeed("model", "import", REFERENCE / f"checkpoint-{norm}-2_net_G.pth", "-o", folder / "a.model")
    return folder / "a.model"


def applied(model, *options, **tiff_options):
    tifffile.imwrite(model.parent / "in.tif", reference_input(), **tiff_options)
    succeed("model", "apply", model, model.parent / "in.tif", model.parent / "out.tif", *options)
    return tifffile.imread(model.parent / "out.tif")


@pytest.mark.parametrize("norm", ["batch", "instance"])
def test_an_imported_generator_gives_the_authors_output(norm, tmp_path):
    model, expected = imported(norm, tmp_path), arrays_of(REFERENCE / f"checkpoint-{norm}-2.safetensors")["output"]
    facts = json.loads(succeed("model", "info", model, "--json"))
    assert f"mutual generator with 2 filters and {norm} norm" in facts["card"]["Network"]
    for options in {}, {"tile": (96, 48), "compression": "zlib"}, {"rowsperstrip": 100, "byteorder": ">"}:
        output = applied(model, **options)
        assert (output.dtype, output.shape) == (np.float32, (2, 256, 256))
        assert np.abs(output - expected.reshape(output.shape)).max() < 1e-4


def test_dropout_follows_its_seed(tmp_path):
    model = imported("batch", tmp_path)
    plain, first, again, other = (applied(model, *options) for options in ((), *(("--dropout", s) for s in (1, 1, 2))))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert 0 < np.abs(first - plain).mean() < 0.1 * np.abs(plain).mean()


def test_an_imported_generator_stains(small_slide, tmp_path):
    checkpoint, model = REFERENCE / "checkpoint-batch-2_net_G.pth", tmp_path / "a.model"
    succeed("model", "import", checkpoint, "-o", model, "--pixel-size", 1)
    assert Result(small_slide, tmp_path, "--model", model).image[1].any()
    assert "Not fitted" in (tmp_path / "report.html").read_text()


def test_nothing_in_a_checkpoint_is_executed(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "executed"),)

    for content, cause in ({"a": Call()}, "not a tensor"), (Call(), "no weights"), ({"a": 0.5}, "state_dict"):
        with zipfile.ZipFile(tmp_path / "a.pth", "w") as archive:
            archive.writestr("a/data.pkl", pickle.dumps(content, 2))
        assert cause in refusal("model", "import", tmp_path / "a.pth", "-o", tmp_path / "a.model")
    (tmp_path / "a.pth").write_bytes(pickle.dumps(Call(), 2))
    assert "PyTorch 1.6" in refusal("model", "import", tmp_path / "a.pth", "-o", tmp_path / "a.model")
    assert [path.name for path in tmp_path.iterdir()] == ["a.pth"]


def test_apply_names_what_is_wrong_with_its_input(tmp_path):
    model, sound = imported("batch", tmp_path), reference_input()
    for pixels, cause in (
        (sound[:200], "multiples of 256"),
        (sound.astype(np.uint8), "float32"),
        (np.stack([sound, sound]), "several pages"),
        (sound * np.float32("nan"), "NaN"),
    ):
        tifffile.imwrite(tmp_path / "in.tif", pixels, photometric="minisblack")
        assert cause in refusal("model", "apply", model, tmp_path / "in.tif", tmp_path / "out.tif")
        assert not (tmp_path / "out.tif").exists()
