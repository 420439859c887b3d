"""Files from real scanners and tools, against what independent readers found in them."""

import json

import pytest
import tifffile
from conftest import ROOT, info_of, refusal, shared, succeed

EXPECTED = ROOT.parent / "shared/data/formats/expected.json"
FILES = json.loads(EXPECTED.read_text())["files"] if EXPECTED.exists() else {"expected.json": {"series": []}}
IMAGES = [name for name, facts in FILES.items() if "series" in facts or "scenes" in facts]


@pytest.mark.parametrize("name", IMAGES)
def test_size_names_pixel_size_and_sums(name, tmp_path):
    path, facts = shared(f"data/formats/{name}"), FILES[name]
    # The further series of other TIFFs are labels and thumbnails.
    scenes = facts.get("scenes") or facts["series"][: None if facts.get("kind") == "ome" else 1]
    for index, scene in enumerate(scenes):
        info = info_of(path, "--sums", "--scene", index)
        sizes = dict(zip(scene["axes"], scene["shape"]))
        assert (info["width"], info["height"], info["type"]) == (sizes["X"], sizes["Y"], scene["dtype"])
        sums = scene.get("page_sums") or scene.get("channel_sums") or scene["sample_sums"]
        tolerance = 1e-5 if facts.get("lossy_decoder_dependent") else 1e-12
        assert [channel["sum"] for channel in info["channels"]] == pytest.approx(sums, rel=tolerance)
        if "bbox_xywh" in scene:
            assert info["origin_px"] == scene["bbox_xywh"][:2]
        if index == 0:
            size_um = facts.get("pixel_size_um")
            assert info["pixel_size_um"] == (size_um and pytest.approx(size_um[0], rel=1e-6))
            names = [name for name in facts.get("channel_names") or [] if name]
            assert list(dict.fromkeys(channel["name"] for channel in info["channels"] if channel["name"])) == names
        if "first_plane_channel_sums" in scene and "page_sums" not in scene:
            first = info_of(path, "--sums", "--scene", index, "--z", 0, "--t", 0)
            assert [channel["sum"] for channel in first["channels"]] == scene["first_plane_channel_sums"]
        if scene["dtype"].startswith("uint") and path.is_file() and not {"C", "S"} <= set(sizes):
            succeed("convert", path, "-o", tmp_path / "a.tif", "--scene", index, "--z", 0)
            probe = scene["probe"]
            found = tifffile.imread(tmp_path / "a.tif", key=0)[probe["y"], probe["x"]]
            assert abs(int(found) - probe["value"]) <= ("lossy_decoder_dependent" in facts)


@pytest.mark.parametrize(
    "name", ["svs/CMU-1-Small-Region.svs", "czi/aicspylibczi/RGB-multichannel.czi", "ome-tiff/qupath/cells.ome.tif"]
)
def test_brightfield_is_refused(name, tmp_path):
    for options in ([], ["--channel", 0]):
        assert "brightfield" in refusal("stain", shared(f"data/formats/{name}"), "-o", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()
