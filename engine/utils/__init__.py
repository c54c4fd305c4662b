"""General utilities: atomic file writes, worker processes, parallelism and ragged arrays."""
