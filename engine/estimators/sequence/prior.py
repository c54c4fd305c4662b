"""The initial weights of the sequence tagger, which predict a pretrained tagger's entities and keyword matches."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ...domain import Label
from .keywords import KeywordMatcher

_MAX_SCALE = 5.0
_PSEUDO_COUNT = 50  # Correct tokens added to the F1 estimate, so that a few errors do not discredit the prior.
_KEYWORD_WEIGHT_RATIO = 2.5  # A keyword match outscores the pretrained tagger's tag.
_SYNONYMS = (
    ("per", "person", "persons", "people", "pers", "individual", "individuals", "human", "humans"),
    ("loc", "location", "locations", "place", "places", "gpe", "geo", "toponym", "toponyms"),
    (
        *("org", "organization", "organisation", "organizations", "organisations", "institution", "institutions"),
        *("company", "companies", "corporation", "corporations"),
    ),
    ("misc", "miscellaneous"),
)
"""The names of each common entity type, the most general first."""
_FILLER_WORDS = frozenset(("a", "an", "the", "any", "of", "or", "and", "s", "name", "names", "entity", "entities"))


class TagPrior(NamedTuple):
    """The label that each type of the pretrained tagger, and each label of the keyword matcher, predicts."""

    type_labels: Sequence[str | None] = ()
    """None for a type that matches no label."""
    keyword_labels: Sequence[str] = ()

    @property
    def labels(self) -> list[str]:
        return sorted(filter(None, {*self.type_labels, *self.keyword_labels}))

    def build_weights(self, labels: Sequence[str]) -> np.ndarray:
        """Return the weights of the last columns of `TokenVectorizer` for the tags of `labels`."""
        blocks = [np.zeros((0, 4 * len(labels) + 1))]
        if self.type_labels:
            blocks.append(_map_tags(self.type_labels, labels) * any(self.type_labels))
        if self.keyword_labels:
            blocks.append(keyword_weights := _map_tags(self.keyword_labels, labels))
            if any(self.type_labels):  # The pretrained tagger decides wherever no keyword matches.
                keyword_weights[0] = 0
                keyword_weights *= _KEYWORD_WEIGHT_RATIO
        return np.vstack(blocks, dtype=np.float32)


def scale_by_agreement(weights: np.ndarray, vectors: np.ndarray, gold_tags: np.ndarray) -> np.ndarray:
    """Scale a prior's `weights` by 1 to `_MAX_SCALE`, increasing with its token-level F1 on `vectors` and `gold_tags`.

    A few annotations then cannot override an accurate prior, but can override one with other label definitions.
    """
    scores = vectors[:, -len(weights) :] @ weights
    tags = scores.argmax(axis=1)
    correct_count = np.count_nonzero((tags == gold_tags) & (tags > 0)) + _PSEUDO_COUNT
    f1_score = 2 * correct_count / (int(np.count_nonzero(tags) + np.count_nonzero(gold_tags)) + 2 * _PSEUDO_COUNT)
    return np.asarray(weights * np.float32(1 + (_MAX_SCALE - 1) * f1_score**3))


def build_prior(
    labels: Sequence[Label], entity_types: Sequence[str], annotated_names: Collection[str] = ()
) -> tuple[TagPrior, KeywordMatcher | None]:
    """Return the prior for `labels` and a pretrained tagger's `entity_types`, and the matcher of their keywords.

    Of several labels that match one type, those in `annotated_names` take precedence.
    """
    type_labels = [_find_label(entity_type, labels, annotated_names) for entity_type in entity_types]
    type_names = {
        (label_name, synonym)
        for label_name, entity_type in zip(type_labels, entity_types, strict=True)
        for synonym in _list_synonyms(entity_type)
    }
    keywords_by_label: dict[str, list[str]] = {}
    for label in labels:
        # A keyword that names the label's type, such as "person", is not an entity itself.
        if keywords := [keyword for keyword in label.keywords if (label.name, keyword.lower()) not in type_names]:
            keywords_by_label.setdefault(label.name, []).extend(keywords)
    matcher = KeywordMatcher(list(keywords_by_label), list(keywords_by_label.values())) if keywords_by_label else None
    return TagPrior(type_labels, list(keywords_by_label)), matcher


def _find_label(entity_type: str, labels: Sequence[Label], annotated_names: Collection[str]) -> str | None:
    """Return the label whose name, or else whose description or keywords, consist of synonyms of `entity_type`."""
    synonyms = _list_synonyms(entity_type)
    matches = [
        (label.name not in annotated_names, field_index, min(map(synonyms.index, terms)), label.name)
        for label in labels
        for field_index, text in enumerate((label.name, label.description, " ".join(label.keywords)))
        for terms in (["".join(_split_words(text))], _split_words(text))
        if terms and set(terms) <= set(synonyms)
    ]
    return min(matches)[-1] if matches else None


def _list_synonyms(entity_type: str) -> tuple[str, ...]:
    name = "".join(_split_words(entity_type)) or entity_type
    return name, *next((synonyms for synonyms in _SYNONYMS if name in synonyms), ())


def _split_words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", text.lower()) if word not in _FILLER_WORDS]


def _map_tags(source_labels: Sequence[str | None], labels: Sequence[str]) -> np.ndarray:
    """Return the indicator matrix from the tags of `source_labels` to those of `labels`. None maps to O."""
    columns = [
        0 if name is None else 1 + prefix * len(labels) + labels.index(name)
        for prefix in range(4)
        for name in source_labels
    ]
    return np.eye(4 * len(labels) + 1)[[0, *columns]]
