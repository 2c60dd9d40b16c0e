"""NumPy, and its primitives fused by Numba."""
