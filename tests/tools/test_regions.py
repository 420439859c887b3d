import json

import numpy as np
import pytest
from conftest import Result, refusal, save, shared, succeed, table_of
from lxml import html
from shapely.geometry import LineString, MultiPolygon, Point, Polygon, box, mapping, shape
from shapely.ops import unary_union
from shapely.prepared import prep

SLIDE = box(0, 0, 1100, 700)


def feature(geometry, **properties):
    return {"type": "Feature", "geometry": mapping(geometry), "properties": {"objectType": "annotation", **properties}}


def write(path, *features):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def check(figures, geometry, rows):
    inside = prep(geometry)
    cells = [row for row in rows if inside.contains(Point(float(row["X_centroid"]), float(row["Y_centroid"])))]
    counts = [len(cells), *(sum(int(cell[f"{marker}_positive"]) for cell in cells) for marker in ("CD3", "CD8"))]
    assert list(figures["cells"].values()) == counts
    assert figures["area_mm2"] == pytest.approx(geometry.intersection(SLIDE).area * 1e-6, rel=2e-3)
    assert figures["cells_per_mm2"]["cd3"] == pytest.approx(counts[1] / figures["area_mm2"])
    assert figures["tissue_area_mm2"] <= figures["area_mm2"] * (1 + 1e-9)


def test_counts_and_areas_agree_with_shapely(slide, tmp_path):
    random = np.random.default_rng(5)
    core = Point(500.003, 350.003).buffer(150)
    shapes = [
        core,
        core.buffer(90).difference(core),
        MultiPolygon([box(-50, -50, 200.003, 99.003), Point(1090, 690).buffer(80)]),
    ]
    for _ in range(12):
        angles = np.sort(random.uniform(0, 2 * np.pi, 40))
        rays = random.uniform(20, 250, (40, 1)) * np.stack([np.cos(angles), np.sin(angles)], 1)
        shapes.append(Polygon((random.uniform(0, 700, 2) + rays)[:: random.choice([1, -1])]))
    features = [feature(shapes[0], name="=core", classification={"name": "Tumor"})]
    features += [feature(shapes[1], classification={"names": ["Tumor", "margin"]}), feature(shapes[2])]
    features += [feature(geometry, classification={"name": "<b>Stroma"}) for geometry in shapes[3:]]
    others = [feature(Point(1, 2)), feature(LineString([(0, 0), (9, 9)])), feature(core, objectType="cell")]
    result = Result(slide, tmp_path, "--regions", write(tmp_path / "a.geojson", *features, *others))
    for figures, geometry in zip(result.summary["regions"], shapes, strict=True):
        check(figures, geometry, result.rows)
    check(result.summary["region_classes"][0], unary_union(shapes[3:]), result.rows)
    table = table_of(tmp_path / "region-counts.csv")
    assert [row["name"] for row in table[:4]] == ["'=core", "Tumor: margin", "Region 3", "<b>Stroma"]
    assert [int(row["cd3"]) for row in table] == [figures["cells"]["cd3"] for figures in result.summary["regions"]]
    assert "<b>Stroma" in html.parse(str(tmp_path / "report.html")).xpath("//td/text()")
    assert any("3 point" in notice for notice in result.summary["notices"])
    Result(slide, tmp_path)
    assert not (tmp_path / "region-counts.csv").exists()


def test_regions_that_tile_the_slide_add_up_to_it(slide, stained, tmp_path):
    x = float(stained.rows[len(stained.rows) // 2]["X_centroid"])
    halves = [feature(box(-9, -9, x, 800)), feature(box(x, -9, 2000, 800)), feature(box(3000, 0, 3100, 9))]
    (tmp_path / "a.geojson").write_text("\ufeff" + json.dumps(halves, indent=1), newline="\r\n")
    left, right, outside = Result(slide, tmp_path, "--regions", tmp_path / "a.geojson").summary["regions"]
    assert left["cells"]["total"] + right["cells"]["total"] == stained.counts["total"]
    assert left["tissue_area_mm2"] + right["tissue_area_mm2"] == pytest.approx(
        stained.summary["tissue_area_mm2"], rel=2e-3
    )
    assert (outside["area_mm2"], outside["cells_per_mm2"]["total"]) == (0, None)


def test_each_slide_of_an_archive_has_its_own(nuclear, tmp_path):
    slides = [save(tmp_path / f"{name}.ome.tif", nuclear[200:400, 300:500]) for name in "abc"]
    write(tmp_path / "a.geojson", feature(box(0, 0, 50, 50), name="one"))
    path = write(tmp_path / "b.ome.tif.geojson", feature(box(0, 0, 50, 50), name="two"))
    succeed("stain", *slides, "-o", tmp_path / "out", "--regions", tmp_path)
    rows = table_of(tmp_path / "out/cohort.csv")
    assert [row["region"] for row in rows] == ["", "one", "", "two", ""]
    assert "no regions" in rows[-1]["notices"]
    assert "one slide" in refusal("stain", *slides, "-o", tmp_path / "out", "--regions", path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n1,2", "not GeoJSON"),
        ("[" * 100_000, "nested"),
        (json.dumps([feature(Point(1, 2))]), "no annotation with an area"),
        (json.dumps(feature(box(5000, 0, 6000, 9))), "outside the slide"),
        ('{"type": "Polygon", "coordinates": [[[0, 0], [1, "a"], [2, 2]]]}', "feature 1, a position"),
        (json.dumps([feature(SLIDE), {"type": "polygon"}]), "feature 2, the type 'polygon'"),
    ],
    ids=["csv", "deep", "points", "elsewhere", "text", "type"],
)
def test_unusable_files_name_the_cause(text, cause, slide, tmp_path):
    (tmp_path / "a.geojson").write_text(text)
    assert cause in refusal("stain", slide, "-o", tmp_path / "out", "--regions", tmp_path / "a.geojson")
    assert not list((tmp_path / "out").glob("*"))


@pytest.mark.parametrize("name", ["qupath_to_lmd/Single_cells", "qupath_to_lmd/TD_01_verysmall_mIF", "wsireg/polygons"])
def test_real_exports_from_qupath(name, tmp_path):
    path = shared(f"data/formats/qupath/{name}.geojson")
    document = json.loads(path.read_text())
    features = document if isinstance(document, list) else document["features"]
    shapes = [shape(one["geometry"]) for one in features if one["properties"].get("objectType") != "cell"]
    shapes = [geometry for geometry in shapes if geometry.area > 0]
    *_, width, height = unary_union(shapes).bounds
    save(tmp_path / "a.tif", np.zeros((int(height) + 1, int(width) + 1), np.uint8), tile=(512, 512), compression="zlib")
    succeed("stain", tmp_path / "a.tif", "-o", tmp_path, "--regions", path)
    areas = [float(row["area_mm2"]) for row in table_of(tmp_path / "region-counts.csv")]
    assert areas == pytest.approx([geometry.area * 1e-6 for geometry in shapes], rel=1e-3)
