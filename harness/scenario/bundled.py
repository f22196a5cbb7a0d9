"""The scenarios that ship with the package."""

from pathlib import Path

from csi.errors import InputError


def bundled_scenarios() -> dict[str, Path]:
    """Each bundled scenario's file, by name."""
    package = Path(__file__).parents[1]
    # A wheel carries the checkout's scenarios/ as harness/bundled.
    folder = package / "bundled" if (package / "bundled").is_dir() else package.parent / "scenarios"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda path: path.stem)}


def find_scenario(scenario: str | Path) -> Path:
    """The file of that name, or else the bundled scenario."""
    if Path(scenario).is_file():
        return Path(scenario)
    if found := bundled_scenarios().get(str(scenario)):
        return found
    raise InputError(f"{scenario}: no such scenario file; `harness list` names the bundled ones")
