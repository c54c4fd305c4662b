from collections import Counter

import numpy as np
import pytest

from corpora import make_reviews, make_scored_document
from softmargin.engine.datasets.balancing import balance_classes
from softmargin.engine.datasets.dataset import DUPLICATE_TEST_TEXTS, build_dataset
from softmargin.engine.datasets.options import Balancing, DatasetOptions
from softmargin.engine.domain import Scale, Split

LECTURE_LABELS = np.repeat([0, 1, 2], [1000, 500, 100])


def make_dataset(documents, task="polarity", seed=0, **options):
    return build_dataset(documents, (), Scale(), task, DatasetOptions(**options), seed)


def test_stored_splits_are_preserved_and_test_texts_with_a_training_copy_are_excluded():
    documents = [
        make_scored_document("a", 1),
        make_scored_document("b", 5, id="duplicate"),
        make_scored_document("b", 5, Split.TEST),
        make_scored_document("c", 2, Split.VALIDATION),
    ]
    dataset = make_dataset(documents)
    assert [[instance.document.id for instance in split] for split in dataset.splits.values()] == [
        ["a", "duplicate"],
        ["c"],
        [],
    ]
    assert dataset.excluded_counts == {DUPLICATE_TEST_TEXTS: 1}


def test_folds_are_stratified_and_seeded():
    documents = make_reviews([5] * 90 + [1] * 10)
    folds = make_dataset(documents).fold_indices
    assert np.bincount(folds[:90]).tolist() == [18] * 5
    assert np.bincount(folds[90:]).tolist() == [2] * 5
    assert (folds == make_dataset(documents).fold_indices).all()
    assert (folds != make_dataset(documents, seed=1).fold_indices).any()


def test_groups_and_identical_texts_share_a_fold():
    documents = [
        make_scored_document(f"text {index}", index % 5 + 1, group=f"hotel {index % 8}") for index in range(40)
    ]
    documents += [make_scored_document("Great!", 5, id=f"duplicate {index}") for index in range(5)]
    folds = make_dataset(documents).fold_indices
    assert all(len(set(folds[hotel:40:8])) == 1 for hotel in range(8))
    ungrouped_folds = make_dataset(documents, grouped=False).fold_indices
    assert any(len(set(ungrouped_folds[hotel:40:8])) > 1 for hotel in range(8))
    assert len(set(folds[40:])) == len(set(ungrouped_folds[40:])) == 1


def test_one_group_for_all_texts_does_not_prevent_folds():
    assert set(
        make_dataset(
            [make_scored_document(f"text {index}", index % 5 + 1, group="hotel") for index in range(20)]
        ).fold_indices
    ) == set(range(5))


def test_a_sampled_validation_set_is_stratified():
    dataset = make_dataset(make_reviews([5] * 80 + [1] * 20), validation_share=0.25)
    assert Counter(instance.target for instance in dataset.validation) == {"positive": 20, "negative": 5}
    assert len(dataset.train) == 75


@pytest.mark.parametrize(("balancing", "class_size"), [(Balancing.UNDERSAMPLE, 100), (Balancing.OVERSAMPLE, 1000)])
def test_resampling_matches_the_lecture_example(balancing, class_size):
    row_indices, _ = balance_classes(LECTURE_LABELS, balancing, seed=0)
    assert np.bincount(LECTURE_LABELS[row_indices]).tolist() == [class_size] * 3
    assert len(set(row_indices)) == min(3 * class_size, len(LECTURE_LABELS))


def test_weights_sum_to_the_same_total_in_each_class():
    row_indices, weights = balance_classes(LECTURE_LABELS, Balancing.WEIGHTS, seed=0)
    assert np.bincount(LECTURE_LABELS[row_indices], weights) == pytest.approx([1600 / 3] * 3)


def test_only_rare_classes_are_weighted_by_default():
    imbalanced_reviews = make_reviews([5] * 95 + [1] * 5)
    assert make_dataset(imbalanced_reviews).balancing is Balancing.WEIGHTS
    assert make_dataset(imbalanced_reviews, "score").balancing is Balancing.NONE
    assert make_dataset(make_reviews([1, 2, 3, 4, 5] * 20)).balancing is Balancing.NONE
