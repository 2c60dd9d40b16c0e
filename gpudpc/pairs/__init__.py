"""Computations over pairs of rows. Each of `metrics`, `sweep`, `ivf` and `reductions` builds on
those before it.
"""
