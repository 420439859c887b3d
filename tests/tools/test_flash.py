"""Signing, flashing, the two slots, and crashes in between."""

import itertools
import json
import shutil
import subprocess
from pathlib import Path

import pytest
import scanstain_pb2 as wire
from browsing import fake_system, warnings
from conftest import PROGRAM, ROOT, Result, refusal, run, succeed
from models import changed_model, checksum_of, with_setting
from scanning import address, begin, cells, cut, finish, summary
from scanstain_client import Link, Refused
from service_process import ServiceProcess

STAIN, NUCLEI = ROOT / "model/starter/stain.model", ROOT / "model/starter/nuclei.model"


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    path = tmp_path_factory.mktemp("keys") / "lab.key"
    succeed("model", "keygen", "-o", path)
    return path


@pytest.fixture
def device(tmp_path, key):
    with ServiceProcess(
        tmp_path / "data", "--trust", key.parent, "--system-root", fake_system(tmp_path / "root")
    ) as service:
        yield service


@pytest.fixture
def eager(tmp_path):
    """A model that calls more cells than the starter."""
    return changed_model(STAIN, tmp_path / "eager.model", with_setting(name="eager", cd3_threshold=0.01))


def to(service):
    return "--to", f"localhost:{service.port}"


def flash(service, *arguments):
    return json.loads(succeed("flash", *arguments, *to(service), "--json"))


def active(service):
    models = json.loads(succeed("status", "--json", *to(service)))["models"]
    return models["stain"]["name"], models["nuclei"]["name"]


def log_of(service):
    return [json.loads(line) for line in succeed("flash", "--log", "--json", *to(service)).splitlines()]


def made_by(folder):
    return summary(folder)["provenance"]["stain_model"]["name"]


def stored_models(service):
    return {path.stem for path in (service.data / "models").iterdir() if path.suffix in (".model", ".partial")}


def test_keys_and_signatures_are_standard(tmp_path, key, eager):
    assert key.stat().st_mode & 0o077 == 0
    assert "never replaced" in refusal("model", "keygen", "-o", key)
    assert "not an Ed25519 private key" in refusal("model", "sign", eager, "--key", f"{key}.pub")
    succeed("model", "sign", eager, "--key", key)
    signature = json.loads(Path(f"{eager}.sig").read_text())
    (tmp_path / "message").write_text(f"scanstain-signature 1 {checksum_of(eager.read_bytes())} {eager.stat().st_size}")
    (tmp_path / "raw").write_bytes(bytes.fromhex(signature["ed25519"]))
    command = ["openssl", "pkeyutl", "-verify", "-pubin", "-inkey", f"{key}.pub", "-rawin"]
    assert subprocess.run([*command, "-in", tmp_path / "message", "-sigfile", tmp_path / "raw"]).returncode == 0


def test_flash_and_rollback(tmp_path, device, key, eager, slide, stained):
    assert "nothing to go back to" in refusal("flash", "--rollback", *to(device))
    shown = succeed("flash", eager, "--key", key, *to(device))
    assert all(
        words in shown for words in ("lab.key.pub", "known-answer", "of memory", "mm² of tissue a second", "Slot B")
    )
    folder = device.replay(slide, "after")
    assert cells(folder) == cells(Result(slide, tmp_path / "file", "--model", eager).folder) != cells(stained.folder)
    assert made_by(folder) == "eager" and "eager" in (folder / "report.html").read_text()

    assert flash(device, eager, "--key", key)["outcome"] == "unchanged"
    device.restart()
    assert active(device) == ("eager", "starter-nuclei")
    assert flash(device, "--rollback")["slot"] == "A"
    assert cells(device.replay(slide, "back")) == cells(stained.folder)

    nuclei = changed_model(NUCLEI, tmp_path / "nuclei.model", with_setting(name="own nuclei"))
    succeed("model", "sign", nuclei, "--key", key)
    flash(device, nuclei)
    assert active(device) == ("starter-stain", "own nuclei") and len(stored_models(device)) == 3
    assert [(entry["action"], entry["outcome"]) for entry in log_of(device)] == [
        ("configuration", "switched"),
        ("rollback", "refused"),
        ("flash", "switched"),
        ("flash", "unchanged"),
        ("rollback", "switched"),
        ("flash", "switched"),
    ]
    assert "flash from 127.0.0.1" in succeed("flash", "--log", *to(device))


def test_a_slide_keeps_its_model_through_flashes_and_a_crash(tmp_path, device, key, eager, nuclear):
    frames = cut(nuclear)
    flash(device, eager, "--key", key)
    finish(begin(device, "undisturbed", frames), frames)
    scan = begin(device, "disturbed", frames)
    for frame in frames[:4]:
        scan.send(*frame)
    for name in ("second", "third"):  # so that neither slot has it
        flash(device, changed_model(STAIN, tmp_path / name, with_setting(name=name)), "--key", key)
    assert finish(begin(device, "next", frames), frames).stain_model.name == "third"
    device.restart()
    assert finish(scan, frames[4:]).stain_model.name == made_by(device.results("disturbed")) == "eager"
    assert cells(device.results("disturbed")) == cells(device.results("undisturbed"))
    device.restart()
    assert checksum_of(eager.read_bytes()) not in stored_models(device)


def test_unfit_models_are_refused_with_the_reason(tmp_path, device, key, eager):
    def refused(model, *options):
        return refusal("flash", model, *options, *to(device))

    assert "not signed" in refused(eager)
    assert "glomerulus model" in refused(ROOT / "model/starter/glomeruli.model", "--key", key)
    succeed("model", "keygen", "-o", tmp_path / "stranger")
    assert "no key that the device trusts" in refused(eager, "--key", tmp_path / "stranger")

    succeed("model", "sign", eager, "--key", key)
    sound, signature = eager.read_bytes(), Path(f"{eager}.sig")
    resealed = changed_model(eager, tmp_path / "resealed", with_setting(name="EAGER")).read_bytes()
    for altered in (sound[:-1] + bytes([sound[-1] ^ 1]), sound[:-4], resealed):
        eager.write_bytes(altered)
        assert "altered" in refused(eager)
    signature.write_text(signature.read_text().replace(checksum_of(sound), checksum_of(resealed)))
    assert "signature was altered" in refused(eager)
    signature.write_text("{}")
    assert "signature file is damaged" in refused(eager)

    def spoil_answer(header, data):
        first, end = header["known_answer"]["data_offsets"]
        data[first:end] = data[first + 4 : end] + data[first : first + 4]

    assert "known-answer" in refused(changed_model(STAIN, tmp_path / "wrong", spoil_answer), "--key", key)

    future = changed_model(STAIN, tmp_path / "future", lambda header, _: header["__metadata__"].update(version="2"))
    facts = {"format": "scanstain-signature", "version": 1, "sha256": checksum_of(future.read_bytes())}
    facts["size_bytes"] = future.stat().st_size
    (tmp_path / "message").write_text(" ".join(map(str, facts.values())))
    command = ["openssl", "pkeyutl", "-sign", "-inkey", key, "-rawin", "-in", tmp_path / "message"]
    Path(f"{future}.sig").write_text(json.dumps(facts | {"ed25519": subprocess.check_output(command).hex()}))
    assert "format version 2" in refused(future)

    fake_system(tmp_path / "root", memory_mb=450)
    assert "does not fit in memory" in refused(tmp_path / "resealed", "--key", key)
    assert active(device) == ("starter-stain", "starter-nuclei") and len(stored_models(device)) == 2
    assert [entry["outcome"] for entry in log_of(device)[1:]] == 11 * ["refused"]


def test_the_protocol_keeps_its_limits(service, device, key, eager):
    assert "trusts no key" in refusal("flash", eager, "--key", key, *to(service))
    succeed("model", "sign", eager, "--key", key)
    signature, size = Path(f"{eager}.sig").read_bytes(), eager.stat().st_size
    link = Link(address(device))
    for request, cause in (
        (wire.Request(model_part=wire.ModelPart(data=b"x")), "no flash has begun"),
        (wire.Request(flash=wire.Flash(size_bytes=1 << 40, signature=signature)), "limit of 2 GiB"),
    ):
        with pytest.raises(Refused, match=cause):
            link.ask(request)
    link.ask(wire.Request(flash=wire.Flash(size_bytes=size, signature=signature)))
    with pytest.raises(Refused, match="longer than the model"):
        link.ask(wire.Request(model_part=wire.ModelPart(data=bytes(size + 1))))
    for _ in range(40):
        with pytest.raises(Refused, match="not signed"):
            link.ask(wire.Request(flash=wire.Flash(size_bytes=1)))
    assert log_of(device)[-1]["number"] == 1 + 30
    link.close()


@pytest.mark.parametrize("rolls_back", [False, True])
def test_a_kill_at_any_step_leaves_a_working_model(tmp_path, device, key, eager, small_slide, rolls_back):
    for name in ("oldest", "old"):
        flash(device, changed_model(STAIN, tmp_path / name, with_setting(name=name)), "--key", key)
    change, new = (["--rollback"], "oldest") if rolls_back else ([eager, "--key", key], "eager")
    killer = {"LD_PRELOAD": str(Path(PROGRAM).parent / "tests/libkill_at_step.so"), "KILL_PLAN": str(tmp_path / "plan")}
    killer["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    outcomes = []
    for step in itertools.count(1):
        data = shutil.copytree(device.data, tmp_path / f"data-{step}")
        with ServiceProcess(data, "--trust", key.parent, environment=killer) as victim:
            (tmp_path / "plan").write_text(str(step))
            result = run("flash", *change, *to(victim))
            (tmp_path / "plan").unlink()
            if result.returncode == 0:
                break
            assert "link was lost" in result.stderr
            victim.restart()
            outcomes.append(made_by(victim.replay(small_slide, "slide")))
            assert "model-fallback" not in warnings(victim)
            switches = [entry["models"]["stain"]["name"] for entry in log_of(victim)]
            assert switches == ["starter-stain", "oldest", "old"] + [new] * (outcomes[-1] == new)
            assert len(stored_models(victim)) == 4
            assert flash(victim, "--rollback")["models"]["stain"]["name"] == (
                "old" if outcomes[-1] == new else "oldest"
            )
    print(outcomes)
    assert [name for name, _ in itertools.groupby(outcomes)] == ["old", new] and len(outcomes) >= (
        6 if rolls_back else 13
    )


def test_damage_on_the_disk_falls_back_with_a_warning(device, key, eager, nuclear):
    flash(device, eager, "--key", key)
    frames = cut(nuclear)
    scan = begin(device, "slide", frames)
    (device.data / f"models/{checksum_of(eager.read_bytes())}.model").write_bytes(b"damaged")
    device.restart()
    assert "slot B cannot be used" in warnings(device)["model-fallback"]["problem"]
    status = finish(scan, frames)
    assert status.stain_model.name == "starter-stain" and any("other models" in notice for notice in status.notices)
    flash(device, eager, "--key", key)
    assert active(device)[0] == "eager" and "model-fallback" not in warnings(device)

    table = device.data / "models/slots.json"
    table.write_text("{")
    device.restart()
    assert active(device)[0] == "starter-stain" and "damaged" in warnings(device)["model-fallback"]["problem"]
    shutil.copytree(device.data, device.data.with_name("future"))
    (device.data.with_name("future") / "models/slots.json").write_text('{"format_version": 2}')
    assert "upgrade scanstain" in refusal("serve", "--data", device.data.with_name("future"), "--port", 0, timeout=60)


def test_the_later_of_a_flash_and_a_new_model_option_wins(tmp_path, device, key, eager):
    first, second = (changed_model(STAIN, tmp_path / name, with_setting(name=name)) for name in ("first", "second"))
    plain = device.options

    def after_restart(*options):
        device.options = [*plain, *map(str, options)]
        device.restart()
        return active(device)[0]

    assert [after_restart("--model", first), after_restart()] == ["first", "starter-stain"]
    after_restart("--model", first)
    flash(device, eager, "--key", key)
    assert [after_restart("--model", first), after_restart(), after_restart("--model", second)] == [
        "eager",
        "eager",
        "second",
    ]


def test_slots_and_signatures_of_format_1_open(tmp_path):
    kept = ROOT / "tests/reference"
    models = shutil.copytree(kept / "slots-1", tmp_path / "data/models")
    for model in (kept / "format-1.model", NUCLEI):
        shutil.copy(model, models / f"{checksum_of(model.read_bytes())}.model")
    with ServiceProcess(tmp_path / "data", "--trust", kept / "format-1.pub") as service:
        assert log_of(service)[1]["signer"] == "format-1.pub"
        assert flash(service, kept / "format-1.model")["outcome"] == "unchanged"
