"""Reading and writing: files, tables, graph formats, and the graphs of other libraries."""
