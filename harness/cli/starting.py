"""The commands that help to write a scenario."""

import typer

app = typer.Typer()
