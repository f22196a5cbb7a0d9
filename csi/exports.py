"""Writing a recording for other tools, one chunk at a time: `.npz`, `.mat` and `.csv`."""

import csv
import io
import itertools
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Literal

import numpy as np

from csi.dat import StrPath, encode
from csi.errors import InputError
from csi.frames import Frames

Values = Literal["raw", "scaled", "absolute"]

_CLASSIC_MAT_BYTES = 200_000_000
_BLOCK_BYTES = 1 << 24


def export(path: StrPath, frames: Frames | Iterable[Frames], values: Values = "raw") -> int:
    """Write frames, or chunks of them, to a new `.npz`, `.mat`, `.csv` or `.dat` file.

    Returns the number of frames. If anything fails, no file is left.
    """
    path = Path(path)
    writers = {".npz": _write_npz, ".mat": _write_mat, ".csv": _write_csv, ".dat": _write_dat}
    if (writer := writers.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: the name must end in one of {', '.join(writers)}")
    count = 0

    def counted() -> Iterator[Frames]:
        nonlocal count
        for chunk in [frames] if isinstance(frames, Frames) else frames:
            count += len(chunk)
            yield chunk

    with path.open("x+b") as file:
        try:
            writer(file, counted(), values)
        except BaseException:
            file.close()
            path.unlink()
            raise
    return count


def _chosen(frames: Frames, values: Values) -> np.ndarray:
    return {"raw": lambda: frames.csi, "scaled": frames.scaled, "absolute": frames.absolute}[
        values
    ]()


@dataclass
class _Spool:
    """An array that grows on disk, since its length is known only at the end."""

    file: IO[bytes]
    dtype: np.dtype
    shape: tuple[int, ...]

    @property
    def bytes(self) -> int:
        return self.dtype.itemsize * int(np.prod(self.shape))

    def blocks(self, rows: int) -> Iterator[np.ndarray]:
        self.file.seek(0)
        while data := self.file.read(rows * self.bytes // max(self.shape[0], 1)):
            yield np.frombuffer(data, self.dtype).reshape(-1, *self.shape[1:])


def _spool(
    beside: IO[bytes], chunks: Iterable[Frames], values: Values, stack: ExitStack
) -> dict[str, _Spool]:
    spools: dict[str, _Spool] = {}

    def append(name: str, array: np.ndarray) -> None:
        if name not in spools:
            file = stack.enter_context(tempfile.TemporaryFile(dir=Path(beside.name).parent))  # noqa: SIM115
            spools[name] = _Spool(file, array.dtype, (0, *array.shape[1:]))
        spool = spools[name]
        spool.file.write(np.ascontiguousarray(array).data)
        spool.shape = (spool.shape[0] + len(array), *spool.shape[1:])

    for chunk in chunks:
        if not spools:
            fixed = {"offsets_hz": chunk.offsets_hz, **(asdict(chunk.setup) if chunk.setup else {})}
            for name, value in fixed.items():
                if np.size(value):
                    append(name, np.atleast_1d(value))
        append("csi", _chosen(chunk, values))
        append("time_s", chunk.time_s)
        append("present", chunk.present)
        if chunk.header is not None:
            append("rss_dbm", chunk.rss_dbm)
            append("sender", np.zeros(len(chunk), "u8") if chunk.sender is None else chunk.sender)
            # With the header beside them, scaled values would be scaled again when read back.
            for name in (chunk.header.dtype.names or ()) if values == "raw" else ():
                append(name, chunk.header[name])
    return spools


def _write_npz(file: IO[bytes], chunks: Iterable[Frames], values: Values) -> None:
    with ExitStack() as stack, zipfile.ZipFile(file, "w") as archive:
        for name, spool in _spool(file, chunks, values, stack).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                about = {"descr": spool.dtype.str, "fortran_order": False, "shape": spool.shape}
                np.lib.format.write_array_header_1_0(member, about)
                spool.file.seek(0)
                shutil.copyfileobj(spool.file, member, _BLOCK_BYTES)
            spool.file.close()


def _write_mat(file: IO[bytes], chunks: Iterable[Frames], values: Values) -> None:
    with ExitStack() as stack:
        spools = _spool(file, chunks, values, stack)
        if spools["csi"].bytes > _CLASSIC_MAT_BYTES:
            _write_mat_7_3(file, spools)
            return
        from scipy.io import savemat

        whole = {name: next(spool.blocks(spool.shape[0])) for name, spool in spools.items()}
        savemat(file, whole, oned_as="column")


def _write_mat_7_3(file: IO[bytes], spools: dict[str, _Spool]) -> None:
    """MATLAB's format for large arrays: HDF5 with reversed axes, behind a 512-byte preamble."""
    import h5py

    rows = 4096
    classes = {"complex64": "single", "float64": "double", "bool": "logical"}
    stored_as = {"complex64": np.dtype([("real", "f4"), ("imag", "f4")]), "bool": np.dtype("u1")}
    with h5py.File(file, "w", userblock_size=512) as hdf:
        for name, spool in spools.items():
            kind, (length, *rest) = spool.dtype.name, spool.shape
            dtype, outer = stored_as.get(kind, spool.dtype), tuple(rest[::-1] or [1])
            array = hdf.create_dataset(
                name, (*outer, length), dtype, chunks=(*outer, min(rows, length))
            )
            array.attrs["MATLAB_class"] = np.bytes_(classes.get(kind, kind))
            if kind == "bool":
                array.attrs["MATLAB_int_decode"] = np.int32(1)
            for start, block in zip(itertools.count(0, rows), spool.blocks(rows)):
                array[..., start : start + len(block)] = np.ascontiguousarray(block.T).view(dtype)
    file.seek(0)
    file.write(b"MATLAB 7.3 MAT-file, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\x00\x02IM")


def _write_csv(file: IO[bytes], chunks: Iterable[Frames], values: Values) -> None:
    """A row for each antenna pair that is present in each frame."""
    text = io.TextIOWrapper(file, "ascii", newline="")
    writer, done = csv.writer(text, lineterminator="\n"), 0
    for chunk in chunks:
        subcarriers = range(len(chunk.offsets_hz))
        if not done:
            parts = [f"{part}_{index}" for index in subcarriers for part in ("real", "imag")]
            writer.writerow(["frame", "time_s", "rx", "tx", "rss_dbm", *parts])
        frame, rx, tx = np.nonzero(chunk.present)
        numbers = _chosen(chunk, values)[frame, rx, tx].view(np.float32)
        number_format = ",%.7g"
        if values == "raw" and chunk.header is not None:
            numbers, number_format = numbers.astype(np.int16), ",%d"
        line = "%d,%.6f,%d,%d,%g" + number_format * numbers.shape[1] + "\n"
        keys = (frame + done, chunk.time_s[frame], rx, tx, chunk.rss_dbm[frame, rx])
        leads = zip(*(key.tolist() for key in keys), strict=True)
        text.writelines(line % (*a, *b) for a, b in zip(leads, numbers.tolist(), strict=True))
        done += len(chunk)
    text.detach()


def _write_dat(file: IO[bytes], chunks: Iterable[Frames], values: Values) -> None:
    if values != "raw":
        raise InputError(f"{file.name}: a .dat file holds raw values only")
    file.writelines(map(encode, chunks))
