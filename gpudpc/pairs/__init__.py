"""Metrics, and the one loop over blocks of pairs."""
