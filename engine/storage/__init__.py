"""The project file: one SQLite database with texts, labels, annotations and models."""
