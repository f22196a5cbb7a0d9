"""The network's input: a window of echo, calibrated on the hand's own reflection.

Ports have unknown phases and streams an unknown mixing, so no beam can be steered from the set-up.
Instead the hand is taken to be what moves fastest. Its mean signature across the antennas becomes
the reference, and what moves slowly from other directions (breathing, sway) is filtered out.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.ndimage import correlate1d

from recognizer.writing.reader.desk import SUPPORTED_DESK, sensitivity

CHANNELS = 18
CONDITIONS = 16
_LAGS = np.arange(-8, 9)
_QUICK = _LAGS * (
    np.exp(-0.5 * (_LAGS / 1.5) ** 2) / 1.5**3 - np.exp(-0.5 * (_LAGS / 4) ** 2) / 4**3
)
_LOADING = 3e-3  # Directions this much weaker than the strongest count as empty.
_USUAL = sensitivity(SUPPORTED_DESK)


def features(
    echo: NDArray[np.complex64], turns: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """(step, 2 * CHANNELS) real then imaginary parts, and the conditions for the whole window.

    `turns` is the set-up's `sensitivity`. Nothing returned depends on any pair's fixed phase,
    but for one phase that all channels share.
    """
    turns = turns.copy()
    for axis in (1, 2):  # A row that is plugged in the other way round is the same row.
        if turns[axis] @ _USUAL[axis] < 0:
            echo, turns[axis] = np.flip(echo, axis), -turns[axis]
    moving, present = _moving(echo.reshape(-1, 9))
    quick = correlate1d(moving.view(float), _QUICK, axis=0, mode="nearest").view(complex)
    quick_power, power = (x.T @ x.conj() / len(x) for x in (quick, moving))
    levels = np.linalg.eigvalsh(power)
    power += (_LOADING * levels[-1] + 1e-12) * np.eye(9)
    shares, directions = eigh(quick_power, power, check_finite=False)
    keep = power @ (directions * (shares / max(shares[-1], 1e-12)).clip(0)) @ directions.conj().T
    hand = np.linalg.eigh(keep @ quick_power @ keep.conj().T)[1][:, -1]
    level = np.sqrt((hand.conj() @ keep @ power @ keep.conj().T @ hand).real + 1e-12)
    present = present.reshape(3, 3)
    focus = _focus(hand.reshape(3, 3) * present) / level
    channels = moving @ np.concatenate([focus @ keep, 0.5 * focus]).T
    noise = levels[min(10 - present.sum(), 8)]
    evenness = np.abs(hand).sum() / np.sqrt(max(present.sum(), 1))
    conditions = [
        *((turns - _USUAL) * [[1.5], [8], [8]]).ravel(),
        turns[0, 1] / _USUAL[0, 1] - 1,
        3 - present.any(1).sum(),
        3 - present.any(0).sum(),
        0.5 * np.log(level) + 1.5,
        0.25 * np.log(max(noise, 0) / level**2 + 1e-5) + 1.5,
        0.5 * np.log(max(shares[-1], 1e-4)) + 1,
        8 * (1 - evenness),
    ]
    return np.hstack([channels.real, channels.imag], dtype=np.float32), np.array(conditions, "f4")


def _moving(channel: NDArray[np.complex64]) -> tuple[NDArray[np.complex128], NDArray[np.bool_]]:
    """What moves (step, pair), as a share of the static channel, and which pairs were heard."""
    changes = np.count_nonzero(channel[1:] != channel[:-1], axis=0)
    present = changes > changes.max() / 2
    heard = (channel != 0) & present
    static = (channel * heard).sum(0, dtype=complex) / heard.sum(0).clip(1)
    channel = np.where(heard, channel, static)
    common = channel @ static.conj() / (np.linalg.norm(static) + 1e-12)
    moving = channel * (common.conj() / (np.abs(common) ** 2 + 1e-12))[:, None]
    return moving - moving.mean(0), present


def _focus(hand: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """The (9, 9) map after which a hand at its mean place is equal in every channel.

    Each channel is its port's best beam over the streams, which no mixing of streams changes,
    plus the part of its own pair that this beam does not explain.
    """
    power = np.square(np.abs(hand)).sum(1)
    focus = np.zeros((3, 3, 3, 3), complex)
    for port, signature in enumerate(hand):
        if power[port] == 0:
            focus[port] = hand.conj()
            continue
        strength = max(power[port], 0.1)
        beam = signature.conj() / strength
        own = np.exp(-1j * np.angle(signature)) * np.sqrt(np.count_nonzero(signature) / strength)
        focus[port, :, port] = beam + own[:, None] * (np.eye(3) - np.outer(signature, beam))
    return focus.reshape(9, 9)
