"""Sweeps on a `dask.distributed` cluster. Importing this package does not import Dask."""

from gpudpc.distributed.local import connect

__all__ = ["connect"]
