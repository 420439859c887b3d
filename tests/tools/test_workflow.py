import json
import subprocess
import sys

import pytest
from conftest import PROGRAM, ROOT, save, table_of

pytest.importorskip("snakemake")


def snakemake(folder, settings, *options):
    (folder / "settings.json").write_text(json.dumps({"program": PROGRAM, **settings}))
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "-s",
        ROOT / "tools/workflow/Snakefile",
        "--configfile",
        "settings.json",
    ]
    result = subprocess.run(
        [*command, "--cores", "2", *options], cwd=folder, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr + result.stdout


def test_an_archive_with_a_bad_slide_regions_and_a_later_addition(nuclear, tmp_path):
    for folder in ("archive/2026", "regions/2026"):
        (tmp_path / folder).mkdir(parents=True)
    odd = "a {b} $(touch c) 'd'"
    save(tmp_path / f"archive/2026/{odd}.ome.tif", nuclear[200:400, 300:500])
    square = {"type": "Polygon", "coordinates": [[[0, 0], [99, 0], [99, 99], [0, 99], [0, 0]]]}
    (tmp_path / f"regions/2026/{odd}.geojson").write_text(json.dumps(square))
    (tmp_path / "archive/bad.czi").write_bytes(b"ZISRAWFILE")
    settings = {"slides": "archive", "regions": "regions", "options": "--channel Hoechst --labels"}
    snakemake(tmp_path, settings)
    rows = table_of(tmp_path / "results/cohort.csv")
    assert [(row["status"], row["region"]) for row in rows] == [("done", ""), ("done", "Region 1"), ("failed", "")]
    assert int(rows[0]["total"]) > int(rows[1]["total"]) > 10
    assert "truncated" in rows[2]["error"]
    assert not (tmp_path / "c").exists()

    labels = tmp_path / "results" / rows[0]["folder"] / "cell-labels.ome.tif"
    written = labels.stat().st_mtime_ns
    save(tmp_path / "archive/later.ome.tif", nuclear[:99, :99])
    snakemake(tmp_path, settings)
    assert len(table_of(tmp_path / "results/cohort.csv")) == 4
    assert labels.stat().st_mtime_ns == written


def test_slides_and_results_in_storage_that_the_jobs_do_not_share(nuclear, tmp_path):
    pytest.importorskip("snakemake_storage_plugin_fs")
    (tmp_path / "bucket").mkdir()
    save(tmp_path / "bucket/a.ome.tif", nuclear[200:400, 300:500])
    storage = ["--default-storage-provider", "fs", "--default-storage-prefix", tmp_path / "bucket"]
    snakemake(
        tmp_path,
        {"slides": ["a.ome.tif"]},
        *storage,
        "--shared-fs-usage",
        "persistence",
        "sources",
        "source-cache",
        "software-deployment",
    )
    [row] = table_of(tmp_path / "bucket/results/cohort.csv")
    assert int(row["total"]) > 100
    assert (tmp_path / "bucket/results" / row["folder"] / "report.html").exists()
