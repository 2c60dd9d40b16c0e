"""From the input's rows to distinct rows and their weights."""
