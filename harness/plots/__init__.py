"""Plots, each a function that draws on matplotlib axes."""
