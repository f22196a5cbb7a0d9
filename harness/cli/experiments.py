"""The commands that run a scenario."""

from pathlib import Path
from typing import Annotated

import typer

import harness
from harness.cli.options import Jobs, Overrides, Reader, ScenarioArgument, Scheduler

app = typer.Typer()


@app.command()
def run(
    scenario: ScenarioArgument,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A new folder, or an interrupted run's [default: runs/NAME]."
        ),
    ] = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    recognizer: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE.py:CLASS", help="Also score your class with fit and predict."),
    ] = None,
    reader: Reader = None,
) -> None:
    """Run an experiment and write its report."""
    from harness.console import say
    from harness.report.terminal import show_summary

    loaded = harness.load(scenario, overrides or ())
    done = harness.run(
        loaded, out, jobs, scheduler=scheduler, recognizers=recognizer or (), reader=reader
    )
    if done.outcomes:
        show_summary(done.outcomes)
    else:
        say("This run is already finished, and nothing has changed.")
    say(f"Report: {done.report}", "bold")


@app.command()
def simulate(
    scenario: ScenarioArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or an interrupted one.")],
    overrides: Overrides = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a scenario's simulated trials as a folder of recordings."""
    from harness.console import say

    count = harness.simulate(
        harness.load(scenario, overrides or ()), out, jobs, scheduler=scheduler
    )
    say(f"{count:,} simulated trials are in {out}")
