import struct

import numpy as np
import pytest


def _record(values=None, ports=(0, 1, 2), streams=2, stamp_us=0, count=0, rate=0x108, seed=0):
    """One CSI record, packed bit by bit with no help from the package.

    `values` is (subcarrier, chain, stream, real and imaginary).
    """
    if values is None:
        values = np.random.default_rng(seed).integers(-128, 128, (30, len(ports), streams, 2))
    bits = "".join(
        "000" + "".join(f"{part & 255:08b}"[::-1] for part in subcarrier.ravel().tolist())
        for subcarrier in values
    )
    chains, streams = values.shape[1:3]
    payload = int(bits[::-1], 2).to_bytes(60 * chains * streams + 12, "little")
    selection = sum(port << 2 * chain for chain, port in enumerate(ports))
    rssi = [40 - port if port in ports else 0 for port in range(3)]
    fields = stamp_us % 2**32, count, 0, chains, streams, *rssi, -90, 30, selection
    body = b"\xbb" + struct.pack("<IHHBBBBBbBBHH", *fields, len(payload), rate) + payload
    return struct.pack(">H", len(body)) + body


@pytest.fixture(scope="session")
def record():
    return _record


@pytest.fixture
def log(tmp_path):
    """Writes bytes to a file and gives its path."""

    def write(*pieces, name="log.dat"):
        (tmp_path / name).write_bytes(b"".join(pieces))
        return tmp_path / name

    return write
