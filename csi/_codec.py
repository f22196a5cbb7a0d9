"""Compiled loops over the bytes of `.dat` records. `csi.dat` is their only caller."""

import numpy as np
from numba import njit

CSI_CODE = 0xBB
FRAME_CODE = 0xC1
HEADER_BYTES = 20
PREFIX_BYTES = 3 + HEADER_BYTES  # size, code and header
SMALLEST_RECORD_BYTES = PREFIX_BYTES + 72
_SENDER_AT = 13  # size, code, frame control, duration and the receiver's address come first
_WHOLE, _DAMAGED, _UNFINISHED = 0, 1, 2


@njit(cache=True, inline="always")
def _record_bytes(data: np.ndarray, at: int) -> int:
    return 2 + (np.int64(data[at]) << 8 | np.int64(data[at + 1]))


@njit(cache=True)
def _starts_csi(data: np.ndarray, at: int) -> bool:
    """Whether a CSI record's prefix lies here, with sizes that agree with each other."""
    if at + PREFIX_BYTES > len(data) or data[at + 2] != CSI_CODE:
        return False
    chains, streams = np.int64(data[at + 11]), np.int64(data[at + 12])
    payload = np.int64(data[at + 19]) | np.int64(data[at + 20]) << 8
    return (
        1 <= chains <= 3
        and 1 <= streams <= 3
        and payload == 60 * chains * streams + 12
        and _record_bytes(data, at) == PREFIX_BYTES + payload
    )


@njit(cache=True)
def _has_distinct_ports(data: np.ndarray, at: int) -> bool:
    taken = 1 << 3
    for chain in range(data[at + 11]):
        port = 1 << ((data[at + 18] >> 2 * chain) & 3)
        if taken & port:
            return False
        taken |= port
    return True


@njit(cache=True)
def _find_csi(data: np.ndarray, start: int, stop: int) -> int:
    """The first place in start..stop where a CSI record begins, or else `stop`."""
    for at in range(start, min(stop, len(data) - PREFIX_BYTES + 1)):
        if data[at + 2] == CSI_CODE and _starts_csi(data, at):
            return at
    return stop


@njit(cache=True)
def _judge(data: np.ndarray, at: int, final: bool) -> int:
    """Whether the record at `at` can be believed.

    The format has no checksum. A record that lost bytes, or whose size is garbage, gives itself
    away by covering the start of a CSI record. For a CSI record that search is needed only when
    no other follows right behind it.
    """
    if at + 3 > len(data):
        return _UNFINISHED
    end = at + _record_bytes(data, at)
    if end < at + 3:
        return _DAMAGED
    if data[at + 2] == CSI_CODE:
        if at + PREFIX_BYTES <= len(data) and not _starts_csi(data, at):
            return _DAMAGED
        if _starts_csi(data, end):
            return _WHOLE
    if _find_csi(data, at + 1, end) < end:
        return _DAMAGED
    return _WHOLE if end + (0 if final else PREFIX_BYTES) <= len(data) else _UNFINISHED


@njit(cache=True, nogil=True)
def scan(
    data: np.ndarray, final: bool, lost: bool, sender: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int, bool, int]:
    """Find the CSI records in `data`.

    `lost` (inside damage) and `sender` (from a frame record just before) carry the state from the
    previous call. Unless `final`, a record waits for the prefix of the next.

    Returns the CSI records' offsets and senders, the damaged (start, end) spans, the counts of
    (frame records, other records, records with impossible ports), the bytes consumed, and the state.
    """
    starts = np.empty(len(data) // SMALLEST_RECORD_BYTES + 1, np.int64)
    senders = np.empty(len(starts), np.uint64)
    damage = np.empty((len(starts) + 2, 2), np.int64)
    counts = np.zeros(3, np.int64)
    at = found = spans = 0
    while at < len(data):
        verdict = _DAMAGED if lost else _judge(data, at, final)
        if verdict == _UNFINISHED:
            break
        if verdict == _DAMAGED:
            resume = _find_csi(data, at if lost else at + 1, len(data))
            lost = resume == len(data)
            if lost and not final:
                resume = max(at, len(data) - PREFIX_BYTES + 1)
            if spans and damage[spans - 1, 1] == at:
                damage[spans - 1, 1] = resume
            elif resume > at:
                if spans == len(damage):
                    damage = np.concatenate((damage, damage))
                damage[spans, 0], damage[spans, 1] = at, resume
                spans += 1
            at, sender = resume, 0
            if lost:
                break
            continue
        size, code, previous, sender = _record_bytes(data, at), data[at + 2], sender, 0
        if code == FRAME_CODE:
            counts[0] += 1
            if size >= _SENDER_AT + 6:
                for byte in range(6):
                    sender = sender << 8 | np.int64(data[at + _SENDER_AT + byte])
        elif code != CSI_CODE:
            counts[1] += 1
        elif _has_distinct_ports(data, at):
            starts[found], senders[found] = at, previous
            found += 1
        else:
            counts[2] += 1
        at += size
    return starts[:found], senders[:found], damage[:spans], counts, at, lost, sender


@njit(cache=True, nogil=True)
def unpack(data: np.ndarray, starts: np.ndarray, header: np.ndarray, parts: np.ndarray) -> None:
    """Fill `header` (record, 20) and the zeroed `parts` (record, 3 * 3 * 30 * 2) from `data`."""
    u = np.uint64  # Unsigned indices spare numba its checks for negative ones.
    for record in range(len(starts)):
        at = u(starts[record])
        out = parts[record]
        for byte in range(HEADER_BYTES):
            header[record, byte] = data[at + u(3 + byte)]
        chains, streams = u(data[at + u(11)]), u(data[at + u(12)])
        stride = u(3) + u(16) * chains * streams
        for chain in range(chains):
            port = u(data[at + u(18)]) >> u(2) * u(chain) & u(3)
            for stream in range(streams):
                bit = u(8) * (at + u(PREFIX_BYTES)) + u(3) + u(16) * (u(chain) * streams + stream)
                to = u(60) * (u(3) * port + u(stream))
                for _ in range(30):
                    byte = bit >> u(3)
                    word = u(data[byte]) | u(data[byte + u(1)]) << u(8)
                    word = (word | u(data[byte + u(2)]) << u(16)) >> (bit & u(7))
                    out[to] = np.int8(word)
                    out[to + u(1)] = np.int8(word >> u(8))
                    bit += stride
                    to += u(2)


@njit(cache=True, nogil=True)
def pack(header: np.ndarray, parts: np.ndarray, data: np.ndarray) -> bool:
    """The inverse of `unpack`, into `data`. False if some value is not an 8-bit integer."""
    u = np.uint64
    at, exact = u(0), True
    for record in range(len(header)):
        values = parts[record]
        chains, streams = u(header[record, 8]), u(header[record, 9])
        size = u(60) * chains * streams + u(33)
        data[at], data[at + u(1)], data[at + u(2)] = size >> u(8), size, CSI_CODE
        for byte in range(HEADER_BYTES):
            data[at + u(3 + byte)] = header[record, byte]
        at += u(PREFIX_BYTES)
        word, bits = u(0), u(0)
        for subcarrier in range(30):
            bits += u(3)
            if bits >= u(8):
                data[at] = word
                at, word, bits = at + u(1), word >> u(8), bits - u(8)
            for chain in range(chains):
                port = u(header[record, 15]) >> u(2) * u(chain) & u(3)
                for stream in range(streams):
                    origin = u(60) * (u(3) * port + u(stream)) + u(2 * subcarrier)
                    real, imag = np.int8(values[origin]), np.int8(values[origin + u(1)])
                    exact &= (real == values[origin]) & (imag == values[origin + u(1)])
                    word |= (u(np.uint8(real)) | u(np.uint8(imag)) << u(8)) << bits
                    data[at], data[at + u(1)] = word, word >> u(8)
                    at, word = at + u(2), word >> u(16)
        data[at] = word
        at += u(1)
    return exact
