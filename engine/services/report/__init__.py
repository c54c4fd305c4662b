"""The project report: one self-contained HTML file on the corpus, the annotation, the agreement and the models."""
