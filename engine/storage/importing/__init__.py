"""Insertion of documents and annotations from files or from another project. `Importer` is the entry point."""
