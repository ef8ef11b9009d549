"""What every other folder builds on: the data types, attribute roles, errors, limits, threads and workers."""
