"""The folder format: recordings, `labels.csv`, and a sidecar beside each recording."""
