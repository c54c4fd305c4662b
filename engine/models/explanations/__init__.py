"""Explanations of individual predictions."""
