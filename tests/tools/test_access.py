"""The service is closed by default, and keeps its limits. Every link here goes to a service that the test starts."""

import math
import socket
import struct

import pytest
import scanstain_pb2 as wire
from conftest import refusal
from scanning import TOKEN, address, begin, cells, cut, make_certificate, until
from scanstain_client import Link, Refused
from service_process import ServiceProcess


def first_reply(service, data):
    with socket.create_connection(("localhost", service.port)) as link:
        link.sendall(data)
        return wire.Reply.FromString(link.makefile("rb").read()[4:])


def framed(request):
    return struct.pack(">I", request.ByteSize()) + request.SerializeToString()


def test_other_addresses_need_tls_and_a_token(tmp_path):
    certificate, key = make_certificate(tmp_path, "service")
    (tmp_path / "token").write_text(TOKEN)
    (tmp_path / "short").write_text("secret")
    serve = ("serve", "--data", tmp_path / "data", "--port", 0)
    for given in ((), ("--token-file", tmp_path / "token"), ("--tls-cert", certificate, "--tls-key", key)):
        assert "--token-file" in refusal(*serve, "--address", "0.0.0.0", *given, timeout=20)
    assert "at least 16" in refusal(*serve, "--token-file", tmp_path / "short")
    assert "PEM key" in refusal(*serve, "--tls-cert", certificate, "--tls-key", make_certificate(tmp_path, "other")[1])


def test_tls_and_the_token(tmp_path, slide, stained):
    certificate, key = make_certificate(tmp_path, "service")
    (tmp_path / "token").write_text(TOKEN + "\r\n")
    (tmp_path / "wrong").write_text(TOKEN + "!")
    trust, token = ("--tls-ca", certificate), ("--token-file", tmp_path / "token")
    with ServiceProcess(tmp_path / "data", "--tls-cert", certificate, "--tls-key", key, *token) as service:
        assert cells(service.replay(slide, "slide", *trust, *token, "--drop-links", 2)) == cells(stained.folder)
        Link(address(service, tls_ca=str(certificate), token=TOKEN)).close()
        replay = service.replay_command(slide, "other")[1:]
        assert "token is missing or wrong" in refusal(*replay, *trust)
        assert "token is missing or wrong" in refusal(*replay, *trust, "--token-file", tmp_path / "wrong")
        assert "TLS" in refusal(*replay, *token)
        assert "verify failed" in refusal(*replay, *token, "--tls-ca", make_certificate(tmp_path, "other")[0])
        assert "verify failed" in refusal("replay", slide, "--to", f"127.0.0.1:{service.port}", *trust, *token)
        assert not service.results("other").exists()


@pytest.mark.parametrize(
    "slide_id", ["", ".", "..", "../up", "/tmp/x", "a/b", "a\\b", ".lock", "a\0b", "a\nb", "x" * 201]
)
def test_a_slide_id_is_one_plain_folder_name(service, slide_id):
    with pytest.raises(Refused, match="slide id"):
        begin(service, slide_id)


def test_bad_requests_are_refused_with_the_cause_and_the_link_goes_on(service, nuclear):
    for settings, cause in (
        ({"pixel_size_um": math.nan}, "pixel_size_um"),
        ({"pixel_size_um": 227}, "pixel_size_um"),
        ({"bit_depth": 32}, "bit_depth"),
        ({"stage_orientation": "upside down"}, "flip-xy"),
        ({"plan": [wire.Field(width=9, height=9)] * 2}, "twice"),
    ):
        with pytest.raises(Refused, match=cause):
            begin(service, "bad", **settings)
    scan = begin(service, "Fall 12 – ü")
    scan.send(*cut(nuclear)[0])
    for field, pixels, cause in (
        (wire.Field(index=1, width=2, height=2), b"1234", "are 8"),
        (wire.Field(index=1, width=0, height=2), b"", "a side has"),
        (wire.Field(index=1, width=1, height=1, x_um=math.inf), b"12", "micrometres"),
        (wire.Field(index=1, width=1, height=1, x_um=9e6), b"12", "past the limit"),
    ):
        with pytest.raises(Refused, match=cause):
            scan.link.ask(wire.Request(frame=wire.Frame(field=field, pixels=pixels)))
    assert scan.abort().state == wire.Status.ABORTED


def test_a_link_must_open_with_a_small_hello_of_this_version(service):
    hello = framed(wire.Request(hello=wire.Hello(version=2)))
    assert first_reply(service, hello).refusal.reason == wire.Refusal.VERSION
    assert "must be Hello" in first_reply(service, framed(wire.Request(abort=wire.Abort()))).refusal.message
    assert "past the limit" in first_reply(service, b"POST / HTTP/1.1\r\n\r\n").refusal.message


def test_oversized_messages_are_refused(service):
    link = Link(address(service))
    link.socket.sendall(struct.pack(">I", 200 << 20))
    with pytest.raises(Refused, match="past the limit"):
        link.listen()
    with pytest.raises(Refused, match="only a frame"):
        Link(address(service)).ask(wire.Request(begin=wire.Begin(notices=["x" * (5 << 20)])))


def test_links_are_limited_in_number_and_idle_time(tmp_path):
    with ServiceProcess(tmp_path / "data", "--idle-timeout", 2) as service:
        descriptors = service.descriptor_count()
        links = [Link(address(service)) for _ in range(32)]
        with pytest.raises(Refused, match="32 links"):
            Link(address(service))
        for link in links:
            with pytest.raises(ConnectionError):
                link.listen()
        until(lambda: service.descriptor_count() <= descriptors + 6)  # each listener may since have opened three
        Link(address(service)).close()
