"""The 20-byte header of an Intel 5300 CSI record, and what follows from it."""

import math

import numpy as np
from numpy.typing import NDArray

HEADER = np.dtype(
    [
        ("timestamp_us", "<u4"),  # the card's clock; wraps every 4294.97 s
        ("count", "<u2"),  # the driver's counter; a gap is loss inside the host
        ("reserved", "<u2"),
        ("chains", "u1"),  # receive chains, 1-3
        ("streams", "u1"),  # transmit space-time streams, 1-3
        ("rssi_db", "u1", 3),  # by port A, B, C; 0 where unused
        ("noise_dbm", "i1"),  # -127 where unknown
        ("agc_db", "u1"),
        ("antenna_sel", "u1"),  # chain j is on port (antenna_sel >> 2j) & 3
        ("payload_bytes", "<u2"),  # 60 * chains * streams + 12
        ("rate", "<u2"),  # MCS in the low five bits, then the flags below
    ]
)
RATE_HT = 0x100
RATE_40_MHZ = 0x800
RSSI_OFFSET_DB = 44
UNKNOWN_NOISE_DBM = -127
SUBCARRIERS = 30
SUBCARRIER_SPACING_HZ = 312.5e3

_INDICES = {
    20e6: np.array([*range(-28, 0, 2), -1, *range(1, 28, 2), 28]),
    40e6: np.arange(-58, 59, 4),
}


def subcarrier_offsets_hz(bandwidth_hz: float = 20e6) -> NDArray[np.float64]:
    """Distance from the carrier of the 30 subcarriers that the card reports.

    >>> subcarrier_offsets_hz(40e6)[[0, -1]].tolist()
    [-18125000.0, 18125000.0]
    """
    return _INDICES[bandwidth_hz] * SUBCARRIER_SPACING_HZ


def is_wide(header: np.ndarray) -> NDArray[np.bool_]:
    """Which records were received at 40 MHz."""
    return header["rate"] & RATE_40_MHZ != 0


def commonest_offsets_hz(header: np.ndarray) -> NDArray[np.float64]:
    """The subcarrier offsets of the bandwidth that most of these records have."""
    mostly_wide = 2 * np.count_nonzero(is_wide(header)) > len(header)
    return subcarrier_offsets_hz(40e6 if mostly_wide else 20e6)


def _presence_table() -> NDArray[np.bool_]:
    selection, chains, streams, port, stream = np.ogrid[:64, :4, :4, :3, :3]
    on_port = [(chain < chains) & ((selection >> 2 * chain) & 3 == port) for chain in range(3)]
    return (np.any(on_port, axis=0) & (stream < streams)).reshape(-1, 3, 3)


_PRESENCE = _presence_table()


def presence(header: np.ndarray) -> NDArray[np.bool_]:
    """Which (record, port, stream) hold a measurement."""
    selection = header["antenna_sel"].astype(np.intp) & 63
    return _PRESENCE.take(16 * selection + 4 * header["chains"] + header["streams"], axis=0)


def elapsed_us(timestamp_us: NDArray[np.uint32], since_us: int | None = None) -> NDArray[np.int64]:
    """Unwrap the clock, counting from the stamp `since_us` or else from the first.

    Steps are signed, so a record stamped too early does not stretch what follows it.

    >>> elapsed_us(np.array([2**32 - 5, 5, 0, 20], np.uint32)).tolist()
    [0, 10, 5, 25]
    """
    steps = timestamp_us.copy()
    steps[1:] -= timestamp_us[:-1]
    steps[:1] -= timestamp_us[:1] if since_us is None else np.uint32(since_us)
    return steps.view(np.int32).cumsum(dtype=np.int64)


def port_rss_dbm(header: np.ndarray) -> NDArray[np.float64]:
    """Received power by (record, port); NaN where a port is unused."""
    rssi_db = header["rssi_db"].astype(np.float64)
    return np.where(rssi_db > 0, rssi_db - RSSI_OFFSET_DB - header["agc_db"][:, None], np.nan)


_LINEAR = 10 ** (np.arange(256) / 10)
_LINEAR_RSSI = np.r_[0, _LINEAR[1:]]


def total_rss_mw(header: np.ndarray) -> NDArray[np.float64]:
    """Received power of each record, summed over its ports."""
    a, b, c = (_LINEAR_RSSI[header["rssi_db"][:, port]] for port in range(3))
    return (a + b + c) / (_LINEAR[header["agc_db"]] * _LINEAR[RSSI_OFFSET_DB])


def to_absolute(header: np.ndarray, csi: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """Scale each record so that its power per subcarrier is the received power in mW."""
    return _rescaled(header, csi, np.ones(len(header)), np.zeros(len(header)))


def to_scaled(header: np.ndarray, csi: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """The CSI Tool's scale: the signal over thermal noise plus the error of quantisation."""
    noise_mw = _NOISE_MW[header["noise_dbm"]]
    split = _POWER_SPLIT[header["streams"]]
    return _rescaled(header, csi, noise_mw / split, header["chains"] * header["streams"] / split)


_SIGNED = np.arange(256).astype(np.int8)
_NOISE_MW = 10 ** (np.where(_SIGNED == UNKNOWN_NOISE_DBM, -92, _SIGNED) / 10)
_POWER_SPLIT = np.array([1, 1, 2, 10**0.45])  # by stream count


def _rescaled(
    header: np.ndarray, csi: NDArray[np.complex64], unit_mw: np.ndarray, floor: np.ndarray
) -> NDArray[np.complex64]:
    """c / sqrt(unit_mw / s + floor), where a squared unit of c is s mW. No RSSI gives 0."""
    from csi import _codec

    with np.errstate(divide="ignore"):
        slope = unit_mw / (SUBCARRIERS * total_rss_mw(header))
    by_pair, used = csi.swapaxes(0, 2), csi.shape[1] * int(header["streams"].max(initial=1))
    is_by_pair = by_pair.flags.c_contiguous  # as the decoder lays out a long file
    stored, pairs = by_pair if is_by_pair else csi, math.prod(csi.shape[1:3])
    planes = pairs if is_by_pair else 1
    shape = planes, len(csi), 2 * csi.shape[3] * pairs // planes
    parts = np.ascontiguousarray(stored, np.complex64).view(np.float32).reshape(shape)
    out = np.zeros(shape, np.float32) if is_by_pair else np.empty(shape, np.float32)
    _codec.rescale(parts[:used], slope, floor, out[:used])
    values = out.view(np.complex64).reshape(stored.shape)
    return values.swapaxes(0, 2) if is_by_pair else values


def spatial_mapping(streams: int, wide: bool) -> NDArray[np.complex128]:
    """The unitary matrix Q by which an Intel sender mixes antennas into streams: C = H Q."""
    if streams == 1:
        return np.ones((1, 1), complex)
    if streams == 2:
        return np.array([[1, 1j], [1j, 1]] if wide else [[1, 1], [1, -1]], complex) / np.sqrt(2)
    turns_240 = (
        [[-15, -39, 69], [-111, -55, -107], [21, -83, -55]]
        if wide
        else [[-15, -99, 9], [69, 65, 13], [-39, 37, 65]]
    )
    return np.exp(2j * np.pi * np.array(turns_240) / 240) / np.sqrt(3)
