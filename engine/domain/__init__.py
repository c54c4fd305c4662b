"""Immutable values that all other packages share. This package performs no I/O."""

from .annotations import GOLD, Annotation, AnnotationSet, Category, Origin, Relation, Score, Span, SpanOffsets, Status
from .documents import Document, Split
from .errors import Cancelled, SoftmarginError
from .interval_set import IntervalSet
from .labels import PALETTE, STARTER_LABELS, Label
from .layers import SPAN_LAYERS, AnnotationType, Layer, LayerSpec
from .progress import NULL_PROGRESS, Progress, ProgressIterable
from .scale import Scale

__all__ = [
    "GOLD",
    "NULL_PROGRESS",
    "PALETTE",
    "SPAN_LAYERS",
    "STARTER_LABELS",
    "Annotation",
    "AnnotationSet",
    "AnnotationType",
    "Cancelled",
    "Category",
    "Document",
    "IntervalSet",
    "Label",
    "Layer",
    "LayerSpec",
    "Origin",
    "Progress",
    "ProgressIterable",
    "Relation",
    "Scale",
    "Score",
    "SoftmarginError",
    "Span",
    "SpanOffsets",
    "Split",
    "Status",
]
