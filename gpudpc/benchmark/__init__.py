"""Timing whole fits on each backend, against what the machine can do."""
