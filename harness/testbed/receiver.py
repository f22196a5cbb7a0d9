"""From a feed of bytes to records and frames, with each loss counted and silence explained."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

import csi
from harness.console import printable
from harness.sources.live_spec import CaptureSpec
from harness.testbed import addresses, agent
from harness.testbed.feeds import DroppedError, Feed, TcpFeed, UdpFeed, bodies
from harness.testbed.host import HostFeed

EMULATED_MARK = agent.as_record(b"\xeecsi-harness emulate")
"""A record of a code that readers skip. It says that no card made the frames around it."""

SILENCE_S = 3.0
_RATE_WINDOW_S = 3.0
_TELL_EVERY_S = 10.0
_SENDER_AT = 11  # the code, frame control, duration and the receiver's address come first
_log = logging.getLogger("harness")


@dataclass(frozen=True)
class Losses:
    """What did not arrive whole.

    Attributes:
        frames: gaps in the driver's counter, whatever the cause. Loss on the air is not seen.
        overflows: times that the capture host's queue was full.
        dropped_links: connections that ended after they had carried data.
        damaged_bytes: bytes that belonged to no whole record.
        bad_records: CSI records that name impossible ports.
    """

    frames: int = 0
    overflows: int = 0
    dropped_links: int = 0
    damaged_bytes: int = 0
    bad_records: int = 0

    def __add__(self, other: Self) -> Self:
        return replace(self, **{key: n + vars(other)[key] for key, n in vars(self).items()})

    def __sub__(self, other: Self) -> Self:
        return replace(self, **{key: n - vars(other)[key] for key, n in vars(self).items()})

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __str__(self) -> str:
        """The losses in words.

        >>> print(Losses(), "|", Losses(frames=7, overflows=1))
        no loss | 7 frames lost, 1 queue overflow
        """
        nouns = (
            "frame{} lost",
            "queue overflow{}",
            "dropped link{}",
            "damaged byte{}",
            "bad record{}",
        )
        counts = zip(asdict(self).values(), nouns, strict=True)
        return (
            ", ".join(f"{n:,} {noun.format('s' * (n > 1))}" for n, noun in counts if n) or "no loss"
        )


def missing_frames(header: np.ndarray) -> int:
    """How many records the driver's counter shows to be missing between these.

    A counter that stands still, steps back or starts again shows none. A gap of over half its
    range is believed only if the card's clock left time for it.
    """
    gap = np.diff(header["count"]).astype(np.int64) - 1
    step_us = np.diff(header["timestamp_us"]).view(np.int32)
    had_time = np.where(gap < 1 << 15, step_us > -10_000_000, (step_us > 10 * gap) & (gap < 65_000))
    restarted = (header["count"][1:] <= 1) & (gap > 1000)
    return int(gap[(gap > 0) & had_time & ~restarted].sum())


class Batch(NamedTuple):
    """Whole records to keep, and the frames among them. Either may be empty."""

    records: bytes
    frames: csi.Frames


def open_feed(spec: CaptureSpec, whole_frames: bool = False) -> Feed:
    """Listen, or start the agent."""
    if spec.listen:
        return {"tcp": TcpFeed, "udp": UdpFeed}[addresses.endpoint(spec.listen)[0]](spec.listen)
    feed = HostFeed(spec, whole_frames)
    try:
        feed.start()
    except BaseException:
        feed.close()
        raise
    return feed


class Receiver:
    """CSI from a capture host. Iterate over it for chunks of frames, inside a `with` block.

    With `once`, the stream ends when its first sender disconnects.

    Attributes:
        losses: all that has been lost so far.
        frames: how many frames were kept.
        other_senders: how many the sender filter left out.
        time_s: the latest frame's time. It runs on across a reconnection, by this machine's clock.
        silence: why nothing is arriving; empty while frames are.
        origin: "real", or "emulated" once the stream has said so.
    """

    def __init__(self, spec: CaptureSpec, whole_frames: bool = False, once: bool = False) -> None:
        self.spec, self.whole_frames, self.once = spec, whole_frames, once
        self.has_ended = False
        self.setup = spec.link.setup() if spec.link else None
        self.losses = self._told = Losses()
        self._told_at = -_TELL_EVERY_S
        self.frames = self.other_senders = self.frame_records = 0
        self.time_s = 0.0
        self.silence, self.origin = "", "real"
        self._sender = addresses.mac_bytes(spec.sender) if spec.sender else None
        self._sender_is_wanted = self._has_carried = False
        self._decoder = csi.Decoder(self.setup)
        self._offset_s: float | None = None
        self._last_header = np.zeros(0, csi.HEADER)
        self._gaps_due = 0
        self._heard_at = 0.0
        self._silent_s = 0.0
        self._bytes_at: float | None = None
        self._arrivals = deque([(time.monotonic(), 0)])

    def __enter__(self) -> Self:
        csi.Decoder().feed(b"")  # Load the compiled code now, while nothing is queueing.
        self.feed = open_feed(self.spec, self.whole_frames)
        self._opened_at = time.monotonic()
        return self

    def __exit__(self, *_: object) -> None:
        self.feed.close()

    def __iter__(self) -> Iterator[csi.Frames]:
        while not self.has_ended:
            if len(frames := self.poll().frames):
                yield frames

    def poll(self) -> Batch:
        """What arrives within a tenth of a second.

        Raises:
            InputError: no frame at all has come in `wait_s`; the message gives the likely cause.
        """
        started_at, batch = time.monotonic(), self.receive()
        if self.losses != self._told and started_at - self._told_at > _TELL_EVERY_S:
            self._told, self._told_at = self.losses, started_at
            _log.warning("so far: %s", self.losses)
        if len(batch.frames):
            self._silent_s, self.silence = 0, ""
            return batch
        self._silent_s += time.monotonic() - started_at  # A slow reader's pauses are not silence.
        if not self.frames and self._silent_s > self.spec.wait_s:
            raise csi.InputError(f"no CSI in {self.spec.wait_s:g} s: {self.why_silent()}")
        if not self.silence and self._silent_s > SILENCE_S:
            self.silence = self.why_silent()
            _log.warning("no CSI for %g s: %s", SILENCE_S, printable(self.silence))
        return batch

    def receive(self) -> Batch:
        """`poll`, without its watch for silence."""
        dropped = None
        try:
            data = self.feed.read()
        except DroppedError as error:
            data, dropped = b"", error
        if data:
            self._has_carried, self._bytes_at = True, time.monotonic()
        batch = self._decode(data)
        if dropped:
            self._start_again(str(dropped))
        now = time.monotonic()
        self._arrivals.append((now, self.frames))
        while self._arrivals[0][0] < now - _RATE_WINDOW_S:
            self._arrivals.popleft()
        return batch

    def _decode(self, data: bytes) -> Batch:
        before, tally = replace(self._decoder.tally), self._decoder.tally
        frames = self._decoder.feed(data, final=not (data and self.feed.splits_records))
        records, header = self._decoder.whole, frames.header
        assert header is not None
        header = np.concatenate([self._last_header, header])
        self._last_header, bad = header[-1:], tally.bad_ports - before.bad_ports
        self.frame_records += tally.frame_records - before.frame_records
        # A bad record leaves a gap in the counter too, perhaps in a later batch.
        missing = missing_frames(header) - bad - self._gaps_due
        self._gaps_due = max(-missing, 0)
        self.losses += Losses(
            frames=max(missing, 0),
            overflows=self.feed.overflows - self.losses.overflows,
            damaged_bytes=tally.damaged_bytes - before.damaged_bytes,
            bad_records=bad,
        )
        if self._sender or tally.frame_records or tally.other_records > before.other_records:
            records = b"".join(self._kept(records))
        if self._sender:
            senders = np.zeros(len(frames)) if frames.sender is None else frames.sender
            wanted = senders == int.from_bytes(self._sender)
            self.other_senders += len(frames) - int(wanted.sum())
            frames = frames[wanted]
        if len(frames):
            if self._offset_s is None:
                gap_s = time.monotonic() - self._heard_at if self.frames else 0
                self._offset_s = self.time_s + gap_s - frames.time_s[0]
            frames = replace(frames, time_s=frames.time_s + self._offset_s)
            self.frames, self.time_s = self.frames + len(frames), float(frames.time_s[-1])
            self._heard_at = time.monotonic()
        return Batch(records, frames)

    def _kept(self, records: bytes) -> Iterator[bytes]:
        """The records cut to size. A CSI record's sender is in the frame record just before it."""
        for body in bodies(records):
            if body == EMULATED_MARK[2:]:
                self.origin = "emulated"
                continue
            if self._sender:
                follows_sender = self._sender_is_wanted and body[0] == agent.CSI_CODE
                self._sender_is_wanted = body[0] == agent.FRAME_CODE and body.startswith(
                    self._sender, _SENDER_AT
                )
                if not (follows_sender or self._sender_is_wanted):
                    continue
            yield agent.as_record(body, self.whole_frames)

    def _start_again(self, reason: str) -> None:
        """Give up the record that the lost connection cut, so that it is joined to no other."""
        if self._has_carried:
            self.has_ended, cut_bytes = self.once, self._decoder.tally.leftover_bytes
            self.losses += Losses(dropped_links=int(not self.once), damaged_bytes=cut_bytes)
            if not self.once:
                _log.warning("%s; waiting to reconnect", printable(reason))
        self._decoder, self._offset_s = csi.Decoder(self.setup), None
        self._sender_is_wanted = self._has_carried = False

    def why_silent(self) -> str:
        """The likely reason that no frames are arriving."""
        if self._bytes_at is None or (self.frames and self._bytes_at - self._heard_at < 1):
            return self.feed.why_silent()
        if self.other_senders and not self.frame_records:
            return "CSI arrives, but names no sender to filter by: load with connector_log=0x5"
        if self.other_senders:
            return f"CSI arrives, but none is from {self.spec.sender}: check the sender's address"
        if self.frame_records and not self.losses.damaged_bytes:
            return (
                "frames arrive without CSI: the usual causes are stock firmware, connector_log "
                "without bit 0x1, and frames that are not 802.11n (`harness doctor` finds which)"
            )
        return (
            "data arrives, but holds no CSI records: TCP needs .dat bytes, and UDP no size prefix"
        )

    @property
    def rate_hz(self) -> float:
        """Frames a second, over the last few seconds of this machine's clock."""
        (start, earlier), (end, later) = self._arrivals[0], self._arrivals[-1]
        return (later - earlier) / (end - start) if end - start > 0.2 else 0.0

    def summary(self) -> str:
        """The whole stream so far, in a line."""
        parts = [f"{self.frames:,} frames"]
        if self.time_s > 0:
            parts[0] += f" in {self.time_s:.1f} s ({(self.frames - 1) / self.time_s:,.1f}/s)"
        others = f"{self.other_senders:,} from other senders left out" if self.other_senders else ""
        return "; ".join(filter(None, [*parts, str(self.losses), others, self.traffic()]))

    def traffic(self) -> str:
        """What came of the traffic that the agent was asked to make, in words."""
        if not (self.frames and (options := self.spec.traffic_options())):
            return ""
        made, elapsed_s = self.feed.traffic_made(), time.monotonic() - self._opened_at
        if "url" in options:
            return f"download of {made.get('downloaded_bytes', 0) / elapsed_s / 1e6:.2f} MB/s"
        asked_hz = 1 / options["interval_s"]
        return f"{made.get('replies', 0) / elapsed_s:.1f} ping replies/s of {asked_hz:g} asked for"


def receive(**keys: Any) -> Receiver:
    """A receiver for the keys of a live source, such as `ssh`, `traffic` and `peer`.

    >>> print(receive(listen=8090).losses)  # Nothing is opened before `with`.
    no loss
    """
    return Receiver(CaptureSpec(**keys))
