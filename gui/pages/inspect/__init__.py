"""The Inspect page. It renders any view that the engine lists for a model, without view-specific widgets."""
