"""A run's folder: its tables, its plots and its page."""

from harness.report.folder import write_run

__all__ = ["write_run"]
