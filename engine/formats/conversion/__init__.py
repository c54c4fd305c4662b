"""Conversion between Softmargin's annotations and those of other annotation tools."""
