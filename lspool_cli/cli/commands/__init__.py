"""One thin Typer module per command. Each imports the heavy libraries only when it runs."""
