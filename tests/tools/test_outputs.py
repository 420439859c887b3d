import json

import numpy as np
import pytest
import tifffile
from conftest import Result, save, shared, succeed
from lxml import etree, html
from shapely.geometry import box, shape


def test_image_is_a_pyramid_on_the_input_grid(stained, nuclear):
    with tifffile.TiffFile(stained.folder / "stain.ome.tif") as file:
        assert file.is_bigtiff
        assert file.pages[0].is_tiled
        levels = [level.asarray() for level in file.series[0].levels]
        pixels = etree.fromstring(file.ome_metadata.encode()).find(".//{*}Pixels")
    assert [level.shape for level in levels] == [(3, 700, 1100), (3, 350, 550), (3, 175, 275)]
    assert np.array_equal(levels[0][0], nuclear)
    assert np.abs(levels[0].reshape(3, 350, 2, 550, 2).mean((2, 4)) - levels[1]).max() <= 0.5
    assert [channel.get("Name") for channel in pixels.findall("{*}Channel")] == [
        "Hoechst",
        "virtual CD3",
        "virtual CD8",
    ]
    assert float(pixels.get("PhysicalSizeX")) == 1


def test_ome_xml_follows_the_schema(stained):
    schema = etree.parse(str(shared("data/formats/schema/ome.xsd")))
    schema.find("{*}import").set("schemaLocation", shared("data/formats/schema/xml.xsd").as_uri())
    with tifffile.TiffFile(stained.folder / "stain.ome.tif") as file:
        document = etree.fromstring(file.ome_metadata.encode())
    assert etree.XMLSchema(schema).validate(document)


def test_table_and_summary_agree(stained):
    rows, summary = stained.rows, stained.summary
    assert list(rows[0])[4:9] == ["X_centroid", "Y_centroid", "Area", "CD3_positive", "CD8_positive"]
    assert [int(row["CellID"]) for row in rows] == list(range(1, summary["cells"]["total"] + 1))
    cd3, cd8 = (np.array([int(row[f"{name}_positive"]) for row in rows]) for name in ("CD3", "CD8"))
    assert (cd3.sum(), cd8.sum()) == (summary["cells"]["cd3"], summary["cells"]["cd8"])
    assert np.all(cd8 <= cd3)
    assert summary["cells_per_mm2"]["total"] == pytest.approx(len(rows) / summary["tissue_area_mm2"])
    assert 0.5 < summary["tissue_area_mm2"] <= 0.77 - summary["skipped_area_mm2"]
    assert summary["synthetic"]
    assert "synthetic" in (stained.folder / "report.html").read_text()


def test_polygons_are_valid_and_inside_even_where_the_edge_cuts_them(nuclear, tmp_path):
    result = Result(save(tmp_path / "cut.ome.tif", nuclear[200:501, 300:703]), tmp_path)
    features = json.loads((tmp_path / "cells.geojson").read_text())["features"]
    assert len(features) == len(result.rows) > 500
    for feature, row in zip(features, result.rows):
        polygon = shape(feature["geometry"])
        assert polygon.is_valid
        assert box(0, 0, 403, 301).covers(polygon)
        assert polygon.area == pytest.approx(float(row["Area"]), abs=0.2)
        assert polygon.centroid.x == pytest.approx(float(row["X_centroid"]), abs=0.03)
        assert feature["properties"]["objectType"] == "detection"


def test_labels_match_the_table(slide, stained, tmp_path):
    succeed("segment", "nuclei", slide, "-o", tmp_path / "labels.tif")
    labels = tifffile.imread(tmp_path / "labels.tif")
    assert Result(slide, tmp_path, "--labels").rows == stained.rows
    assert np.array_equal(tifffile.imread(tmp_path / "cell-labels.ome.tif"), labels)
    assert len(np.unique(labels)) == len(stained.rows) + 1
    found = [labels[int(float(row["Y_centroid"])), int(float(row["X_centroid"]))] for row in stained.rows]
    assert labels.max() == len(found)
    assert np.mean(np.array(found) == np.arange(1, len(found) + 1)) > 0.99


def test_outlines_can_be_those_of_t_cells_alone(slide, stained, tmp_path):
    assert Result(slide, tmp_path, "--outlines", "t-cells").summary["outlines"] == "t-cells"
    features = json.loads((tmp_path / "cells.geojson").read_text())["features"]
    ids = [str(feature["properties"]["measurements"]["CellID"]) for feature in features]
    assert ids == [row["CellID"] for row in stained.rows if row["CD3_positive"] == "1"] != []


def test_diameter_stands_in_for_the_pixel_size(nuclear, tmp_path):
    tifffile.imwrite(tmp_path / "small.tif", nuclear[200:400, 300:500])
    tifffile.imwrite(tmp_path / "large.tif", nuclear[200:400, 300:500].repeat(5, 0).repeat(5, 1))
    small, large = (
        int(succeed("segment", "nuclei", tmp_path / name, "-o", tmp_path / "l.tif", "--diameter", diameter).split()[0])
        for name, diameter in (("small.tif", 7), ("large.tif", 35))
    )
    assert small > 200
    assert large == pytest.approx(small, rel=0.03)


def test_names_stay_text(nuclear, tmp_path):
    name = "<img src=x onerror=alert(1)>\"'"
    Result(save(tmp_path / f"{name}.ome.tif", nuclear[:99, :99], names=["<script>DAPI"]), tmp_path)
    page = html.parse(str(tmp_path / "report.html"))
    assert page.find(".//h1").text == f"{name}.ome.tif"
    assert not page.findall(".//script")
    assert all(image.get("src").startswith("data:image/png") for image in page.findall(".//img"))


def test_info_gives_sizes_names_and_sums(slide):
    info = json.loads(succeed("info", slide, "--json", "--sums"))
    assert (info["width"], info["height"], info["pixel_size_um"]) == (1100, 700, 1)
    sums = tifffile.imread(slide).sum((1, 2), dtype=np.int64)
    assert info["channels"] == [{"name": n, "sum": s} for n, s in zip(("Hoechst", "CD3", "CD8"), sums)]
