"""How `lspool-cover` chooses its clusters without weights: one module for each purpose, and the steering they share."""
