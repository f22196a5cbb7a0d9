"""The scenario file: its schema, its reader and its sweeps."""
