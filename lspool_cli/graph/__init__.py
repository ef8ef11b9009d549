"""The data types: `Graph` and `Assignment`, attribute columns and their roles, and the sparse adjacency."""
