"""Computations over tiles that belong to no one method."""
