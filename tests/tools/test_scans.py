"""Live scans give what `stain` gives, however the frames come."""

import re

import numpy as np
import pytest
import scanstain_pb2 as wire
import tifffile
from conftest import Result, refusal, save, succeed
from scanning import SMALL_FRAMES, address, begin, cells, cut, finish, summary
from scanstain_client import Refused, subscribe
from service_process import ServiceProcess


@pytest.mark.parametrize(
    "options",
    [
        ("--order", "raster", "--fps", 20),
        ("--order", "shuffled", "--drop-links", 12),
        ("--order", "serpentine", "--no-plan", "--origin", "-20000.3,-7"),
        ("--order", "comb", "--stage", "flip-xy"),
        ("--overlap", 0, "--frame", "333x517"),
        ("--frame", "5000x5000"),
    ],
)
def test_a_replay_gives_what_stain_gives(service, slide, stained, request, options):
    frames = () if "--frame" in options else SMALL_FRAMES
    folder = service.replay(slide, request.node.name, *frames, *options)
    assert cells(folder) == cells(stained.folder)
    assert (folder / "cells.geojson").read_bytes() == (stained.folder / "cells.geojson").read_bytes()
    assert np.array_equal(tifffile.imread(folder / "stain.ome.tif"), stained.image)
    assert summary(folder)["synthetic"]


def test_with_a_prescan_stain_agrees_given_its_statistics(service, slide, tmp_path):
    folder = service.replay(slide, "prescanned", *SMALL_FRAMES, "--prescan", 4, "--order", "shuffled")
    assert summary(folder)["normalisation"]["source"] == "prescan"
    assert cells(Result(slide, tmp_path, "--statistics", folder / "summary.json").folder) == cells(folder)
    assert "not a summary.json" in refusal("stain", slide, "-o", tmp_path, "--statistics", folder / "cells.csv")


def test_a_prescan_at_another_exposure_is_overruled(service, nuclear, stained):
    frames = cut(nuclear)
    scan = begin(service, "overruled", frames, prescan_frames=1)
    with pytest.raises(Refused, match="prescan comes first"):
        scan.send(*frames[0])
    scan.send(frames[0][0], frames[4][1] * 3, prescan=True)
    assert "prescan's intensities" in finish(scan, frames).notices[0]
    assert cells(service.results("overruled")) == cells(stained.folder)


def test_rough_frames_give_the_same_cells_in_any_order_and_nearly_the_clean_count(service, slide, stained, tmp_path):
    rough = (*SMALL_FRAMES, "--shading", 0.4, "--dark", 400, "--jitter", 3, "--stage", "swap-flip-x")
    folder = service.replay(slide, "rough", *rough)
    assert cells(service.replay(slide, "rough again", *rough, "--order", "shuffled", "--fps", 15)) == cells(folder)
    assert summary(folder)["scan"]["shading"] == "estimated"
    assert summary(folder)["cells"]["total"] == pytest.approx(stained.counts["total"], rel=0.01)
    assert cells(Result(folder / "stain.ome.tif", tmp_path / "mosaic", "--channel", 0).folder) == cells(folder)
    with ServiceProcess(tmp_path / "data", "--profile", folder / "profile.json") as calibrated:
        again = summary(calibrated.replay(slide, "rough", *rough))
    assert (again["scan"]["shading"], len(again["notices"])) == ("profile", 1)  # only that it is synthetic
    assert again["cells"]["total"] == pytest.approx(stained.counts["total"], rel=0.01)


def test_repeats_change_nothing_and_a_retake_replaces_its_frame(service, nuclear, stained):
    frames = cut(nuclear)
    scan = begin(service, "repeats", frames)
    field, sharp = frames[4]
    for frame in [*frames[:4], (field, sharp // 2), *frames[5:], frames[0]]:
        scan.send(*frame)
    with pytest.raises(Refused, match="retake"):
        scan.send(field, sharp)
    retake = wire.Field()
    retake.CopyFrom(field)
    retake.index = 20
    assert finish(scan, [(retake, sharp)]).frames_received == 10
    assert cells(service.results("repeats")) == cells(stained.folder)


def test_missing_frames_are_listed_and_the_rest_is_counted(service, nuclear, tmp_path):
    frames = cut(nuclear)
    status = finish(begin(service, "ragged", frames), frames[1:5] + frames[6:])
    folder = service.results("ragged")
    assert summary(folder)["scan"]["missing_frames"] == [
        {"index": 0, "x_um": 200, "y_um": 140},
        {"index": 5, "x_um": 900, "y_um": 350},
    ]
    assert status.frames_missing == 2
    assert "never arrived" in (folder / "report.html").read_text()
    expected = nuclear.copy()
    expected[:210, :350] = expected[280:420, 750:] = 0
    assert np.array_equal(tifffile.imread(folder / "stain.ome.tif")[0], expected)
    assert cells(Result(save(tmp_path / "ragged.ome.tif", expected), tmp_path).folder) == cells(folder)


def test_each_scene_has_its_own_counts(service, nuclear, stained):
    frames = cut(nuclear, (-9000, -4000), 0, "<b>left") + cut(nuclear, (-5000, -1000), 100, "right")
    status = finish(begin(service, "scenes", frames), frames[::-1])
    scenes = summary(service.results("scenes"))["scan"]["scenes"]
    assert [(scene["name"], scene["x"], scene["y"]) for scene in scenes] == [("<b>left", 0, 0), ("right", 4000, 3000)]
    assert [scene["cells"]["total"] for scene in scenes] == pytest.approx([stained.counts["total"]] * 2, rel=0.005)
    assert sum(scene["cells"]["cd3"] for scene in scenes) == status.counts.cd3
    assert "<b>left" not in (page := (service.results("scenes") / "report.html").read_text()) and "b&#62;left" in page


def test_a_frame_outside_the_plan_enlarges_the_image(service, nuclear, stained):
    frames = cut(nuclear)
    finish(begin(service, "outside", frames[3:]), frames[::-1])
    assert cells(service.results("outside")) == cells(stained.folder)


@pytest.mark.parametrize("prescan_frames", [0, 1])
def test_subscribers_see_each_frame_and_end_up_with_the_final_cells(service, nuclear, prescan_frames):
    slide_id, frames = f"watched {prescan_frames}", cut(nuclear)
    events = subscribe(address(service), slide_id)
    scan = begin(service, slide_id, frames, prescan_frames=prescan_frames)
    if prescan_frames:
        scan.send(frames[0][0], frames[4][1], prescan=True)
    areas, statuses = [], []
    for field, pixels in frames:
        scan.send(field, pixels)
        while not any(area.preview and area.preview_of_frame == field.index for area in areas):
            event = next(events)
            (areas if isinstance(event, wire.Area) else statuses).append(event)
    middle = next(area for area in areas if area.preview and area.preview_of_frame == 4)
    assert (middle.x, middle.y, middle.width, middle.height) == (454, 314, 192, 72)
    assert len(middle.cells) > 50 and len(middle.tile.cd3) == middle.tile.width * middle.tile.height > 0
    assert statuses[-1].counts.total > 0 and statuses[-1].provisional == (not prescan_frames)
    scan.end()
    for event in events:
        (areas if isinstance(event, wire.Area) else statuses).append(event)

    shown = []
    for area in areas:
        across, down = range(area.x, area.x + area.width), range(area.y, area.y + area.height)
        shown = [cell for cell in shown if not (cell.home_x in across and cell.home_y in down)] + list(area.cells)
    table = np.loadtxt(service.results(slide_id) / "cells.csv", delimiter=",", skiprows=1)
    assert len(shown) == len(table) == statuses[-1].counts.total
    assert sum(cell.cd3_positive for cell in shown) == table[:, 7].sum() > 0
    assert sorted(cell.x for cell in shown) == pytest.approx(sorted(table[:, 4]), abs=0.006)
    assert not prescan_frames or all(area.final != area.preview for area in areas)


def test_two_slides_at_once_and_eight_bits(service, nuclear, stained, tmp_path):
    narrow = (nuclear // 32).astype(np.uint8)
    first, second = begin(service, "first", cut(nuclear)), begin(service, "second", bit_depth=8)
    for one, other in zip(cut(nuclear), cut(narrow)):
        first.send(*one)
        second.send(*other)
    finish(second, [])
    finish(first, [])
    assert cells(service.results("first")) == cells(stained.folder)
    assert cells(service.results("second")) == cells(Result(save(tmp_path / "8.ome.tif", narrow), tmp_path).folder)


@pytest.mark.parametrize(
    ("course", "prescans"), [("rows", 0), ("rows", 1), ("columns", 0), ("columns", 1), ("rows, then one above", 0)]
)
def test_without_a_plan_the_first_lines_are_analysed_before_the_last_arrive(service, tmp_path, course, prescans):
    side = 600
    succeed("synth", "-o", tmp_path / "long.tif", "--width", 1100, "--height", 3600, "--pixel-size", 0.65)
    image = tifffile.imread(tmp_path / "long.tif")
    corners = [(x, y) for y in range(0, 3001, 500) for x in (0, 500)]
    if course == "columns":
        image, corners = image.T.copy(), [(y, x) for x, y in corners]
    elif course != "rows":
        corners = corners[2:] + corners[:2]
    fields = [
        wire.Field(index=index, x_um=0.65 * (x + side / 2), y_um=0.65 * (y + side / 2), width=side, height=side)
        for index, (x, y) in enumerate(corners)
    ]
    frames = [(field, image[y : y + side, x : x + side]) for field, (x, y) in zip(fields, corners)]
    events = subscribe(address(service), f"{course} {prescans}")
    scan = begin(service, f"{course} {prescans}", pixel_size_um=0.65, prescan_frames=prescans)
    if prescans:
        scan.send(wire.Field(width=image.shape[1], height=image.shape[0]), image, prescan=True)
    for frame in frames[:-2]:
        scan.send(*frame)
    early = next(event for event in events if isinstance(event, wire.Area) and not event.preview and event.cells)
    assert early.final == bool(prescans)
    finish(scan, frames[-2:])
    last = [event for event in events if isinstance(event, wire.Area)][-1]
    assert (last.layout == early.layout) == (course != "rows, then one above")

    tifffile.imwrite(tmp_path / "whole.tif", image)
    folder = service.results(f"{course} {prescans}")
    given = ("--statistics", folder / "summary.json") * prescans
    whole = Result(tmp_path / "whole.tif", tmp_path / "whole", "--pixel-size", 0.65, *given)
    assert cells(folder) == cells(whole.folder)
    for level in range(4):
        assert np.array_equal(*(tifffile.imread(f / "stain.ome.tif", level=level) for f in (folder, whole.folder)))
    pictures = [re.findall('data:image[^"]+', (f / "report.html").read_text()) for f in (folder, whole.folder)]
    assert pictures[0] == pictures[1] != []
