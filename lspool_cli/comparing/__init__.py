"""Methods side by side: who takes part, how each is run and measured on a graph or on folds, and who is best."""
