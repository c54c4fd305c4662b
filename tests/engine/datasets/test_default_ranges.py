import pytest

from corpora import make_scored_document
from softmargin.engine.datasets.options import DatasetOptions, Mapping
from softmargin.engine.datasets.targets import TargetExtractor, create_default_ranges
from softmargin.engine.domain import Scale


@pytest.mark.parametrize("task", ["polarity", "stars"])
@pytest.mark.parametrize("scale", [Scale(), Scale(1, 10), Scale(-2, 2, 0.5)])
def test_default_ranges_give_the_classes_of_the_task(task, scale):
    documents = [make_scored_document(str(score), score) for score in Scale(scale.low, scale.high, 0.125).points]
    ranges = create_default_ranges(task, scale)
    expected, actual = (
        TargetExtractor.from_corpus(task, DatasetOptions(mapping), documents, (), scale).extract_instances(documents)
        for mapping in (Mapping(), Mapping(ranges=ranges))
    )
    assert ranges and actual == expected
