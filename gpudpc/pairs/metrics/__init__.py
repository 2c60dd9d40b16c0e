"""A `Geometry` for each kind of input: its tiles of distances, and bounds on their rounding."""
