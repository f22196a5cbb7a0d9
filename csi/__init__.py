"""Frames of channel state information, trials, and the Intel 5300 record format."""

from csi.dat import Decoder, Tally, encode, iter_dat, read_dat, write_dat
from csi.errors import FormatError, InputError, UnusableRecordingError
from csi.frames import Frames, Setup, concatenate, no_frames
from csi.header import HEADER, subcarrier_offsets_hz
from csi.seeds import rng
from csi.trials import FrameSource, Plan, Prompt, Trial

__all__ = [
    "HEADER",
    "Decoder",
    "FormatError",
    "FrameSource",
    "Frames",
    "InputError",
    "Plan",
    "Prompt",
    "Setup",
    "Tally",
    "Trial",
    "UnusableRecordingError",
    "concatenate",
    "encode",
    "iter_dat",
    "no_frames",
    "read_dat",
    "rng",
    "subcarrier_offsets_hz",
    "write_dat",
]
