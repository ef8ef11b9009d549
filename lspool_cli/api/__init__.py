"""The Python API, which the commands call too. `lspool_cli` hands out its names."""
