"""Views of a trained model. `registry.py` lists the views; `results.py` and `charts.py` define what they return."""
