"""One thin module for each command. Each imports the heavy libraries only when it runs."""
