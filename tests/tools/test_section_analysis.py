"""Constructed sections, whose features can be worked out by hand."""

import csv
import html
import io
import json

import numpy as np
import pytest
import shapely.geometry
import tifffile
from conftest import refusal, save, shared, succeed, table_of
from test_sections import grid, tissue

HAEMATOXYLIN, DAB, FAST_RED = [0.650, 0.704, 0.286], [0.268, 0.570, 0.776], [0.2139, 0.8511, 0.4779]
MARKERS = ["CD68", "CD163", "CD206", "MS4A4A"]


def paint(path, amounts, pixel_um=1.0, vectors=(HAEMATOXYLIN, DAB, FAST_RED)):
    units = np.array(vectors) / np.linalg.norm(vectors, axis=1, keepdims=True)
    pixels = np.round(255 * 10 ** -(amounts @ units)).astype(np.uint8)
    tifffile.imwrite(path, pixels, metadata={"PhysicalSizeX": pixel_um, "PhysicalSizeY": pixel_um})
    return path


def squares(path, centres, half=50):
    outlines = [shapely.geometry.box(x - half, y - half, x + half, y + half) for x, y in centres]
    features = [{"type": "Feature", "geometry": shapely.geometry.mapping(outline)} for outline in outlines]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Four sections with three squares of 100 um, each of which lies a little elsewhere on every section.

    Square n has 10 n x 10 um of CD3 in its right half, up to the edge. On section s the other marker has 10 x 10 um
    in the same rows, from 10 (s + 1) um to the right of the edge.
    """
    folder = tmp_path_factory.mktemp("stack")
    arguments = []
    for section, marker in enumerate(MARKERS):
        amounts = np.zeros((420, 1100, 3))
        amounts[..., 0] = 0.2
        centres = [(200 + 350 * n + 7 * section * (n - 1), 200 + 5 * section) for n in range(3)]
        for n, (x, y) in enumerate(centres, 1):
            amounts[y - 5 : y + 5, x + 50 - 10 * n : x + 50, 1] = 0.6
            amounts[y - 5 : y + 5, x + 60 + 10 * section : x + 70 + 10 * section, 2] = 0.6
        arguments += [paint(folder / f"{marker}.ome.tif", amounts), "--markers", f"CD3=DAB, {marker}=Fast Red"]
        arguments += ["--structures", squares(folder / f"{marker}.geojson", centres)]
    return [*arguments, "--aligned"]


def test_the_papers_19_features_are_as_worked_out_by_hand(stack, tmp_path):
    (tmp_path / "truth.csv").write_text("a,b,c,d\n0,0,0,0\n1,1,1,1\n2,2,2,\n")
    assert "3 matched" in succeed("sections", "analyse", *stack, "-o", tmp_path, "--truth", tmp_path / "truth.csv")
    rows = table_of(tmp_path / "matches.csv")
    assert [[row[letter] for letter in "abcd"] for row in rows] == [[str(n)] * 4 for n in range(3)]
    for n, row in enumerate(rows, 1):
        expected = {"CD3_density_inside": 100 * n / 100**2, "CD3_density_outside": 0, "CD3_distance_to_structure_um": 0}
        for section, marker in enumerate(MARKERS):
            expected[f"{marker}_density_inside"] = 0
            expected[f"{marker}_density_outside"] = 100 / (258**2 - 100**2)
            expected[f"{marker}_distance_to_structure_um"] = 10 * (section + 1) + 5.5
            expected[f"{marker}_distance_to_CD3_um"] = 10 * (section + 1) + 5.5
        assert len(expected) == 19
        found = {name: float(value) for name, value in row.items() if "_density" in name or "_distance" in name}
        assert found == pytest.approx(expected)
        assert (float(row["score"]), float(row["d_area_um2"])) == pytest.approx(((n - 1) / 2, 100**2))
    steps = [section.get("to_next") for section in json.loads((tmp_path / "summary.json").read_text())["sections"]]
    assert [step["against_truth"]["precision"] for step in steps[:3]] == [1, 1, 2 / 3]
    outlines = json.loads((tmp_path / "structures-d.geojson").read_text())["features"]
    assert [shapely.geometry.shape(outline["geometry"]).area for outline in outlines] == [100**2] * 3
    assert [outline["properties"]["measurements"]["match"] for outline in outlines] == [1, 2, 3]

    alone = succeed("sections", "features", *stack, "--matches", tmp_path / "truth.csv")
    assert [row["CD3_density_inside"] for row in csv.DictReader(io.StringIO(alone))] == ["0.01", "0.02"]
    scores = csv.DictReader(io.StringIO(succeed("sections", "score", tmp_path / "matches.csv")))
    assert [row["score"] for row in scores] == [row["score"] for row in rows]


def test_the_score_is_the_first_component_with_more_cells_higher(tmp_path):
    random = np.random.default_rng(1)
    for sign in (1, -1):
        values = random.normal(size=(40, 1)) * [sign, 2 * sign, -30] + random.normal(size=(40, 3))
        header = "match,A_density_inside,B_density_outside,A_distance_to_structure_um"
        np.savetxt(tmp_path / "f.csv", np.c_[range(40), values], "%.9g", ",", header=header, comments="")
        scores = np.loadtxt(io.StringIO(succeed("sections", "score", tmp_path / "f.csv")), delimiter=",", skiprows=1)
        standard = (values - values.mean(0)) / values.std(0)
        loadings = np.linalg.svd(standard)[2][0]
        expected = standard @ loadings * np.sign(loadings[:2].sum())
        assert scores[:, 1] == pytest.approx((expected - expected.min()) / np.ptp(expected), abs=1e-6)


def test_turned_sections_with_other_pixel_sizes_and_every_kind_of_structure_file_are_superimposed(tmp_path):
    centres = np.array([x + 1j * y for x in range(-900, 901, 450) for y in range(-900, 901, 450)]) + 60 * np.exp(
        2j * np.arange(25)
    )
    arguments = []
    for name, degrees, pixel_um, mirrored in [("a", 0, 4, False), ("b", 115, 3, False), ("c", -60, 5, True)]:
        turn = np.exp(1j * np.radians(degrees))
        places = (pixel_um * grid(3600 // pixel_um, 3600 // pixel_um) - (1800 + 1800j)) * turn
        places = np.conj(places) if mirrored else places
        amounts = np.zeros((*places.shape, 3))
        amounts[..., 0] = 0.6 * tissue(places, 1)
        labels = np.zeros(places.shape, np.uint16)
        for label, centre in enumerate(centres, 1):
            labels[np.abs(places - centre) < 75] = label
            amounts[np.abs(places - centre - (100 + 40j)) < 15, 1] = 0.5
        arguments += [paint(tmp_path / f"{name}.ome.tif", amounts, pixel_um), "--markers", f"<{name}>=dab"]
        if name == "a":
            rows = [f"{(c.real + 1800) / 4:.2f},{(c.imag + 1800) / 4:.2f}" for c in centres]
            (structures := tmp_path / "a.csv").write_text("\n".join(["x,y", *rows]))
        else:
            tifffile.imwrite(
                structures := tmp_path / f"{name}-labels.tif", labels if name == "b" else labels.clip(0, 1)
            )
        arguments += ["--structures", structures]
    succeed("sections", "analyse", *arguments, "-o", tmp_path / "out")
    rows = table_of(tmp_path / "out/matches.csv")
    assert [int(row["b_name"]) for row in rows] == list(range(1, 26))
    for row in rows:
        for name in "abc":
            assert float(row[f"<{name}>_distance_to_structure_um"]) == pytest.approx(abs(100 + 40j) - 75, abs=4)
            assert float(row[f"{name}_area_um2"]) == pytest.approx(np.pi * 75**2, rel=0.03)
        assert max(float(row[f"<{name}>_distance_to_<a>_um"]) for name in "bc") < 1.5
    report = (tmp_path / "out/report.html").read_text()
    assert "<a>" in html.unescape(report)
    assert "<a>" not in report
    assert report.count("<img") == 3 + 5 * 4 + 1

    paint(arguments[0], 0.6 * tissue(4 * grid(900, 900) - (1800 + 1800j), 2)[..., None] * [1, 0, 0], 4)
    assert "a.ome.tif and b.ome.tif: " in refusal("sections", "analyse", *arguments, "-o", tmp_path / "out")
    assert table_of(tmp_path / "out/matches.csv") == rows


def test_a_result_folder_and_a_fluorescence_slide_are_sections(tmp_path):
    succeed("synth", "-o", tmp_path / "slide.ome.tif", "--width", 700, "--height", 700, "--pixel-size", 1)
    succeed("stain", tmp_path / "slide.ome.tif", "-o", tmp_path / "result")
    header = (tmp_path / "result/cells.csv").read_text().splitlines()[0]
    cells = ["1,9,9,9,350.50,350.50,4.00,1,1", "2,9,9,9,420.50,350.50,4.00,1,0", "3,9,9,9,330.50,350.50,4.00,0,0"]
    (tmp_path / "result/cells.csv").write_text("\n".join([header, *cells, ""]))
    channels = np.full((2, 700, 700), 100, np.uint16)
    channels[1, 350, 360] = 900
    real = save(tmp_path / "real.ome.tif", channels, names=("DAPI", "CD3"))
    outline = squares(tmp_path / "square.geojson", [(350, 350)])
    command = ["sections", "analyse", tmp_path / "result", real, "--aligned", "-o", tmp_path / "out"]
    assert "--structures" in refusal(*command)
    command += ["--structures", outline] * 2
    assert "needs a level" in refusal(*command, "--markers", "auto", "--markers", "CD3")
    succeed(*command, "--markers", "auto", "--markers", "CD3=cd3:500")
    (row,) = table_of(tmp_path / "out/matches.csv")
    assert float(row["virtual CD3_density_inside"]) == float(row["virtual CD8_density_inside"]) == 5 / 100**2
    assert float(row["virtual CD3_density_outside"]) == pytest.approx(5 / (258**2 - 100**2))
    assert float(row["virtual CD8_distance_to_CD3_um"]) == pytest.approx((9 + 10 + 11 + 2 * np.hypot(10, 1)) / 5)
    assert row["score"] == ""
    assert "choose another -o" in refusal(*command[:6], tmp_path / "result", *command[7:])


def test_too_little_to_match_gives_an_empty_table_or_a_message(stack, tmp_path):
    command = ["sections", "analyse", "-o", tmp_path / "out"]
    assert "neighbours" in refusal(*command, *stack, "--method", "paper")
    assert "once for each of the 4 sections" in refusal(*command, *stack, "--markers", "none")
    assert "--reference" in refusal(*command, *stack, "--reference", "CD4")
    assert "outside the slide" in refusal(*command, *stack[:4], squares(tmp_path / "far.json", [(5000, 9)]), *stack[5:])
    tifffile.imwrite(tmp_path / "plain.tif", tifffile.imread(stack[0]))
    assert "plain.tif: the file does not state its pixel size" in refusal(*command, tmp_path / "plain.tif", *stack[1:])
    assert not list((tmp_path / "out").iterdir())
    succeed(*command, *stack[:4], squares(tmp_path / "none.geojson", []), *stack[5:])
    assert table_of(tmp_path / "out/matches.csv") == []
    assert "CD68.ome.tif has no structures" in (tmp_path / "out/report.html").read_text()
    assert "0 matched" in succeed(*command, stack[0], stack[5], "--aligned")
    assert not (tmp_path / "out/structures-c.geojson").exists()


def test_measured_vectors_unmix_what_they_mixed_and_unscanned_black_is_no_cell(tmp_path):
    amounts = np.random.default_rng(1).uniform(0, 0.5, (600, 700, 3))
    vectors = (HAEMATOXYLIN, [0.3, 0.5, 0.8], [0.9, 0.1, 0.4])
    amounts[:, :100] = 9
    slide = paint(tmp_path / "slide.ome.tif", amounts, vectors=vectors)
    (tmp_path / "vectors.csv").write_text("Measured\nStain;Red;Green;Blue\nDAB;0,3;0,5;0,8\nVina Green;0,9;0,1;0,4\n")
    command = ["sections", "cells", slide, "-o", tmp_path / "cells.ome.tif", "--markers", "T=dab:0.4,M=vina-green"]
    assert "--vectors" in refusal(*command)
    shares = json.loads(succeed(*command, "--vectors", tmp_path / "vectors.csv"))
    masks = tifffile.imread(tmp_path / "cells.ome.tif") > 0
    assert shares == pytest.approx({"T": 0.2, "M": 0.5}, abs=0.005)
    assert not masks[..., :100].any()
    assert (masks[0] == (amounts[..., 1] > 0.4))[:, 100:].mean() > 0.98
    succeed(*command, "--vectors", tmp_path / "vectors.csv", "--amounts")
    found = np.moveaxis(tifffile.imread(tmp_path / "cells.ome.tif"), 0, -1) / 10_000
    assert np.abs(found - amounts[..., [1, 2, 0]])[:, 100:].max() < 0.025
    (tmp_path / "vectors.csv").write_text("stain,red,green,blue\nvina green,0.27,0.57,0.78\n")
    assert "too alike" in refusal(*command, "--vectors", tmp_path / "vectors.csv")


def test_a_glomerulus_model_is_trained_and_gives_the_same_structures_in_every_format(tmp_path):
    random = np.random.default_rng(2)
    places = grid(640, 640)
    mask = np.zeros(places.shape, np.uint8)
    for centre in grid(4, 4).ravel() * 160 + random.uniform(-30, 30, 16):
        mask[np.abs(places - centre) < 24] = 1
    amounts = (0.2 + 0.5 * mask + random.uniform(0, 0.1, mask.shape))[..., None] * [1, 0, 0]
    for name in ("images", "masks"):
        (tmp_path / name).mkdir()
    slide = paint(tmp_path / "images/a.ome.tif", amounts, 3)
    tifffile.imwrite(tmp_path / "masks/a.ome.tif", mask)
    model = tmp_path / "my.model"
    succeed("train", "--task", "glomeruli", tmp_path, "-o", model, "--filters", 8, "--crop", 64, "--steps", 300)
    assert "Pixel F1 0.9" in json.loads(succeed("model", "info", model, "--json"))["card"]["Validation"]
    amounts[78:82, 158:162, 0] = 0.75
    paint(slide, amounts, 3)
    for name in ("labels.tif", "outlines.geojson", "centres.csv"):
        assert succeed("segment", "glomeruli", slide, "--model", model, "-o", tmp_path / name) == "16 glomeruli\n"
    labels = tifffile.imread(tmp_path / "labels.tif")
    assert ((labels > 0) == mask).mean() > 0.98
    outlines = json.loads((tmp_path / "outlines.geojson").read_text())["features"]
    for label, (outline, row) in enumerate(zip(outlines, table_of(tmp_path / "centres.csv"), strict=True), 1):
        polygon = shapely.geometry.shape(outline["geometry"])
        assert polygon.is_valid
        assert (polygon.area, float(row["area"])) == pytest.approx([(labels == label).sum()] * 2, rel=0.02)
        assert labels[int(float(row["y"])), int(float(row["x"]))] == label
    dark = save(tmp_path / "dark.ome.tif", mask)
    assert "not a brightfield" in refusal("segment", "glomeruli", dark, "-o", tmp_path / "labels.tif")
    assert "needs a stain model" in refusal("stain", dark, "--model", model, "-o", tmp_path / "out")


def test_the_starter_model_finds_real_glomeruli(tmp_path):
    (image,) = shared("data/kidney/val/images").iterdir()
    truth = tifffile.imread(shared("data/kidney/val/masks") / image.name) > 0
    succeed("segment", "glomeruli", image, "--pixel-size", 2, "-o", tmp_path / "labels.tif")
    found = tifffile.imread(tmp_path / "labels.tif") > 0
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.9
