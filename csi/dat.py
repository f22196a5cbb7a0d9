"""Reading and writing the Linux 802.11n CSI Tool's `.dat` format."""

import copy
import logging
import mmap
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from csi import header as card
from csi.errors import FormatError, InputError
from csi.frames import Frames, Setup, concatenate, no_frames

StrPath = str | os.PathLike[str]

_PARTS = 3 * 3 * card.SUBCARRIERS * 2
_LISTED_SPANS = 1000
_MARK_BYTES = 1 << 18
_MANY_RECORDS = 25_000  # More than a chunk ever has.
_log = logging.getLogger("csi")

_SIGNATURES = {
    b"\xd4\xc3\xb2\xa1": "a pcap capture (as from Nexmon)",
    b"\x0a\x0d\x0d\x0a": "a pcapng capture",
    b"PK\x03\x04": "a zip or .npz archive",
    b"\x1f\x8b": "a gzip archive",
    b"MATLAB": "a MATLAB file",
    b"\x93NUMPY": "a NumPy array",
    b"\x89HDF": "an HDF5 file",
    b"version https://git-lfs": "a Git LFS pointer (run `git lfs pull`)",
}


@dataclass
class Tally:
    """What a decoder has met so far.

    Attributes:
        bad_ports: CSI records left out because they name a fourth port, or one port twice.
        damage: the first thousand skipped (start, end) byte spans.
        leftover_bytes: the length of a cut last record, known once the input has ended.
    """

    csi_records: int = 0
    frame_records: int = 0
    other_records: int = 0
    bad_ports: int = 0
    damaged_bytes: int = 0
    damage: list[tuple[int, int]] = field(default_factory=list)
    leftover_bytes: int = 0

    def skipped(self) -> list[str]:
        """A sentence for each kind of data that was lost in mid-stream."""
        notes = []
        if self.damage:
            spans = ", ".join(f"{start}-{end - 1}" for start, end in self.damage[:5])
            more = " and more" if len(self.damage) > 5 else ""
            notes.append(f"skipped {self.damaged_bytes} damaged bytes, at {spans}{more}")
        if self.bad_ports:
            notes.append(f"skipped {self.bad_ports} CSI records that name impossible ports")
        return notes


class Decoder:
    """Turns `.dat` bytes, split anywhere, into frames. It serves files and live streams alike.

    A record is given out once the start of the next shows that it is whole, or at `final`. How
    the bytes were split never changes the result.
    """

    def __init__(self, setup: Setup | None = None) -> None:
        self.setup = setup
        self.tally = Tally()
        self._pending = b""
        self._offset = 0
        self._lost = False
        self._sender = 0
        self._last_stamp_us: int | None = None
        self._elapsed_us = 0
        self._fed: bytes | memoryview = b""
        self._cuts = [0, 0]

    @property
    def whole(self) -> bytes:
        """The whole records, of any code, that the latest `feed` consumed, just as they came."""
        spans = zip(self._cuts[::2], self._cuts[1::2], strict=True)
        return b"".join(self._fed[start:end] for start, end in spans)

    def feed(self, piece: bytes | memoryview, final: bool = False) -> Frames:
        """The frames that `piece` completes, possibly none, timed from the stream's first.

        Pass `final` when the input ends at this point, or is known to pause between records.
        """
        from csi import _codec

        joined = self._pending + piece if self._pending else piece
        data = np.frombuffer(joined, np.uint8)
        starts, senders, damage, counts, used, self._lost, self._sender = _codec.scan(
            data, final, self._lost, self._sender
        )
        self._count(len(starts), counts.tolist(), damage)
        self._pending, self._offset = bytes(joined[used:]), self._offset + used
        self._fed, self._cuts = joined, [0, *damage.ravel().tolist(), used]
        self.tally.leftover_bytes = len(self._pending) if final else 0

        raw_header = np.empty((len(starts), _codec.HEADER_BYTES), np.uint8)
        floats = np.zeros(len(starts) * _PARTS, np.float32)
        values = floats.view(np.complex64).reshape(-1, 3, 3, card.SUBCARRIERS)
        if counts[3] < 3 and len(starts) > _MANY_RECORDS:
            # With streams and ports outermost in memory, those that never occur take none.
            values = values.reshape(3, 3, -1, card.SUBCARRIERS).swapaxes(0, 2)
        strides = tuple(step // floats.itemsize for step in values.strides[:3])
        _codec.unpack(data, starts, raw_header, floats, strides)
        header = raw_header.view(card.HEADER)[:, 0]
        time_us = self._elapsed_us + card.elapsed_us(header["timestamp_us"], self._last_stamp_us)
        if len(header):
            self._last_stamp_us, self._elapsed_us = header["timestamp_us"][-1], time_us[-1]
        return Frames(
            values,
            card.presence(header),
            time_us / 1e6,
            card.commonest_offsets_hz(header),
            header,
            senders if self.tally.frame_records else None,
            self.setup,
        )

    def _count(self, csi_records: int, others: list[int], damage: np.ndarray) -> None:
        tally = self.tally
        tally.csi_records += csi_records
        tally.frame_records += others[0]
        tally.other_records += others[1]
        tally.bad_ports += others[2]
        for start, end in damage.tolist():
            tally.damaged_bytes += end - start
            span = self._offset + start, self._offset + end
            if tally.damage and tally.damage[-1][1] == span[0]:
                tally.damage[-1] = tally.damage[-1][0], span[1]
            elif len(tally.damage) < _LISTED_SPANS:
                tally.damage.append(span)


def iter_dat(
    path: StrPath, chunk_bytes: int = 1 << 21, *, decoder: Decoder | None = None
) -> Iterator[Frames]:
    """The CSI records of a file, in chunks whose times run on from one to the next.

    Damage is skipped, and logged as a warning. Pass a `decoder` to read its `tally` afterwards
    instead. A `chunk_bytes` of -1 reads the whole file at once.

    Raises:
        FormatError: the file is empty, holds no CSI records or is of another format.
    """
    reader = decoder or Decoder()
    with open(path, "rb") as file:
        piece: bytes | memoryview
        if chunk_bytes < 0 and os.fstat(file.fileno()).st_size > _MARK_BYTES:
            piece = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))  # No copy.
        else:
            piece = file.read(chunk_bytes)
        opening = bytes(piece[:512])
        while piece:
            following = file.read(chunk_bytes) if chunk_bytes > 0 else b""
            if len(frames := reader.feed(piece, final=not following)):
                yield frames
            piece = following
    if not reader.tally.csi_records:
        raise FormatError(f"{path}: {_why_no_csi(opening, reader.tally)}")
    if decoder is None:
        _warn(path, reader.tally)


def read_dat(path: StrPath, setup: Setup | None = None) -> Frames:
    """Every CSI record in a file, in file order. See `iter_dat` for damage and errors."""
    (frames,) = iter_dat(path, -1)
    return frames if setup is None else replace(frames, setup=setup)


def read_span(path: StrPath, start_s: float, end_s: float) -> Frames:
    """`read_dat(path).between(start_s, end_s)`, without holding a long file in memory.

    The first span of a file indexes it, and later ones read only their own part.
    """
    about = os.stat(path)
    marks = _marks(os.fspath(path), about.st_size, about.st_ctime_ns)
    parts = [no_frames()]
    with open(path, "rb") as file:
        for position, decoder, earliest_s, latest_s in marks:
            if earliest_s < end_s and latest_s >= start_s:
                file.seek(position)
                piece = file.read(_MARK_BYTES)
                chunk = copy.deepcopy(decoder).feed(piece, final=file.tell() == about.st_size)
                parts.append(chunk[(chunk.time_s >= start_s) & (chunk.time_s < end_s)])
    return concatenate(parts).from_zero()


@lru_cache(maxsize=64)
def _marks(path: str, size: int, changed_ns: int) -> list[tuple[int, Decoder, float, float]]:
    """For each piece of a file: where it starts, the decoder's state there, and its time span."""
    next(iter_dat(path, _MARK_BYTES, decoder=Decoder()))  # Raises if there is no CSI.
    marks, decoder = [], Decoder()
    with open(path, "rb") as file:
        for position in range(0, size, _MARK_BYTES):
            before = copy.copy(decoder)
            before.tally, before._fed = Tally(frame_records=decoder.tally.frame_records), b""
            time_s = decoder.feed(file.read(_MARK_BYTES), final=file.tell() == size).time_s
            if len(time_s):
                marks.append((position, before, time_s.min(), time_s.max()))
    _warn(path, decoder.tally)
    return marks


def _warn(path: StrPath, tally: Tally) -> None:
    for note in tally.skipped():
        _log.warning("%s: %s", path, note)


def _why_no_csi(opening: bytes, tally: Tally) -> str:
    from csi._codec import CSI_CODE

    if not opening:
        return "the file is empty: no CSI reached the logger (`harness doctor` finds out why)"
    for signature, name in _SIGNATURES.items():
        if opening.startswith(signature):
            return f"not an Intel 5300 log: it looks like {name}"
    if tally.bad_ports:
        return f"all {tally.bad_ports} CSI records name impossible antenna ports"
    first_code = opening[2] if len(opening) > 2 else None
    logged_codes = (0xC0, 0xC1, 0xC3, 0xC5, 0xD0, 0xD1, 0xD2, 0x1C)
    records = tally.frame_records + tally.other_records
    if records and not tally.damage and (first_code in logged_codes or not tally.leftover_bytes):
        return (
            f"no CSI records among its {records} records: the usual causes are stock firmware, "
            "connector_log without bit 0x1, and frames that are not 802.11n"
        )
    if first_code == CSI_CODE and not tally.damage and not records:
        return f"no whole CSI record: the file ends after {tally.leftover_bytes} bytes of the first"
    is_text = all(byte >= 32 or byte in b"\t\r\n" for byte in opening)
    return "not an Intel 5300 log: " + ("it is text" if is_text else "it is of another format")


def encode(frames: Frames) -> bytes:
    """The frames as `.dat` CSI records."""
    from csi import _codec

    header = frames.header
    if header is None or frames.csi.shape[1:] != (3, 3, card.SUBCARRIERS):
        raise InputError("only frames from an Intel 5300 or the simulator can be written as .dat")
    raw_header = np.ascontiguousarray(header).view(np.uint8).reshape(-1, _codec.HEADER_BYTES)
    if len(header) != len(frames.csi) or (size := _codec.packed_bytes(raw_header)) < 0:
        raise InputError("these frames' headers give sizes or ports that no 5300 record can have")
    data = np.empty(size, np.uint8)
    parts = np.ascontiguousarray(frames.csi, np.complex64).view(np.float32)
    if not _codec.pack(raw_header, parts, data):
        raise InputError("a .dat file holds whole numbers from -128 to 127, and these are not")
    return data.tobytes()


def write_dat(path: StrPath, frames: Frames | Iterable[Frames]) -> None:
    """Write frames, or chunks of them, to a new file.

    Raises:
        FileExistsError: a recording is never overwritten.
    """
    pieces = [encode(frames)] if isinstance(frames, Frames) else map(encode, frames)
    with open(path, "xb") as file:
        file.writelines(pieces)
