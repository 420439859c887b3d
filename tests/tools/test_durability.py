"""Nothing that was acknowledged is lost, and nothing that is finished is overwritten."""

import resource
import shutil
import subprocess

import pytest
import scanstain_pb2 as wire
from conftest import ROOT, refusal
from scanning import SMALL_FRAMES, begin, cells, cut, finish, summary, until
from scanstain_client import Refused
from service_process import ServiceProcess, crash_during_replays


@pytest.fixture
def own_service(tmp_path):
    with ServiceProcess(tmp_path / "data") as service:
        yield service


def restart(service):
    service.start()
    service.await_listening()


def test_kills_at_random_times_change_no_cell(own_service, slide):
    tally = crash_during_replays(own_service, slide, 8, *SMALL_FRAMES, "--jitter", 2, "--fps", 20)
    assert tally["slides_with_identical_cells"] == tally["slides"] > 0
    own_service.await_listening()
    until(lambda: not own_service.spooled_slides())


def test_an_ended_slide_is_finished_after_a_kill_with_no_client(own_service, nuclear, stained):
    scan = begin(own_service, "slide")
    for frame in cut(nuclear):
        scan.send(*frame)
    scan.end()
    own_service.kill()
    restart(own_service)
    assert cells(own_service.results("slide")) == cells(stained.folder)
    names = {path.name for path in own_service.results("slide").iterdir()}
    assert names == {path.name for path in stained.folder.iterdir()}


def test_damaged_frames_in_the_spool_are_asked_for_again(own_service, nuclear, stained):
    frames = cut(nuclear)
    scan = begin(own_service, "slide", frames)
    for frame in frames:
        scan.send(*frame)
    own_service.kill()
    for index, offset in ((2, 20), (7, 5000)):  # a header, and pixels
        path = own_service.data / f"spool/slide/{index}.frame"
        damaged = bytearray(path.read_bytes())
        damaged[offset] ^= 1
        path.write_bytes(damaged)
    restart(own_service)
    until(lambda: "frame 7 is damaged" in own_service.log.read_text())
    resumed = begin(own_service, "slide", frames, scan_key=scan.begin.scan_key)
    assert list(resumed.begun.stored_frames) == [0, 1, 3, 4, 5, 6, 8]
    finish(resumed, [frames[2], frames[7]])
    assert cells(own_service.results("slide")) == cells(stained.folder)


def test_a_spool_of_format_1_is_finished(tmp_path):
    shutil.copytree(ROOT / "tests/reference/spool-1", tmp_path / "data/spool/kept")
    with ServiceProcess(tmp_path / "data") as service:
        result = summary(service.results("kept"))
    assert (result["scan"]["frames_received"], result["scan"]["stage_orientation"]) == (2, "flip-x")
    assert (result["scan"]["shading"], result["normalisation"]["source"]) == ("profile", "prescan")
    assert result["cells"]["total"] > 50


def test_an_id_in_use_never_overwrites(service, slide, nuclear):
    folder = service.replay(slide, "kept")
    before = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
    for options in ((), SMALL_FRAMES):
        result = subprocess.run(service.replay_command(slide, "kept", *options), capture_output=True, text=True)
        assert result.returncode == 1 and "'kept'" in result.stderr
    assert before == {path: path.stat().st_mtime_ns for path in folder.iterdir()}

    service.results("notes").mkdir()
    (service.results("notes") / "mine.txt").write_text("not the service's")
    unfinished = begin(service, "unfinished")
    for taken in ("notes", "unfinished"):
        with pytest.raises(Refused, match="another scan"):
            begin(service, taken)
    unfinished.abort()


def test_abort_discards_the_slide_and_frees_its_id(service, nuclear):
    frames = cut(nuclear)
    scan = begin(service, "aborted", frames)
    with pytest.raises(Refused, match="no frames"):
        scan.end()
    for frame in frames:
        scan.send(*frame)
    assert scan.abort().state == wire.Status.ABORTED
    assert "aborted" not in service.spooled_slides() and not service.results("aborted").exists()
    finish(begin(service, "aborted"), frames[4:5])


def test_a_low_disk_is_reported_before_the_slide_starts(tmp_path, slide):
    with ServiceProcess(tmp_path / "data", "--keep-free", 900_000) as service:
        assert "the disk is low" in refusal(*service.replay_command(slide, "slide")[1:])
        assert not service.spooled_slides() and not service.results("slide").exists()


def test_results_that_cannot_be_written_keep_their_frames(own_service, nuclear, stained):
    resource.prlimit(own_service.process.pid, resource.RLIMIT_FSIZE, (100_000, 400_000))
    frames = cut(nuclear)
    scan = begin(own_service, "slide", frames)
    with pytest.raises(Refused, match="disk space"):
        scan.link.ask(wire.Request(frame=wire.Frame(field=frames[0][0], pixels=frames[0][1].tobytes())))
    resource.prlimit(own_service.process.pid, resource.RLIMIT_FSIZE, (400_000, 400_000))
    for frame in frames:
        scan.send(*frame)
    scan.end()
    status = scan.wait()
    assert status.state == wire.Status.FAILED and "disk space" in status.notices[0]
    own_service.stop()
    restart(own_service)
    assert cells(own_service.results("slide")) == cells(stained.folder)


def test_a_silent_scanner_ends_its_slide(tmp_path, nuclear):
    frames = cut(nuclear)
    with ServiceProcess(tmp_path / "data", "--end-after", 2) as service:
        scan = begin(service, "slide", frames)
        scan.send(*frames[4])
        assert scan.wait().frames_missing == 8
        with pytest.raises(Refused, match="no more frames"):
            scan.send(*frames[0])


def test_one_service_for_a_data_folder(service):
    assert "another scanstain serve" in refusal("serve", "--data", service.data, "--port", 0)
