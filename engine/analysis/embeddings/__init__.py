"""Pretrained transformer encoders: download, inference and the vector cache."""
