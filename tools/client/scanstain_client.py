"""Sends a scanner's frames to `scanstain serve`, and reads the results. See docs/protocol.md.

It needs numpy, protobuf, and the module that `protoc --python_out=. scanstain.proto` writes.

    scan = Scan(Service("localhost"), slide_id="case-12", pixel_size_um=0.325, bit_depth=16, plan=fields)
    for field in fields:
        scan.send(field, camera.snap_at(field.x_um, field.y_um))
    scan.end()
    print(scan.wait().counts)
"""

import socket
import ssl
import struct
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import scanstain_pb2 as wire
from numpy.typing import NDArray

PROTOCOL_VERSION = 1
Result = TypeVar("Result")


@dataclass(frozen=True)
class Service:
    host: str
    port: int = 7420
    tls_ca: str | None = None  # the path of the certificate to trust; needed off loopback, as the token is
    token: str = ""
    patience_s: float = 60  # for how long a lost or busy service is tried again


class Refused(Exception):
    def __init__(self, refusal: wire.Refusal) -> None:
        super().__init__(refusal.message)
        self.reason = refusal.reason


class Link:
    """One connection, which has been welcomed."""

    def __init__(self, service: Service) -> None:
        self.socket = socket.create_connection((service.host, service.port), timeout=90)
        try:
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if service.tls_ca:
                context = ssl.create_default_context(cafile=service.tls_ca)
                self.socket = context.wrap_socket(self.socket, server_hostname=service.host)
            elif self.socket.getpeername()[0] != "::1" and not self.socket.getpeername()[0].startswith("127."):
                raise ValueError(f"{service.host} is another machine, which needs TLS; give tls_ca")
            self.ask(wire.Request(hello=wire.Hello(version=PROTOCOL_VERSION, token=service.token)))
        except BaseException:
            self.close()
            raise

    def ask(self, request: wire.Request) -> wire.Reply:
        body = request.SerializeToString()
        self.socket.sendall(struct.pack(">I", len(body)) + body)
        return self.listen()

    def listen(self) -> wire.Reply:
        (length,) = struct.unpack(">I", self._read(4))
        reply = wire.Reply.FromString(self._read(length))
        if reply.HasField("refusal"):
            raise Refused(reply.refusal)
        return reply

    def close(self) -> None:
        self.socket.close()

    def _read(self, count: int) -> bytes:
        data = bytearray()
        while len(data) < count:
            if not (more := self.socket.recv(min(count - len(data), 1 << 20))):
                raise ConnectionError("the service closed the link")
            data += more
        return bytes(data)


def subscribe(service: Service, slide_id: str = "", areas: bool = True) -> Iterator[wire.Status | wire.Area]:
    """Subscribes at once. The iterator ends after that slide's last status, or never if no slide is named."""
    link = Link(service)
    link.ask(wire.Request(subscribe=wire.Subscribe(slide_id=slide_id, areas=areas)))

    def events() -> Iterator[wire.Status | wire.Area]:
        with closing(link):
            while True:
                reply = link.listen()
                if reply.HasField("area"):
                    yield reply.area
                elif reply.HasField("status"):
                    yield reply.status
                    if slide_id and reply.status.state in (wire.Status.DONE, wire.Status.ABORTED):
                        return

    return events()


class Scan:
    """One slide. `settings` are the fields of Begin. It reconnects and resumes by itself."""

    def __init__(self, service: Service, **settings: Any) -> None:
        self.service = service
        self.begin = wire.Begin(**{"scan_key": uuid.uuid4().hex, **settings})
        self.link: Link | None = None
        self.begun = wire.Begun()
        self._connected()

    def send(self, field: wire.Field, pixels: NDArray[Any], prescan: bool = False) -> None:
        """Returns once the frame is on the service's disk."""
        if pixels.shape != (field.height, field.width):
            raise ValueError(f"the field is {field.width} x {field.height}, but the array's shape is {pixels.shape}")
        data = pixels.astype("<u2" if self.begin.bit_depth > 8 else "u1", casting="safe", copy=False).tobytes()
        self._ask(wire.Request(frame=wire.Frame(field=field, prescan=prescan, pixels=data)))

    def end(self, frame_count: int = 0) -> wire.Status:
        status = self._ask(wire.Request(end=wire.End(frame_count=frame_count))).status
        self.close()
        return status

    def abort(self) -> wire.Status:
        status = self._ask(wire.Request(abort=wire.Abort())).status
        self.close()
        return status

    def wait(self) -> wire.Status:
        """Until the slide is done, has failed or is aborted."""
        under_way = (wire.Status.RECEIVING, wire.Status.FINISHING)

        def follow() -> wire.Status:
            events = subscribe(self.service, self.begin.slide_id, areas=False)
            return next(event for event in events if isinstance(event, wire.Status) and event.state not in under_way)

        return self._persist(follow)

    def close(self) -> None:
        """Drops the link. The slide stays open, and the next call resumes it."""
        if self.link:
            self.link.close()
        self.link = None

    def _connected(self) -> Link:
        if not self.link:
            link = Link(self.service)
            try:
                self.begun = link.ask(wire.Request(begin=self.begin)).begun
            except BaseException:
                link.close()
                raise
            self.link = link
        return self.link

    def _ask(self, request: wire.Request) -> wire.Reply:
        return self._persist(lambda: self._connected().ask(request))

    def _persist(self, attempt: Callable[[], Result]) -> Result:
        deadline = None
        while True:
            try:
                return attempt()
            except (OSError, Refused) as error:
                deadline = deadline or time.monotonic() + self.service.patience_s
                is_final = isinstance(error, Refused) and error.reason not in (wire.Refusal.DISK, wire.Refusal.BUSY)
                if is_final or time.monotonic() > deadline:
                    raise
                self.close()
                time.sleep(0.2)


class PycroManagerHook:
    """Sends each image once pycro-manager has saved it, on a thread that does not slow the acquisition.

    with PycroManagerHook(Service("localhost"), "case-12", events, channel="DAPI") as hook:
        with Acquisition(directory, name, image_saved_fn=hook) as acquisition:
            acquisition.acquire(events)
    print(hook.scan.wait().counts)
    """

    def __init__(
        self, service: Service, slide_id: str, events: Sequence[Mapping[str, Any]], channel: str | None = None
    ) -> None:
        self.service, self.slide_id, self.channel = service, slide_id, channel
        self.events = [event for event in events if event["axes"].get("channel") == channel]
        places = {(event.get("x"), event.get("y")) for event in self.events}
        if not places or len(places) < len(self.events) or any(None in place for place in places):
            raise ValueError(f"the channel {channel!r} needs one event at each position, with x and y")
        self.indices = {frozenset(event["axes"].items()): index for index, event in enumerate(self.events)}
        self.scan: Scan | None = None
        self.error: Exception | None = None

    def __call__(self, axes: Mapping[str, Any], dataset: Any) -> None:
        index = self.indices.get(frozenset(axes.items()))
        if index is None or self.error:
            return
        try:
            pixels = dataset.read_image(**axes)
            self.scan = self.scan or self._begin(pixels, dataset.read_metadata(**axes))
            self.scan.send(self.scan.begin.plan[index], pixels)
        except Exception as error:  # raised here, it would end pycro-manager's thread unseen
            self.error = error

    def _begin(self, pixels: NDArray[Any], metadata: Mapping[str, Any]) -> Scan:
        height, width = pixels.shape
        plan = [
            wire.Field(index=index, x_um=event["x"], y_um=event["y"], width=width, height=height)
            for index, event in enumerate(self.events)
        ]
        return Scan(
            self.service,
            slide_id=self.slide_id,
            pixel_size_um=metadata["PixelSize_um"],
            bit_depth=8 if pixels.dtype == np.uint8 else 16,
            channel_name=self.channel or "",
            plan=plan,
        )

    def __enter__(self) -> "PycroManagerHook":
        return self

    def __exit__(self, *_: object) -> None:
        if self.error:
            raise self.error
        if self.scan:
            self.scan.end()
