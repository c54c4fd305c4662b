import pytest
from msgspec.structs import replace

from corpora import make_entity_document
from softmargin.engine.analysis import Analysis
from softmargin.engine.datasets.dataset import build_dataset
from softmargin.engine.datasets.instances import NEGATIVE_CLASS
from softmargin.engine.datasets.negative_sampling import sample_training_candidates
from softmargin.engine.datasets.options import DatasetOptions, Mapping, Negatives
from softmargin.engine.domain import Layer, Scale, Status

LECTURE_DOCUMENT = make_entity_document(
    "tim works in cupertino. san fran is his home. as a cook, he cooks all day.",
    {"tim": "PER", "cupertino": "LOC", "san fran": "LOC"},
)
PERSONS_ONLY = Mapping(names={"LOC": None})


def sample_phrases(document, strategy, mapping=PERSONS_ONLY, ratio=None):
    """Return the positive and the negative phrases that `strategy` samples from `document`."""
    dataset = build_dataset([document], (), Scale(), "entities", DatasetOptions(mapping, negatives=strategy))
    candidates = sample_training_candidates(dataset, dataset.train, Analysis([document.text]), ratio)
    phrases = [
        (document.text[slice(*instance.span)], instance.target)
        for instance in candidates.to_instances(dataset.train, dataset.classes)
    ]
    return [
        [phrase for phrase, label in phrases if (label == NEGATIVE_CLASS) == negative] for negative in (False, True)
    ]


def replace_annotation_set(**changes):
    return LECTURE_DOCUMENT.with_annotation_set(replace(LECTURE_DOCUMENT.get_annotation_set(Layer.ENTITIES), **changes))


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        (Negatives.ENTITIES, "cupertino|san fran"),
        (Negatives.CONTENT_WORDS, "works|cupertino|san|fran|home|cook|cooks|day"),
        (Negatives.NOUN_PHRASES, "cupertino|san fran|home|cook|he|day"),
        (Negatives.TOKENS, "works|in|cupertino|.|san|fran|is|his|home|.|as|a|cook|,|he|cooks|all|day|."),
    ],
)
def test_negatives_match_the_lecture_example(strategy, expected):
    assert sample_phrases(LECTURE_DOCUMENT, strategy) == [["tim"], expected.split("|")]


@pytest.mark.parametrize("strategy", Negatives)
def test_no_negative_overlaps_a_positive(strategy):
    document = make_entity_document("The old Ritz hotel pleased us.", {"Rit": "ORG"})
    assert not any("Rit" in phrase for phrase in sample_phrases(document, strategy, Mapping())[1])


def test_the_ratio_limits_negatives():
    positives, negatives = sample_phrases(LECTURE_DOCUMENT, Negatives.TOKENS, Mapping(), ratio=2)
    assert (positives, len(negatives)) == (["tim", "cupertino", "san", "fran"], 8)


@pytest.mark.parametrize("strategy", Negatives)
@pytest.mark.parametrize("changes", [{"status": Status.STARTED}, {"labels_added_later": frozenset({"PER"})}])
def test_only_an_annotation_set_finished_for_every_class_gives_negatives(strategy, changes):
    assert sample_phrases(replace_annotation_set(**changes), strategy) == [["tim"], []]


def test_a_disputed_sentence_gives_no_negatives():
    negatives = sample_phrases(replace_annotation_set(disputed_ranges=((24, 74),)), Negatives.TOKENS)[1]
    assert negatives == ["works", "in", "cupertino", "."]
