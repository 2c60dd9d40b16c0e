"""Sweeps on a `dask.distributed` cluster. Importing this package does not import Dask."""

from gpudpc.distributed.local import check_client, connect

__all__ = ["check_client", "connect"]
