"""The model file format: the archive, and the registry of stored types."""
