"""Every option, declared once. The command line, the API and the batch runner all take theirs from here.

Nothing in this folder imports NumPy, so that `--help` and shell completion answer at once.
"""
