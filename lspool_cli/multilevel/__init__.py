"""The multilevel engine, which every purpose runs on. `engine` has the algorithm; start there."""
