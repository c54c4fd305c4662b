"""Editor tools: the keyboard and mouse handling for each annotation type."""

from .....engine.domain.layers import AnnotationType
from .base import Tool
from .document_labels import CategoryTool, ScoreTool
from .relations import RelationTool
from .segments import SegmentTool
from .spans import SpanTool

TOOL_CLASSES: dict[AnnotationType, type[Tool]] = {
    AnnotationType.SPAN: SpanTool,
    AnnotationType.SEGMENT: SegmentTool,
    AnnotationType.RELATION: RelationTool,
    AnnotationType.SCORE: ScoreTool,
    AnnotationType.CATEGORY: CategoryTool,
}
"""The editor creates one tool per layer, of the class for `layer.spec.annotation_type`."""
