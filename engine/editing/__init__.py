"""Annotation edits as pure functions on documents. The GUI only decides when to call them."""
