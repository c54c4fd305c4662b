"""Use cases that combine storage and models."""
