"""Inverted-file (IVF) lists: rows grouped by their nearest k-means centroid."""
