"""UIMA XMI, as exported by INCEpTION and as used by the ArguAna TripAdvisor corpus."""

import io
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ..domain import AnnotationSet, Document, Layer, SoftmarginError
from .conversion import inception
from .conversion.annotations import RawRelation, RawSpan, create_annotation_set, resolve_annotations
from .core import limits
from .core.options import OffsetUnit
from .core.registry import DetectionPriority, Format
from .core.source import Source
from .tabular import value_parsers
from .tabular.annotation_fields import create_document_level_sets
from .tabular.json_io import convert_to_type

_ID_ATTRIBUTE = "{http://www.omg.org/XMI}id"
_NON_FEATURE_ATTRIBUTES = {_ID_ATTRIBUTE, "sofa", "begin", "end", "Governor", "Dependent"}
_STRUCTURAL_TYPES = {"Token", "Sentence", "Paragraph", "DocumentMetaData", "DocumentAnnotation", "TagsetDescription"}
_ARGUANA_TYPES = {"Fact", "Opinion", "ProductFeature", "Sentiment"}


class _Element(NamedTuple):
    qualified_name: str
    """The type name with its package, because namespace prefixes vary between files."""
    name: str
    attributes: dict[str, str]

    def to_span(self, label: str) -> RawSpan:
        offsets = [self.attributes.get("begin", 0), self.attributes.get("end", 0)]
        start, end = convert_to_type(offsets, tuple[int, int], "pair of offsets")
        return RawSpan(start, end, label, self.attributes.get(_ID_ATTRIBUTE))


def _detect_format(source: Source) -> bool:
    return source.suffix == ".xmi" or "http:///uima/cas.ecore" in source.head


def _read_documents(source: Source) -> Iterator[Document]:
    elements = [element for element in _iter_elements(source) if element.name not in _STRUCTURAL_TYPES]
    sofas = [
        element.attributes for element in elements if element.name == "Sofa" and "sofaString" in element.attributes
    ]
    if not sofas:
        raise SoftmarginError("The file has no Sofa that contains a text; export it again as UIMA CAS XMI.")
    sofa = next((sofa for sofa in sofas if sofa.get("sofaID") == "_InitialView"), sofas[0])
    source.notes.add_warning("Left out {additional view} of a text.", len(sofas) - 1)
    if len(sofas) > 1:
        elements = [element for element in elements if element.attributes.get("sofa") == sofa.get(_ID_ATTRIBUTE)]
    is_arguana = any(element.name in _ARGUANA_TYPES and "webanno" not in element.qualified_name for element in elements)
    create_document = _create_arguana_document if is_arguana else _create_inception_document
    yield create_document(source, sofa["sofaString"], elements)


def _create_inception_document(source: Source, text: str, elements: list[_Element]) -> Document:
    spans, relations = [], []
    for element in (element for element in elements if "end" in element.attributes):
        type_name, attributes = element.qualified_name, element.attributes
        features = [feature for feature in attributes if feature not in _NON_FEATURE_ATTRIBUTES]
        feature = inception.find_label_feature(features)
        value = attributes[feature] if feature else ""
        if inception.is_linguistic_layer(type_name) or type_name.startswith("org.apache.uima"):
            source.notes.add_warning(f"Left out {{annotation}} of the type {element.name}.")
        elif "Governor" in attributes:
            relations.append(RawRelation(attributes["Governor"], attributes.get("Dependent"), value))
        else:
            spans.append(element.to_span(inception.get_span_label(source, value, type_name)))
            source.notes.add_warning(f"Labelled {{span}} by the feature “{feature}” alone.", len(features) > 1)
    return inception.create_document(source, text, spans, relations)


def _create_arguana_document(source: Source, text: str, elements: list[_Element]) -> Document:
    statements, product_features = [], []
    score_sets: tuple[AnnotationSet, ...] = ()
    for element in elements:
        if element.name in ("Fact", "Opinion"):
            polarity = "neutral" if element.name == "Fact" else element.attributes.get("polarity", "").lower()
            statements.append(element.to_span(polarity))
        elif element.name == "ProductFeature":
            product_features.append(element.to_span(element.name))
        elif element.name == "Sentiment":
            score = value_parsers.parse_score(element.attributes.get("score"), source.options.scale)
            score_sets = create_document_level_sets(score, None)
        elif "sofa" in element.attributes and element.name != "View":
            source.notes.add_warning(f"Left out {{annotation}} of the type {element.name}.")
    spans, _ = resolve_annotations(source, text, sorted(statements), [], OffsetUnit.UTF16)
    clause_set = create_annotation_set(
        source, Layer.CLAUSES, [replace(span, label=span.label or None) for span in spans]
    )
    return inception.create_document(source, text, product_features, [], [clause_set, *score_sets])


def _iter_elements(source: Source) -> Iterator[_Element]:
    """Yield the children of the root element of `source`."""
    from defusedxml import ElementTree

    source.check_single_text_size()
    with source.file.open() as stream:
        content = stream.read()
    limits.check_limit(content.count(b"<") + content.count(b"="), limits.MAX_VALUE_COUNT, "elements and attributes")
    depth = 0
    try:
        for event, node in ElementTree.iterparse(io.BytesIO(content), ("start", "end"), forbid_dtd=True):
            depth += 1 if event == "start" else -1
            limits.check_limit(depth, limits.MAX_NESTING_DEPTH, "levels of nesting")
            if event == "end" and depth == 1:
                limits.check_limit(len(node.tag), 1000, "characters in a type name")
                namespace, _, name = node.tag.rpartition("}")
                package = namespace.removeprefix("{http:///").removesuffix(".ecore").replace("/", ".")
                yield _Element(f"{package}.{name}", name, dict(node.attrib))
                node.clear()
    except ElementTree.ParseError as error:
        source.line = error.position[0]
        raise SoftmarginError("The XML is invalid or truncated; export it again.") from None
    except ValueError, LookupError:
        raise SoftmarginError(
            "The file declares a DTD or an unknown encoding, which is not allowed; export it again."
        ) from None


FORMATS = (
    Format(
        "xmi",
        "UIMA XMI",
        (".xmi", ".xml"),
        _read_documents,
        detect=_detect_format,
        priority=DetectionPriority.SIGNATURE,
    ),
)
