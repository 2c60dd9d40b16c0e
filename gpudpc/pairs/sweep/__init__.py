"""The one loop over tiles: tasks, precision, memory, executors and checkpoints."""
