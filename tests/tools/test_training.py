import json
import signal
import subprocess
import time

import numpy as np
import pytest
import tifffile
from conftest import PROGRAM, Result, arrays_of, card_of, refusal, run, save, save_stained, succeed
from lxml import html

SHORT = ("--filters", 8, "--crop", 32, "--batch", 4, "--threads", 1)


def test_a_trained_model_stains(trained, slide, tmp_path):
    card = card_of(trained)
    assert "1 of 2 file(s) from 1 slide(s), split by region" in card["Trained on"]
    assert "count bias 0.0%" in card["Validation, CD3"]
    assert "adversarial weight" in card["Recipe"]
    result = Result(slide, tmp_path, "--model", trained)
    assert np.corrcoef(tifffile.imread(slide)[1].ravel(), result.image[1].ravel())[0, 1] > 0.7
    assert result.counts["cd3"] > 100
    assert f"really positive cells {result.counts['cd3']};" in card["Validation, CD3"]
    assert "needs a nuclei model" in refusal("stain", slide, "-o", tmp_path, "--nucleus-model", trained)
    page = html.parse(f"{trained}.html")
    assert len(page.xpath("//polyline")) == 3
    assert len(page.xpath("//img")) >= 5
    assert not trained.with_suffix(".model.checkpoint").exists()


def test_a_trained_nucleus_model_segments(nuclear, tmp_path):
    for name in "images", "masks":
        (tmp_path / name).mkdir()
    image, model = save(tmp_path / "images/a.tif", nuclear[200:500, 300:600]), tmp_path / "nuclei.model"
    count = int(succeed("segment", "nuclei", image, "-o", tmp_path / "masks/a.tif").split()[0])
    succeed("train", "--task", "nuclei", tmp_path, "-o", model, "--steps", 200, "--crop", 48, "--learning-rate", 0.01)
    found = int(succeed("segment", "nuclei", image, "-o", tmp_path / "labels.tif", "--model", model).split()[0])
    assert found == pytest.approx(count, rel=0.1)


@pytest.mark.parametrize("recipe", ["MCD", "mc", "MD", "M", "D", "pix2pix", "Regression"])
def test_each_row_of_the_table_trains(recipe, small_slide, tmp_path):
    model = tmp_path / "row.model"
    succeed("train", small_slide, "-o", model, "--recipe", recipe, "--filters", 1, "--batch", 2, "--steps", 3)
    facts = json.loads(succeed("model", "info", model, "--json"))
    assert (facts["normalisation"], facts["pixel_size_um"]) == ("from-mean", 1)
    assert ("Replacing CD3" in facts["card"]) == (recipe not in ("D", "pix2pix"))


def test_the_papers_schedule_has_31_epochs(small_slide, tmp_path):
    """The 448 x 320 pixels of the training side take three patches an epoch."""
    succeed(
        "train",
        small_slide,
        "-o",
        tmp_path / "a.model",
        "--recipe",
        "D",
        "--filters",
        1,
        "--batch",
        1,
        "--patience",
        999,
    )
    assert "; 93 steps of 1 crops of 256 px" in card_of(tmp_path / "a.model")["Recipe"]


def test_validation_pixels_do_not_reach_training(small_slide, tmp_path):
    """Mirroring a stain within the validation side keeps the slide's statistics, and so must keep the weights."""
    pixels = tifffile.imread(small_slide)
    succeed("train", small_slide, "-o", tmp_path / "a.model", "--steps", 20, "--model-pixel-size", 1, *SHORT)
    assert "a band of 64 x 320 pixels at (448, 0)" in card_of(tmp_path / "a.model")["Trained on"]
    for start, is_same in (448, True), (384, False):
        changed = pixels.copy()
        changed[1, :, start:] = pixels[1, :, start:][:, ::-1]
        other = save_stained(tmp_path / "changed.ome.tif", changed)
        succeed("train", other, "-o", tmp_path / "b.model", "--steps", 20, "--model-pixel-size", 1, *SHORT)
        first, second = (arrays_of(tmp_path / name)["head.conv.weight"] for name in ("a.model", "b.model"))
        assert np.array_equal(first, second) == is_same


def test_several_slides_are_split_by_slide(small_slide, tmp_path):
    succeed("train", small_slide, "--group", small_slide, small_slide, "-o", tmp_path / "a.model", "--steps", 2, *SHORT)
    assert "1 of 3 file(s) from 2 slide(s), split by slide" in card_of(tmp_path / "a.model")["Trained on"]


def test_a_validation_side_without_t_cells_does_not_silence_the_model(trained, small_slide, tmp_path):
    pixels = tifffile.imread(small_slide)
    pixels[1:, :, 440:] = np.median(pixels[1])
    slide = save_stained(tmp_path / "a.ome.tif", pixels)
    succeed("train", slide, "-o", tmp_path / "a.model", "--from", trained, "--steps", 0, "--hold-out-every", 20)
    assert "all of the images" in card_of(tmp_path / "a.model")["Thresholds"]
    figures = json.loads(succeed("evaluate", tmp_path / "a.model", slide, "-o", tmp_path, "--json"))["cd3"]
    assert figures["called_cells"] == figures["real_cells"] > 0


def stop_once_saved(arguments, checkpoint, number):
    before = checkpoint.read_bytes() if checkpoint.exists() else None
    with subprocess.Popen([PROGRAM, *map(str, arguments)], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and (not checkpoint.exists() or checkpoint.read_bytes() == before):
            time.sleep(0.005)
        process.send_signal(number)
        return process.stderr.read()


def test_a_resumed_run_gives_the_same_model(small_slide, tmp_path):
    whole, model = tmp_path / "whole/a.model", tmp_path / "parts/a.model"
    checkpoint, options = tmp_path / "parts/a.model.checkpoint", (*SHORT, "--steps", 400)
    succeed("train", small_slide, "-o", whole, *options)
    command = ("train", small_slide, "-o", model, *options)
    assert "goes on from the checkpoint" in stop_once_saved(
        (*command, "--checkpoint-every", 0), checkpoint, signal.SIGINT
    )
    assert "Resuming after step" in stop_once_saved((*command, "--checkpoint-every", 0), checkpoint, signal.SIGKILL)
    assert not model.exists()

    sound = checkpoint.read_bytes()
    assert "other options" in refusal(*command, "--seed", 2)
    flipped = save_stained(tmp_path / "flipped.ome.tif", tifffile.imread(small_slide)[:, ::-1])
    assert "other images" in refusal("train", flipped, "-o", model, *options)
    for damaged, cause in (sound[:-9], "truncated"), (sound[:-1] + bytes([sound[-1] ^ 1]), "checksum"):
        checkpoint.write_bytes(damaged)
        message = refusal(*command)
        assert cause in message
        assert "--restart" in message
        assert "loading" not in message
    checkpoint.write_bytes(sound)

    assert "Resuming after step" in run(*command, "--checkpoint-every", 100).stderr
    assert model.read_bytes() == whole.read_bytes()
    assert sorted(path.name for path in model.parent.iterdir()) == ["a.model", "a.model.html"]


def test_fine_tuning_starts_from_the_model(trained, small_slide, tmp_path):
    model, before = tmp_path / "a.model", arrays_of(trained)["decode.0.conv.weight"]
    succeed("train", small_slide, "-o", model, "--from", trained, "--steps", 5, "--crop", 32)
    assert 0 < np.linalg.norm(arrays_of(model)["decode.0.conv.weight"] - before) < 0.05 * np.linalg.norm(before)
    assert "trained, SHA-256" in card_of(model)["Started from"]
    succeed("train", small_slide, "-o", model, "--from", trained, "--steps", 0)
    assert np.array_equal(arrays_of(model)["decode.0.conv.weight"], before)
    assert "count bias 0.0%" in card_of(model)["Validation, CD3"]
    succeed("train", small_slide, "-o", model, "--from", "starter", "--steps", 0)
    assert "Orion CRC01" in card_of(model)["Earlier data"]
    assert "another generator" in refusal("train", small_slide, "-o", model, "--from", trained, "--recipe", "MCD")


def test_a_student_learns_from_its_teacher(trained, slide, tmp_path):
    """The real stains are turned upside down, so only the teacher can show where the T cells are."""
    real = tifffile.imread(slide)
    useless = save_stained(tmp_path / "a.ome.tif", np.stack([real[0], real[1, ::-1], real[2, ::-1]]))
    options = ("--steps", 200, "--crop", 48, "--filters", 16, "--learning-rate", 0.01, "--teacher-share", 1)
    succeed("train", useless, "-o", tmp_path / "a.model", "--teacher", trained, *options)
    result = Result(slide, tmp_path, "--model", tmp_path / "a.model")
    assert np.corrcoef(real[1].ravel(), result.image[1].ravel())[0, 1] > 0.6
    assert "trained, SHA-256" in card_of(tmp_path / "a.model")["Teacher"]


def test_bad_input_is_refused_before_training(small_slide, tmp_path):
    pixels, model = tifffile.imread(small_slide), tmp_path / "out/a.model"
    noise = np.random.default_rng(0).normal(100, 3, pixels.shape).astype(pixels.dtype)
    with tifffile.TiffWriter(tmp_path / "sizes.tif") as writer:
        for plane in pixels[0], pixels[1], pixels[2, :200]:
            writer.write(plane)
    by_index = ("--channel", 0, "--cd3", 1, "--cd8", 2, "--pixel-size", 1)
    for arguments, cause in (
        ((small_slide, save(tmp_path / "a.ome.tif", pixels[:2], names=("Hoechst", "CD3"))), "--cd8"),
        ((save(tmp_path / "d.ome.tif", pixels[:1], names=("Hoechst",)),), "--cd3"),
        ((tmp_path / "sizes.tif", *by_index), "size"),
        ((small_slide, save_stained(tmp_path / "b.ome.tif", 0 * pixels)), "nuclear channel of"),
        ((save_stained(tmp_path / "c.ome.tif", np.stack([pixels[0], pixels[1], noise[2]])),), "CD8 channel of"),
        ((small_slide, "--cd8", "cd3"), "three different"),
        ((small_slide, "--recipe", "MCD", "--crop", 128), "multiple of 256"),
        ((small_slide, "--recipe", "MCD", "--filters", 128), "2 GiB"),
        ((small_slide, "--recipe", "best"), "Regression"),
        ((small_slide, "--steps", 0), "--from"),
        ((), "name slides"),
    ):
        message = refusal("train", *arguments, "-o", model)
        assert cause in message
        assert "training  " not in message
        assert not list(model.parent.glob("*"))
    assert "named like a slide" in refusal("train", small_slide, "-o", tmp_path / "b.ome.tif")


def test_a_stain_that_collapses_stops_the_run(small_slide, tmp_path):
    options = ("--recipe", "Regression", "--filters", 2, "--batch", 1, "--learning-rate", 0.05, "--patience", 20)
    assert "collapsed to black" in refusal("train", small_slide, "-o", tmp_path / "a.model", "--steps", 500, *options)
    assert "collapsed to black" in (tmp_path / "a.model.html").read_text()
    assert not (tmp_path / "a.model").exists()


def test_bench_train_prints_a_rate():
    figures = json.loads(succeed("bench", "train", "--filters", 1, "--batch", 2, "--repeats", 1, "--json"))
    assert (figures["job"], figures["arch"], figures["batch"]) == ("train", "hoechstgan-mcd", 2)
    assert figures["patches_per_s"] > 0
