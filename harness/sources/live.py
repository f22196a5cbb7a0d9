"""A live testbed as a source of frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import csi
from harness.sources import Source
from harness.sources.live_spec import LiveSpec
from harness.sources.recordings import Recordings
from harness.testbed.receiver import Receiver
from harness.testbed.recorder import Recorder


@dataclass
class LiveSource(Source):
    """Nothing is contacted until frames are asked for."""

    spec: LiveSpec
    seed: int = 0

    @property
    def origin(self) -> str:
        return "emulated" if self.spec.emulator else "real"

    def trials(self, plan: csi.Plan) -> Iterator[csi.Trial]:
        return Recorder(self.spec, self.seed).trials(plan)

    def stream(self) -> Iterator[csi.Frames]:
        """Chunks as they arrive, for ever. Use a `Receiver` to see what was lost as well."""
        with Receiver(self.spec) as receiver:
            yield from receiver

    def settled(self, plan: csi.Plan, folder: Path) -> Source:
        Recorder(self.spec, self.seed).into(folder, plan)
        return Recordings(folder)
