"""What every other folder builds on: array helpers, errors, limits, threads and workers."""
