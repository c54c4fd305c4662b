"""The editor card: the text view and its controls."""
