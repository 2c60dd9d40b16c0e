"""Where arrays lie, and the few block primitives that run there."""
