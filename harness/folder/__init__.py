"""The folder format: recordings, `labels.csv`, and a sidecar beside each recording."""

from harness.folder.writer import FolderWriter

__all__ = ["FolderWriter"]
