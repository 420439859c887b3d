import json
import shutil

import numpy as np
import pytest
import tifffile
from conftest import Result, card_of, refusal, succeed
from lxml import html
from patches import write_patches, write_png


def evaluate(folder, *arguments):
    figures = json.loads(succeed("evaluate", *arguments, "-o", folder, "--json"))
    assert figures == json.loads((folder / "evaluation.json").read_text())
    return figures


def test_evaluation_counts_as_stain_does(trained, slide, tmp_path):
    named = shutil.copy(slide, tmp_path / "<script>&.ome.tif")
    figures, result = evaluate(tmp_path, trained, named), Result(slide, tmp_path / "stain", "--model", trained)
    assert figures["cells"] == result.counts["total"] == sum(region["cells"] for region in figures["regions"])
    for stain in "cd3", "cd8":
        assert figures[stain]["called_cells"] == result.counts[stain]
        wrong = sum(abs(region[f"called_{stain}"] - region[f"real_{stain}"]) for region in figures["regions"])
        assert figures[stain]["region_error"] == pytest.approx(wrong / figures[stain]["real_cells"])
    assert figures["cd3"]["auroc"] > 0.9
    real = tifffile.imread(slide)[1]
    assert figures["cd3"]["pearson"] == pytest.approx(np.corrcoef(real.ravel(), result.image[1].ravel())[0, 1], abs=0.1)
    assert "e2_input" not in figures
    page = html.parse(str(tmp_path / "evaluation.html"))
    assert not page.xpath("//script")
    assert len(page.xpath("//img[@alt='Real CD3']")) == len(page.xpath("//img[@alt='Virtual CD3']")) == 6
    assert evaluate(tmp_path, trained, named, "--threads", 1) == figures


def test_figures_that_the_images_cannot_give_are_null(small_slide, tmp_path):
    figures = evaluate(tmp_path, "starter", small_slide, "--positive-level", 60000)["cd3"]
    assert figures["real_cells"] == 0
    assert figures["left_out_share"] == 1
    assert [figures[key] for key in ("relative_mir", "auroc", "f1", "region_error")] == [None] * 4


def test_the_papers_patches_train_and_measure_a_model(tmp_path):
    write_patches(tmp_path / "set/train", ("a", "b", "c"), 6)
    patches = write_patches(tmp_path / "set/test", ("d",), 5, seed=1)
    model, options = tmp_path / "a.model", ("--pixel-size", 0.5)
    succeed(
        "train",
        tmp_path / "set",
        "-o",
        model,
        "--steps",
        150,
        "--crop",
        48,
        "--filters",
        16,
        "--learning-rate",
        0.02,
        *options,
    )
    assert "14 of 21 patches from 3 slide(s), split by slide" in card_of(model)["Trained on"]
    figures = evaluate(tmp_path, model, tmp_path / "set", *options)
    assert (figures["patches"], figures["cells"]) == (5, 80)
    assert figures["cd3"]["auroc"] > 0.95

    # The same figures by NumPy, from the bare network on patches that lie on black.
    ratios, decibels = [], []
    for patch in patches:
        tifffile.imwrite(tmp_path / "in.tif", (np.pad(patch["H3342"], 128) / 127.5 - 1).astype(np.float32))
        succeed("model", "apply", model, tmp_path / "in.tif", tmp_path / "out.tif")
        virtual = 1 / (1 + np.exp(-tifffile.imread(tmp_path / "out.tif")[0, 128:-128, 128:-128]))
        mask, real = patch["CD3"] > 0, patch["Cy3"] / 255
        ratios.append(virtual[mask].mean() / virtual[~mask].mean() / (real[mask].mean() / real[~mask].mean()))
        decibels.append(-10 * np.log10(((virtual - real) ** 2).mean()))
    assert figures["cd3"]["relative_mir"] == pytest.approx(np.mean(ratios), rel=1e-3)
    assert figures["cd3"]["psnr_db"] == pytest.approx(np.mean(decibels), rel=1e-3)

    succeed(
        "train",
        tmp_path / "set/test",
        "-o",
        model,
        "--recipe",
        "MCD",
        "--filters",
        1,
        "--batch",
        2,
        "--steps",
        2,
        "--hold-out-every",
        2,
    )
    assert "3 of 6 patches from 1 slide(s), split by region" in card_of(model)["Trained on"]
    replaced = evaluate(tmp_path, model, tmp_path / "set")["e2_input"]
    assert replaced["patches"] == 5
    assert len({replaced[key] for key in ("generated", "real", "other_real", "noise")}) == 4


def test_bad_patches_are_named(tmp_path):
    write_patches(tmp_path, ("a", "b"), 1)
    command = ("train", tmp_path, "-o", tmp_path / "a.model")
    assert "leave out" in refusal(*command, "--stain-white", 90)
    write_png(tmp_path / "b/0 Cy5.png", np.ones((64, 128)))
    assert "b/0.json differ in size" in refusal(*command)
    (tmp_path / "b/0 Cy5.png").write_bytes((tmp_path / "a/0 Cy5.png").read_bytes()[:-40])
    assert "cannot read" in refusal(*command)
    (tmp_path / "b/0 Cy5.png").unlink()
    assert "0 Cy5.png is missing" in refusal(*command)
    (tmp_path / "b/0.json").write_text((tmp_path / "a/0.json").read_text().replace("Cy3", "FITC"))
    assert "channel Cy3" in refusal(*command)
    (tmp_path / "index.txt").write_text("\n")
    assert "lists no patches" in refusal(*command)
