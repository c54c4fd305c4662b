"""A read-only view of annotated text. It displays a `Scene`, and reports mouse events as `Hit` objects."""

from .scene import Arc, Focus, Hit, Mark, Scene, add_tentative_annotations, build_scene
from .view import AnnotatedTextView

__all__ = ["AnnotatedTextView", "Arc", "Focus", "Hit", "Mark", "Scene", "add_tentative_annotations", "build_scene"]
