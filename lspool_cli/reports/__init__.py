"""What people look at: terminal tables, comparison reports and pictures."""
