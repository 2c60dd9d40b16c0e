"""Users' files: reading the rows to cluster, and writing the results."""
