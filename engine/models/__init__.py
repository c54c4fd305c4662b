"""Trained models: the recipe, the pipelines, their predictions and explanations. It never imports `training`."""
