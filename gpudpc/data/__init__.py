"""Where the input's rows lie, their validation, and the distinct rows with their weights."""
