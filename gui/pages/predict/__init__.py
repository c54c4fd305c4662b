"""The Predict page: a preview and a CSV export of predictions."""
