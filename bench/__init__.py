"""The project's own benchmarks: its targets, beside its peers. Run each as `python -m bench.NAME`."""
