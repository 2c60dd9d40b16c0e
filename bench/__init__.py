"""The project's targets, measured beside its peers. Run each as `python -m bench.NAME`."""
