"""`NAME.dat.json`: what is known about a recording that its records do not say."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from csi import InputError, Setup
from harness.files import read_text, replace_file

FORMAT_VERSION = 1
_LIMIT_BYTES = 200_000_000


@dataclass(frozen=True)
class Sidecar:
    """A recording with no sidecar has these defaults.

    Attributes:
        origin: "real", "simulated" or "emulated".
        notes: the host's clock time, losses and the like, as JSON values.
        annotations: the trial's annotations.
    """

    setup: Setup | None = None
    origin: str = "real"
    notes: Mapping[str, Any] = field(default_factory=dict)
    annotations: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_text(cls, text: str, place: str) -> Self:
        """The inverse of `to_bytes`. `place` begins any error."""
        try:
            content = json.loads(text, object_hook=_restore)
            if content["format"] <= FORMAT_VERSION:
                return cls(
                    _setup(**content["setup"]) if content.get("setup") else None,
                    str(content.get("origin", "real")),
                    dict(content.get("notes", {})),
                    dict(content.get("annotations", {})),
                )
        except KeyError as error:
            raise InputError(f"{place}: the sidecar lacks {error}") from error
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{place}: the sidecar is damaged: {error}") from error
        raise InputError(f"{place}: sidecar format {content['format']} needs a newer csi-harness")

    def to_bytes(self) -> bytes:
        content = {"format": FORMAT_VERSION, **vars(self)}
        return json.dumps(content, default=_plain, ensure_ascii=False).encode() + b"\n"


def sidecar_path(recording: Path) -> Path:
    return Path(f"{recording}.json")


def write_sidecar(recording: Path, sidecar: Sidecar) -> None:
    """Write or replace a recording's sidecar."""
    replace_file(sidecar_path(recording), sidecar.to_bytes())


def read_sidecar(recording: Path) -> Sidecar:
    """A recording's sidecar, or the defaults if it has none."""
    path = sidecar_path(recording)
    if not path.exists():
        return Sidecar()
    return Sidecar.from_text(read_text(path, _LIMIT_BYTES), str(path))


def _setup(carrier_hz: float, tx_m: Any = (), rx_m: Any = ()) -> Setup:
    tx, rx = (tuple((float(x), float(y), float(z)) for x, y, z in side) for side in (tx_m, rx_m))
    return Setup(float(carrier_hz), tx, rx)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.tobytes()).decode()
        return {"dtype": value.dtype.str, "shape": value.shape, "base64": data}
    if isinstance(value, np.generic):
        return value.item()
    return vars(value) if isinstance(value, Setup) else dict(value)


def _restore(value: dict[str, Any]) -> Any:
    if value.keys() != {"dtype", "shape", "base64"}:
        return value
    data = bytearray(base64.b64decode(value["base64"]))
    return np.frombuffer(data, value["dtype"]).reshape(value["shape"])
