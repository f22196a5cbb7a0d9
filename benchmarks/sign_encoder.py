"""Does an encoder that is pretrained on the simulator help with real signs?

    python benchmarks/sign_encoder.py WIBASL_FOLDER [--users 2] [--keep FOLDER]

A small network learns to tell random gestures apart, in random rooms and on random links. It then
stands in for the recognizer's motion view, or beside it, on WiBaSL.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from signs import HEADINGS, accuracy, real_cells, row, sittings
from torch import nn
from torch.nn import functional

import csi
import harness
import sim
from recognizer import SignRecognizer
from recognizer.signs.expert import MOTION, VIEWS

DESKS, SIGNS, ATTEMPTS, STEPS, BATCHES = 900, 5, 3, 48, 2500


def resampled(series):
    at = np.linspace(0, len(series) - 1, STEPS)
    return np.stack([np.interp(at, np.arange(len(series)), column) for column in series.T], 1)


def desk(number):
    """(sign * attempt, step, feature): one person's attempts at gestures of their own."""
    rng = csi.rng(number, "sign encoder")
    room = sim.Room.furnished(rng.uniform((4, 4, 2.5), (10, 9, 4)), seed=number)
    link = sim.Link.on_desk(
        rng.choice([2.437e9, 2.437e9, 5.32e9]),
        tx_antennas=int(rng.choice([1, 2, 2, 3])),
        distance_m=rng.uniform(0.4, 2),
        offset_m=rng.uniform(-0.1, 0.3),
        height_m=rng.uniform(0.1, 0.4),
    )
    card = sim.Card(noise=rng.uniform(0.015, 0.04), chains=int(rng.choice([2, 3])))
    scene, traffic = sim.Scene(room, link, card), str(rng.choice(["ping", "ping", "ftp"]))
    body, signer = sim.random_body(rng), sim.random_signer(rng)
    signer = replace(signer, duration=signer.duration * rng.uniform(0.8, 1.4))
    views = []
    for sign in [sim.random_sign(rng) for _ in range(SIGNS)]:
        for _ in range(ATTEMPTS):
            motion = sim.perform_sign(sign, rng, body, signer, rng.uniform(0.7, 1.5)).motion
            one = SignRecognizer().prepare(sim.record(scene, motion, traffic, rng))
            views.append(resampled(one.views[MOTION]))
    return np.array(views, np.float32)


class Encoder(nn.Module):
    """From (recording, step, feature) to 16 features a step, or to one vector if `pooled`."""

    def __init__(self, features, pooled, width=48):
        super().__init__()
        self.pooled, self.sharpness = pooled, nn.Parameter(torch.tensor(2.5))
        self.first = nn.Conv1d(features + pooled, width, 5, padding="same")
        self.blocks = nn.ModuleList(
            nn.Conv1d(width, width, 3, padding="same", dilation=step) for step in (1, 2, 4)
        )
        self.last = nn.Linear(width, 64 if pooled else 16)

    def forward(self, series):
        if self.pooled:
            clock = torch.linspace(-1, 1, series.shape[1]).expand(len(series), -1)
            series = torch.cat([series, clock[..., None]], -1)
        x = self.first(4 * series.mT)
        for block in self.blocks:
            x = x + block(functional.silu(x))
        x = self.last(functional.silu(x).mT)
        return functional.normalize(x.mean(1, keepdim=True) if self.pooled else x, dim=-1)


def warped(series):
    """(desk, recording, recording) distances along a soft time warp, which has a gradient."""
    series = series[:, :, ::2]
    count, steps = series.shape[1:3]
    flat = series.flatten(1, 2)
    cost = (2.001 - 2 * flat @ flat.mT).sqrt().view(-1, count, steps, count, steps)
    first, *rest = cost.permute(2, 0, 1, 3, 4)
    total = first + 0.5 * torch.arange(steps)
    for here in rest:
        shifted = functional.pad(total, (2, 0), value=1e3)
        ways = torch.stack([total + 0.2, shifted[..., 1:-1], shifted[..., :-2] + 0.2])
        total = here - 0.1 * torch.logsumexp(-10 * ways, 0)
    return total[..., -1] / steps


def pretrain(desks, pooled):
    """Each attempt should lie nearer to its fellows than to the same person's other signs."""
    torch.manual_seed(0)
    encoder = Encoder(desks.shape[-1], pooled)
    optimizer = torch.optim.AdamW(encoder.parameters(), 3e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=BATCHES)
    sign = torch.arange(SIGNS).repeat_interleave(ATTEMPTS)
    itself = torch.eye(len(sign), dtype=torch.bool)
    fellows = (sign == sign[:, None]) & ~itself
    for _ in range(BATCHES):
        batch = desks[torch.randint(len(desks), (4,))]
        batch = batch * (1 + 0.15 * torch.randn(*batch.shape[:2], 1, batch.shape[-1]))
        batch = (batch + 0.04 * torch.randn_like(batch)).flatten(0, 1)
        distances = warped(encoder(batch).unflatten(0, (4, -1)))
        odds = (-encoder.sharpness.exp() * distances).masked_fill(itself, -1e4)
        (-odds.log_softmax(-1)[:, fellows].mean()).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return encoder.requires_grad_(False)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("wibasl")
    parser.add_argument("--users", type=int, default=3, help="2 keeps volunteer 3 aside")
    parser.add_argument("--keep", type=Path, help="a folder for the trained encoders, to reuse")
    given = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        kept = (given.keep or Path(scratch)) / "encoders.pt"
        if not kept.exists():
            desks = torch.tensor(np.stack([desk(number) for number in range(DESKS)]))
            torch.save([pretrain(desks, pooled).state_dict() for pooled in (False, True)], kept)
        states = torch.load(kept, weights_only=True)

    chosen = [f"source.path={given.wibasl}", f"task.users={given.users}"]
    real = sittings(harness.load("wibasl", chosen))
    six = ["task.labels=[thanks, yes, goodbye, hello, no, please]", "task.repeats=15"]
    every = real + sittings(harness.load("wisign", [*six, "source.traffic=ping"]))
    full = [sitting.every_view() for sitting in every]

    def show(name, distances):
        simulated = accuracy(list(zip(every, distances, strict=True))[len(real) :])
        row(name, *real_cells(real, distances[: len(real)]), f"{simulated:.1%}")

    row("", *HEADINGS, "Simulated: six signs, 23/s")
    row("---", *["--:"] * 5)
    show("No encoder", full)
    show("No encoder, the motion view alone", [{MOTION: views[MOTION]} for views in full])
    for name, pooled, state in zip(("By step", "Pooled"), (False, True), states, strict=True):
        encoder = Encoder(real[0].sketches[0].views[MOTION].shape[1], pooled)
        encoder.requires_grad_(False).load_state_dict(state)

        def view(one, encoder=encoder):
            return encoder(torch.tensor(resampled(one.views[MOTION])[None]).float())[0].numpy()

        learnt = [sitting.distances(view, VIEWS[MOTION][1]) for sitting in every]
        show(f"{name}: alone", [{MOTION: matrix} for matrix in learnt])
        for share in (0.3, 0.6):
            blends = [
                views | {MOTION: (1 - share) * unit(views[MOTION]) + share * unit(matrix)}
                for views, matrix in zip(full, learnt, strict=True)
            ]
            show(f"{name}: {share:.0%} of the motion view, with the other views", blends)


def unit(distances):
    """Scaled by the distances between the recordings that teach, which are the filled columns."""
    teach = np.flatnonzero(distances.any(0))
    return distances / distances[np.ix_(teach, teach)].mean()


if __name__ == "__main__":
    main()
