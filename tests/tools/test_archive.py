import os
import shutil
import signal
import subprocess

import pytest
from conftest import PROGRAM, ROOT, Result, refusal, run, save, succeed, table_of


@pytest.fixture
def archive(nuclear, tmp_path):
    (tmp_path / "archive/b").mkdir(parents=True)
    for index, name in enumerate(["a.ome.tif", "a.tif", "b/a.tif", "=c, d.tif"]):
        save(tmp_path / "archive" / name, nuclear[200:400, 300 : 450 + 30 * index])
    (tmp_path / "archive/notes.txt").write_text("no slide")
    (tmp_path / "archive/._a.tif").write_text("what macOS leaves")
    return tmp_path / "archive"


def test_a_bad_slide_is_a_row_and_the_rest_are_stained(archive, tmp_path):
    (archive / "0.czi").write_bytes(b"ZISRAWFILE")
    (archive / "b/loop").symlink_to(archive)
    assert "1 of 5" in refusal("stain", archive, "-o", archive / "out")
    rows = table_of(archive / "out/cohort.csv")
    assert [(row["slide"], row["status"], row["folder"]) for row in rows] == [
        ("0.czi", "failed", "0"),
        ("'=c, d.tif", "done", "'=c, d"),
        ("a.ome.tif", "done", "a"),
        ("a.tif", "done", "a.tif"),
        ("a.tif", "done", "b/a"),
    ]
    assert "truncated" in rows[0]["error"]
    alone = Result(archive / "b/a.tif", tmp_path / "alone")
    assert table_of(archive / "out/b/a/cells.csv") == alone.rows
    assert {key: int(rows[4][key]) for key in alone.counts} == alone.counts
    assert float(rows[4]["cd3_per_mm2"]) == alone.summary["cells_per_mm2"]["cd3"]
    assert "4 done" in succeed("cohort", archive / "out", "-o", archive / "out/again.csv")
    assert sorted(table_of(archive / "out/again.csv"), key=str) == sorted(rows[1:], key=str)


def test_only_what_has_changed_is_stained_again(archive, nuclear, tmp_path):
    def stained_anew(*options, source=archive):
        lines = succeed("stain", source, "-o", tmp_path / "out", *options).splitlines()[:-1]
        return [line.partition(":")[0] for line in lines if "finished before" not in line]

    assert len(stained_anew()) == 4
    table = (tmp_path / "out/cohort.csv").read_text()
    assert stained_anew("--threads", 1) == []
    assert (tmp_path / "out/cohort.csv").read_text() == table
    save(archive / "a.tif", nuclear[:99, :99])
    (tmp_path / "out/b/a/summary.json").unlink()
    save(archive / "A.btf", nuclear[:99, :99])
    assert stained_anew() == ["A.btf", "a.tif", "b/a"]
    assert stained_anew(source=shutil.move(archive, tmp_path / "moved")) == []
    os.rename(tmp_path / "moved", archive)
    assert len(stained_anew("--pixel-size", 0.9)) == len(stained_anew("--pixel-size", 0.9, "--redo")) == 5


def test_another_slide_of_the_same_name_never_replaces_results(archive, tmp_path):
    succeed("stain", archive / "a.ome.tif", archive / "=c, d.tif", "-o", tmp_path / "out")
    first = (tmp_path / "out/a/summary.json").read_text()
    succeed("stain", archive / "b/a.tif", archive / "b/a.tif", archive / "a.tif", "-o", tmp_path / "out")
    assert (tmp_path / "out/a/summary.json").read_text() == first
    assert len({row["folder"] for row in table_of(tmp_path / "out/cohort.csv")} - {"a"}) == 2


def test_an_interruption_stops_the_archive_and_the_same_command_goes_on(archive, slide, tmp_path):
    shutil.copy(slide, archive / "a.ome.tif")
    command = [PROGRAM, "stain", archive, "-o", tmp_path / "out", "--threads", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as job:
        assert any(line.startswith(b"Slide 2") for line in job.stderr)
        job.send_signal(signal.SIGINT)
        assert b"goes on" in job.communicate()[1]
    assert job.returncode == 130
    assert 1 <= succeed(*command[1:]).count("finished before") < 4


def test_an_unusable_model_stops_the_run_rather_than_fail_each_slide(archive, tmp_path):
    message = refusal("stain", archive, "-o", tmp_path / "out", "--model", ROOT / "model/starter/nuclei.model")
    assert message.count("needs a") == 1
    assert not list((tmp_path / "out").iterdir())


def test_folders_with_no_slides_and_raw_scans_say_so(tmp_path):
    assert "no TIFF" in refusal("stain", tmp_path, "-o", tmp_path / "out")
    (tmp_path / "scan").mkdir()
    (tmp_path / "scan/NDTiff.index").touch()
    assert "serve --watch" in run("stain", tmp_path, "-o", tmp_path / "out").stderr
