"""Standing in for a capture host, and for the person in front of it."""

import contextlib
import itertools
import json
import logging
import select
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import csi
from harness.folder.sidecar import Sidecar
from harness.testbed import addresses, agent
from harness.testbed.feeds import bodies
from harness.testbed.playback import Splicer, paced
from harness.testbed.receiver import EMULATED_MARK

_RETRY_S = 0.1
_STILL_S = 0.25  # every simulated trial opens with at least this much stillness
_CUE_EVERY_S = 0.02
_CUE_BYTES = 1 << 24
_log = logging.getLogger("harness")


class Sink(ABC):
    """Where records are played to."""

    _socket: socket.socket

    @abstractmethod
    def send(self, records: bytes) -> None: ...

    def close(self) -> None:
        self._socket.close()


class NetlinkSink(Sink):
    """The kernel's connector, spoken to as the driver does."""

    def __init__(self, group: int = agent.USUAL_GROUP) -> None:
        self._socket, self._group = agent.connector(), group
        # A datagram for a group must also name one port. Its own keeps the kernel out of it.
        self._to = self._socket.getsockname()[0], 1 << (group - 1)

    def send(self, records: bytes) -> None:
        for body in bodies(records):
            size = agent.DATAGRAM.size + len(body)
            connector = self._group, 1, 0, 0, len(body), 0
            head = agent.DATAGRAM.pack(size, agent.NLMSG_DONE, 0, 0, 0, *connector)
            try:
                self._socket.sendto(head + body + bytes(-size % 4), self._to)
            except PermissionError:
                raise csi.InputError("only root can send to the netlink connector") from None
            self._socket.recv(1)


class UdpSink(Sink):
    """One datagram for each record, as csiread's examples send them."""

    def __init__(self, host: str, port: int) -> None:
        family, self._to = _resolved(host, port)
        self._socket = socket.socket(family, socket.SOCK_DGRAM)

    def send(self, records: bytes) -> None:
        for body in bodies(records):
            self._socket.sendto(body, self._to)


class TcpSink(Sink):
    """The stream of `log_to_server`, except that it waits for a listener and reconnects."""

    def __init__(self, host: str, port: int) -> None:
        self._family, self._to = _resolved(host, port)
        self._socket = socket.socket(self._family)
        self._is_connected = False

    def send(self, records: bytes) -> None:
        for attempt in itertools.count():
            with contextlib.suppress(OSError):
                return self.deliver(records)
            if attempt == 1:
                _log.warning("waiting for a listener at %s:%d", *self._to[:2])
            time.sleep(_RETRY_S)

    def deliver(self, records: bytes) -> None:
        """One try, which connects first if need be."""
        was_connected, self._is_connected = self._is_connected, False
        if not was_connected:
            self._socket.close()
            self._socket = socket.socket(self._family)
            self._socket.connect(self._to)
        self._socket.sendall(records)
        self._is_connected = True


def _resolved(host: str, port: int) -> tuple[socket.AddressFamily, tuple]:
    try:
        family, *_, place = socket.getaddrinfo(host, port)[0]
    except OSError as error:
        raise csi.InputError(f"{host}: {error.strerror}") from None
    return family, place


def open_sink(to: str, group: int = agent.USUAL_GROUP) -> Sink:
    """The sink for `netlink`, or for an address as `addresses.endpoint` takes it."""
    if to == "netlink":
        return NetlinkSink(group)
    try:
        protocol, host, port = addresses.endpoint(to)
    except ValueError as error:
        raise csi.InputError(f"--to: {error}, or netlink") from None
    return (TcpSink if protocol == "tcp" else UdpSink)(host, port)


def _records(frames: csi.Frames) -> bytes:
    """The CSI records, each behind the header of its frame if it has a known sender."""
    records = csi.encode(frames)
    if frames.sender is None:
        return records
    parts = []
    for sender, body in zip(frames.sender.tolist(), bodies(records), strict=True):
        header = bytes([agent.FRAME_CODE, 0x08]) + bytes(9) + sender.to_bytes(6) + bytes(8)
        parts += [agent.as_record(header if sender else b""), agent.as_record(body)]
    return b"".join(parts)


class Emulator:
    """Plays recordings into a sink, one after another, as a single stream.

    Args:
        speed: 1 is real time, and `inf` as fast as can be.
        rate_hz: stamp and send the frames evenly at this rate, whatever their own.
        is_real: a card made these frames. If not, the stream carries a mark that says so.
    """

    def __init__(
        self, sink: Sink, speed: float = 1, rate_hz: float | None = None, is_real: bool = False
    ) -> None:
        self.sink, self.speed, self.is_real = sink, speed, is_real
        self.frames = 0
        self._splicer = Splicer(rate_hz)

    def play(
        self, recordings: Iterable[Iterable[csi.Frames]], seconds: float = float("inf")
    ) -> None:
        """Send each recording's chunks, until they end or the card's clock reaches `seconds`."""
        for piece in paced(self._spliced(recordings), self.speed):
            self._send(piece[piece.time_s < seconds])
            if piece.time_s[-1] >= seconds:
                break

    def _spliced(self, recordings: Iterable[Iterable[csi.Frames]]) -> Iterator[csi.Frames]:
        return itertools.chain.from_iterable(map(self._splicer.joined, recordings))

    def _send(self, frames: csi.Frames) -> None:
        self.sink.send((b"" if self.is_real else EMULATED_MARK) + _records(frames))
        self.frames += len(frames)

    def perform(self, source: csi.FrameSource, cues: socket.socket) -> None:
        """Keep still, and perform each prompt that a recorder sends to `cues`, until it is closed.

        A cue is a line of JSON. The answer is a sidecar that holds the trial's annotations, and in
        its notes the trial's fields and its first and last stamps on the card's clock.
        """
        opening = next(source.stream())
        still = opening[opening.time_s <= opening.time_s[0] + _STILL_S]
        step = max(round(len(still) * _CUE_EVERY_S / _STILL_S), 2)
        pieces = itertools.cycle([still[at : at + step]] for at in range(0, len(still), step))

        def is_idle(_: object) -> bool:
            return not select.select([cues], [], [], 0)[0]

        while True:
            for piece in paced(self._spliced(itertools.takewhile(is_idle, pieces))):
                self._send(piece)
            with cues.accept()[0] as recorder, recorder.makefile("rb") as lines:
                recorder.settimeout(10)
                with contextlib.suppress(OSError):  # The recorder left; the next one may stay.
                    recorder.sendall(self._answer(source, lines.readline(_CUE_BYTES)).to_bytes())

    def _answer(self, source: csi.FrameSource, cue: bytes) -> Sidecar:
        try:
            (trial,) = source.trials([csi.Prompt(**json.loads(cue))])
            (frames,) = self._splicer.joined([trial.frames])
        except (ValueError, TypeError, LookupError) as error:
            return Sidecar(notes={"problem": str(error)})
        for piece in paced([frames], self.speed):
            self._send(piece)
        assert frames.header is not None
        ends = [frames.time_s.argmin(), frames.time_s.argmax()]
        notes = {"fields": trial.fields, "stamps_us": frames.header["timestamp_us"][ends].tolist()}
        return Sidecar(frames.setup, "emulated", notes, trial.annotations)
