"""Slabs, and what they reflect and let through (ITU-R P.2040, single layer)."""

from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csi import InputError
from sim._checks import number

LIGHT_M_PER_S = 299_792_458.0
_VACUUM_F_PER_M = 8.8541878128e-12

Complex = NDArray[np.complex128]


@dataclass(frozen=True)
class Material:
    """A flat slab with air on both sides.

    Attributes:
        permittivity: real part of the relative permittivity.
        conductivity_s_per_m: at the carrier; or at 1 GHz, if there is an exponent.
        conductivity_exponent: the conductivity grows as the carrier in GHz to this power.
    """

    permittivity: float
    conductivity_s_per_m: float
    thickness_m: float
    conductivity_exponent: float = 0.0

    def __post_init__(self) -> None:
        number("permittivity", self.permittivity, 1, 1e12, " (it is relative to vacuum's)")
        number("conductivity_s_per_m", self.conductivity_s_per_m, 0, 1e30)
        number("thickness_m", self.thickness_m, 1e-9, 10, " (it is in metres)")
        number("conductivity_exponent", self.conductivity_exponent, -5, 5)

    def complex_permittivity(self, carrier_hz: float) -> complex:
        conductivity = self.conductivity_s_per_m * (carrier_hz / 1e9) ** self.conductivity_exponent
        return complex(
            self.permittivity, -conductivity / (2 * np.pi * carrier_hz * _VACUUM_F_PER_M)
        )

    def reflection(self, cosine: ArrayLike, carrier_hz: float) -> Complex:
        """TE and TM coefficients (2, ...) for the cosine of the angle from the normal.

        >>> abs(MATERIALS["concrete"].reflection(1.0, 2.4e9)).round(2).tolist()
        [0.4, 0.4]
        """
        return slab(self.complex_permittivity(carrier_hz), self.thickness_m, cosine, carrier_hz)[0]

    def transmission(self, cosine: ArrayLike, carrier_hz: float) -> Complex:
        """TE and TM coefficients (2, ...), relative to the same path through air."""
        return slab(self.complex_permittivity(carrier_hz), self.thickness_m, cosine, carrier_hz)[1]


def slab(
    permittivity: ArrayLike, thickness_m: ArrayLike, cosine: ArrayLike, carrier_hz: float
) -> tuple[Complex, Complex]:
    """Reflection and transmission, each (TE or TM, ...). The arguments broadcast."""
    eta, cos = np.asarray(permittivity, complex), np.maximum(cosine, 1e-7)
    root = np.sqrt(eta - 1 + cos**2)
    face = np.stack([(cos - root) / (cos + root), (eta * cos - root) / (eta * cos + root)])
    phase = -2j * np.pi * carrier_hz / LIGHT_M_PER_S * np.asarray(thickness_m)
    echo = np.exp(2 * phase * root)
    resonance = 1 / (1 - face**2 * echo)
    return face * (1 - echo) * resonance, (1 - face**2) * np.exp(phase * (root - cos)) * resonance


MATERIALS = MappingProxyType(
    {
        "concrete": Material(5.24, 0.0462, 0.2, 0.7822),
        "brick": Material(3.91, 0.0238, 0.2, 0.16),
        "plasterboard": Material(2.73, 0.0085, 0.025, 0.9395),
        "wood": Material(1.99, 0.0047, 0.03, 1.0718),
        "chipboard": Material(2.58, 0.0217, 0.025, 0.78),
        "glass": Material(6.31, 0.0036, 0.008, 1.3394),
        "ceiling": Material(1.48, 0.0011, 0.02, 1.075),
        "metal": Material(1.0, 1e7, 0.002),
    }
)
"""The constants of ITU-R P.2040, each with a usual thickness. `ceiling` is ceiling board."""


def material(given: Material | str) -> Material:
    """A material, or the one of this name."""
    if isinstance(given, Material):
        return given
    if not isinstance(given, str) or given not in MATERIALS:
        raise InputError(f"{given!r} is not a sim.Material or one of {', '.join(MATERIALS)}")
    return MATERIALS[given]
