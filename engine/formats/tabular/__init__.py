"""Conversion between documents and flat records, which are JSON objects or table rows."""
