"""Reading CSI that is stored as arrays: NumPy's `.npz` and MATLAB's `.mat`."""

from pathlib import Path
from typing import Any

import numpy as np

from csi.dat import StrPath, read_dat
from csi.errors import FormatError, InputError
from csi.frames import Frames, Setup
from csi.header import HEADER


def is_array_file(path: StrPath) -> bool:
    """Whether the name ends in `.npz` or `.mat`. Any other is taken for a 5300 log."""
    return Path(path).suffix.lower() in (".npz", ".mat")


def read(path: StrPath, rate_hz: float | None = None) -> Frames:
    """A `.dat`, `.npz` or `.mat` recording.

    An array file holds `csi` and either `time_s` or `rate_hz`, as `Frames.from_arrays` takes them,
    and optionally `offsets_hz`, `present`, `carrier_hz`, `tx_m` and `rx_m`. The argument `rate_hz`
    serves files that hold neither times nor a rate.
    """
    if not is_array_file(path):
        return read_dat(path)
    with open(path, "rb") as file:
        try:
            load = _load_npz if Path(path).suffix.lower() == ".npz" else _load_mat
            arrays = {name.lower(): value for name, value in load(file).items()}
        except Exception as error:  # These libraries raise all kinds on a damaged file.
            raise FormatError(
                f"{path}: not a readable {Path(path).suffix} file: {error}"
            ) from error
    try:
        return _frames(arrays, rate_hz)
    except (ValueError, TypeError) as error:
        raise FormatError(f"{path}: {error}") from error


def _load_npz(file: Any) -> dict[str, np.ndarray]:
    return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))


def _load_mat(file: Any) -> dict[str, np.ndarray]:
    from scipy.io import loadmat, matlab

    if matlab.matfile_version(file)[0] < 2:
        return {name: array for name, array in loadmat(file).items() if name[0] != "_"}

    import h5py

    with h5py.File(file) as hdf:
        stored = {name: item[()].T for name, item in hdf.items() if isinstance(item, h5py.Dataset)}
    return {n: a["real"] + 1j * a["imag"] if a.dtype.names else a for n, a in stored.items()}


def _frames(arrays: dict[str, np.ndarray], rate_hz: float | None) -> Frames:
    if "csi" not in arrays:
        raise InputError(f"no array is called csi; it holds {', '.join(arrays) or 'none'}")
    setup = None
    if "carrier_hz" in arrays:
        sides = (np.reshape(arrays.get(side, []), (-1, 3)).tolist() for side in ("tx_m", "rx_m"))
        tx_m, rx_m = (tuple(map(tuple, side)) for side in sides)
        setup = Setup(float(arrays["carrier_hz"].item()), tx_m, rx_m)
    frames = Frames.from_arrays(
        arrays["csi"],
        arrays.get("time_s"),
        rate_hz=arrays["rate_hz"].item() if "rate_hz" in arrays else rate_hz,
        offsets_hz=arrays.get("offsets_hz"),
        present=arrays.get("present"),
        setup=setup,
    )
    if not len(frames):
        raise InputError("csi holds no frames")
    names = HEADER.names or ()
    if not arrays.keys() >= set(names) or frames.csi.shape[1:] != (3, 3, 30):
        return frames
    header = np.empty(len(frames), HEADER)
    for name in names:
        header[name] = arrays[name].reshape(header[name].shape)
    if max(header["chains"].max(), header["streams"].max()) > 3:
        raise InputError("chains and streams must lie from 1 to 3")
    return Frames.from_card(frames.csi, header, setup)
