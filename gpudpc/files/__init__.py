"""Users' files: reading the rows to cluster, and writing the results."""

from gpudpc.files.dataset import Dataset, in_memory
from gpudpc.files.reading import read, read_columns
from gpudpc.files.tables import write_table

__all__ = ["Dataset", "in_memory", "read", "read_columns", "write_table"]
