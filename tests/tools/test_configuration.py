"""serve --config, and how status finds the service that it describes."""

import json
import re

import pytest
from browsing import get_json
from conftest import ROOT, refusal, succeed
from scanning import TOKEN, make_certificate
from service_process import ServiceProcess


@pytest.mark.parametrize(
    "saved",
    [
        "keep-free = 999999.5\nprecision = fp32\ntrust = keys\n",
        "# Saved on an old Mac\rkeep-free = 999999.5\rprecision = fp32\r",
        "\ufeff[Lab 2]\r\n\r\n  Keep_Free=999999,5   # the archive\r\n"
        "--PRECISION = 'FP32'\r\ntrust=keys\r\ntrust = \"keys\"",
    ],
)
def test_a_file_as_people_save_it(tmp_path, saved):
    (tmp_path / "keys").mkdir()
    (tmp_path / "conf").write_bytes(saved.encode())
    with ServiceProcess(tmp_path / "data", "--config", tmp_path / "conf") as service:
        status = get_json(service, "api/status")
        assert (status["health"], status["models"]["stain"]["precision"]) == ("fault", "fp32")
    with ServiceProcess(tmp_path / "data", "--config", tmp_path / "conf", "--keep-free", 0) as service:
        assert get_json(service, "api/status")["health"] != "fault"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"\nconsole_prot = 1", "line 2: there is no setting 'console-prot'; the nearest is 'console-port'"),
        (b"port = 70000", "line 1: --port: '70000' is not a number from 0 to 65535"),
        (b"port = 1\nPort = 2", "line 2: 'port' is set twice"),
        (b"port 7420", "write key = value"),
        (b"watch =", "has no value"),
        (b"watch = absent", "does not exist"),
        (b"end-after = 21,600", "may mark decimals or thousands"),
        (b"tls-cert = cert.pem", "go together"),
        (b"address = 0.0.0.0", "--token-file"),
        ("port = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_mistakes_are_named(tmp_path, saved, cause):
    (tmp_path / "conf").write_bytes(saved)
    assert cause in refusal("serve", "--data", tmp_path / "data", "--config", tmp_path / "conf", timeout=60)


def test_the_shipped_file_works_with_its_examples_and_status_needs_no_more(tmp_path):
    (tmp_path / "trusted-keys").mkdir()
    (tmp_path / "token").write_text(TOKEN)
    for made, name in zip(make_certificate(tmp_path, "service"), ("cert.pem", "key.pem")):
        made.rename(tmp_path / name)
    settings = re.sub(r"(?m)^#(?!watch|profile|address)(?=\w)", "", (ROOT / "packaging/scanstain.conf").read_text())
    (tmp_path / "conf").write_text(settings)
    with ServiceProcess(tmp_path / "data", "--config", tmp_path / "conf") as service:
        settings = settings.replace("7420", str(service.port)) + "address = 127.0.0.1\n"  # not the certificate's name
        (tmp_path / "conf").write_text(settings)
        assert json.loads(succeed("status", "--json", "--config", tmp_path / "conf"))["models"]["slot"] == "A"
        make_certificate(tmp_path, "cert")
        assert "verify failed" in refusal("status", "--config", tmp_path / "conf")
