"""What `cmake --install` and the .deb put in place runs by itself."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from browsing import get
from conftest import PROGRAM, ROOT
from scanning import cells
from service_process import ServiceProcess

BUILD = Path(PROGRAM).parent


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def check_prefix(prefix, configuration, scratch, slide, stained):
    program, shared = prefix / "bin/scanstain", prefix / "share/scanstain"
    assert str(ROOT) not in output_of("ldd", program)
    output_of(program, "stain", slide, "-o", "result", cwd=scratch)
    assert cells(scratch / "result") == cells(stained.folder)
    with ServiceProcess(scratch / "data", "--config", configuration, program=str(program)) as service:
        assert cells(service.replay(slide, "slide")) == cells(stained.folder)
        assert b"Leaflet" in get(service, "leaflet.js").body
    starter = json.loads(output_of(program, "model", "info", shared / "models/stain.model", "--json"))
    assert starter["sha256"] == stained.summary["provenance"]["stain_model"]["sha256"]
    output_of("protoc", "--python_out", scratch, "-I", shared, "scanstain.proto")
    assert (prefix / "lib/sysusers.d/scanstain.conf").exists()


def test_cmake_install(tmp_path, slide, stained):
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    (tmp_path / "etc/trusted-keys").mkdir(parents=True)
    configuration = shutil.copy(tmp_path / "prefix/share/scanstain/scanstain.conf", tmp_path / "etc")
    check_prefix(tmp_path / "prefix", configuration, tmp_path, slide, stained)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is absent")
def test_the_deb(tmp_path, slide, stained):
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path / "package")
    (package,) = (tmp_path / "package").glob("scanstain_*.deb")
    assert all(name in output_of("dpkg-deb", "-f", package, "Depends") for name in ("libtiff", "libdnnl", "libssl"))
    output_of("dpkg-deb", "-R", package, tmp_path / "root")
    assert (tmp_path / "root/DEBIAN/conffiles").read_text() == "/etc/scanstain/scanstain.conf\n"
    check_prefix(tmp_path / "root/usr", tmp_path / "root/etc/scanstain/scanstain.conf", tmp_path, slide, stained)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is absent")
def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    unit = tmp_path / "scanstain.service"
    unit.write_text((ROOT / "packaging/scanstain.service").read_text().replace("=scanstain serve", f"={PROGRAM} serve"))
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert verified.returncode == 0 and "scanstain" not in verified.stderr
    assert "OK" in output_of("systemd-analyze", "security", "--offline=true", unit).splitlines()[-1]
