"""What a cover without weights preserves: one module for each value of --preserve, and the parts that they share."""
