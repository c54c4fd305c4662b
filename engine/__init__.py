"""Softmargin without a window."""
