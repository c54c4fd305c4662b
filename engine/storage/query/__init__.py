"""Corpus-wide queries: search, filtering, sorting and statistics."""
