"""The search compiled for the CPU."""
