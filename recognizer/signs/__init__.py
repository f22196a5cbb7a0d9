"""Recognizers of signs."""
