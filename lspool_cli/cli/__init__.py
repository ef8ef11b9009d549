"""The command line: the commands, the batches that they run, and what they print."""
