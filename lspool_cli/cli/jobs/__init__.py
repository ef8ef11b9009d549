"""Work that may be spread over processes or a cluster: batches of files, and comparisons."""
