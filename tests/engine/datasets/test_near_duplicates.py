import random
import string
import unicodedata
from collections import defaultdict

import numpy as np
import pytest
from msgspec.structs import replace

from corpora import annotate_document, make_entity_document, make_scored_document, train_quick_model
from projects import import_records
from softmargin.engine.datasets.dataset import (
    DUPLICATE_TEST_TEXTS,
    DUPLICATE_VALIDATION_TEXTS,
    SUGGESTED_TEST_TEXTS,
    build_dataset,
)
from softmargin.engine.datasets.duplicates import compute_signatures, find_duplicate_clusters, join_groups
from softmargin.engine.datasets.options import DatasetOptions
from softmargin.engine.domain import Category, Document, Layer, Origin, Relation, Scale, Score, Span, Split
from softmargin.engine.models.model import Model
from softmargin.engine.project import Project
from softmargin.engine.services.inspection import Inspection

TRANSFORMS = {
    "trailing space": lambda text: text + " ",
    "letter case": str.upper,
    "retweet": lambda text: f"RT @user: {text} https://example.org/a1",
    "punctuation": lambda text: f"“{text.replace(' ', ', ')}…”",
    "prefix": lambda text: f"Breaking news: {text}",
    "suffix": lambda text: f"{text} Sent from my phone",
}


def make_texts(count, word_count=14, seed=0):
    generator = random.Random(seed)
    vocabulary = ["".join(generator.choices(string.ascii_lowercase, k=generator.randint(2, 11))) for _ in range(3000)]
    return [" ".join(generator.choices(vocabulary, k=word_count)) for _ in range(count)]


def make_documents(texts, split=Split.TRAIN):
    return [
        make_scored_document(text, 1 + 4 * (index % 2), split, id=f"{split}-{index}")
        for index, text in enumerate(texts)
    ]


def make_dataset(documents, task="polarity", **options):
    return build_dataset(documents, (), Scale(), task, DatasetOptions(**options))


def cluster_texts(texts):
    return find_duplicate_clusters(compute_signatures(texts))


def count_clusters(texts):
    return len(set(cluster_texts(texts).tolist()))


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=list(TRANSFORMS))
def test_a_modified_copy_joins_only_its_original(transform):
    texts = make_texts(500)
    originals, copies = cluster_texts([*texts, *map(transform, texts)]).reshape(2, -1)
    assert len(set(originals.tolist())) == 500
    assert (originals == copies).mean() >= 0.99


@pytest.mark.parametrize(
    "texts",
    [
        ["Great!", "great", " GREAT ", "RT @a: great", "ＧＲＥＡＴ", "gre\u200bat"],
        ["Café süß", unicodedata.normalize("NFD", "café SÜSS")],
        ["Don't go", "Don’t go", "dont\tgo"],
        ["ОЧЕНЬ плохо", "очень\u00a0плохо!"],
        ["这家酒店的房间很干净，服务也非常周到", "转发：这家酒店的房间很干净服务也非常周到。"],
        ["ห้องพักสะอาดมากพนักงานบริการดีอาหารเช้าอร่อยที่สุด", "ห้องพักสะอาดมากพนักงานบริการดีอาหารเช้าอร่อยที่สุดครับ"],
        ["", " \n"],
    ],
)
def test_variants_of_one_text_form_one_cluster(texts):
    assert count_clusters(texts) == 1


def test_short_templated_and_wordless_texts_stay_distinct():
    texts = ["good", "not good", "Text 1", "Text 2", "👍", "👎", "http://a.example", "http://b.example", "\ud800", ""]
    texts += ["How do I close my account?", "How do I change my PIN?", "房间很干净", "服务非常差"]
    assert count_clusters(texts) == len(texts)


def test_megabyte_texts_and_large_clusters():
    first, second = make_texts(2, 150_000)
    assert count_clusters([first, second, first[:900_000] + " the end"]) == 2
    [template] = make_texts(1, 30)
    assert count_clusters([f"{template} {index}" for index in range(20_000)]) == 1


def test_cluster_ids_do_not_depend_on_the_input_order():
    texts = make_texts(100)
    texts += map(TRANSFORMS["suffix"], texts[:50])
    assert cluster_texts(texts).tolist() == cluster_texts(texts[::-1])[::-1].tolist()


def test_groups_and_duplicates_join_transitively():
    assert join_groups(np.array([7, 7, 3, 3, 9, 4]), [None, "a", "a", "b", "b", None]).tolist() == [0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=list(TRANSFORMS))
def test_random_labels_with_copies_give_chance_accuracy(project, transform):
    generator = random.Random(1)
    scores = {text: generator.choice([1, 5]) for text in make_texts(600)}
    scores |= {transform(text): score for text, score in scores.items()}
    import_records(project, *({"text": text, "score": score} for text, score in scores.items()))
    model = train_quick_model(list(project.documents))
    assert len(model.test) == pytest.approx(240, abs=4)
    for predictions in (model.test, model.out_of_fold):
        assert (predictions.gold == predictions.predicted).mean() == pytest.approx(0.5, abs=0.12)


def test_later_imports_follow_near_duplicates_and_the_order_of_a_file_is_irrelevant(project, tmp_path):
    texts = make_texts(100)
    records = [{"text": variant, "note": text} for text in texts for variant in (text, TRANSFORMS["prefix"](text))]
    import_records(project, *records)
    with Project.create(tmp_path / "other.softmargin") as other_project:
        import_records(other_project, *reversed(records))
        assert {(document.text, document.split) for document in other_project.documents} == {
            (document.text, document.split) for document in project.documents
        }
    import_records(project, *({"text": TRANSFORMS["retweet"](text), "note": text} for text in texts))
    splits = defaultdict(set)
    for document in project.documents:
        splits[document.note].add(document.split)
    assert sorted(map(tuple, splits.values())) == [(Split.TEST,)] * 20 + [(Split.TRAIN,)] * 80


def test_a_sampled_validation_set_and_the_folds_keep_near_duplicates_together():
    texts = make_texts(60)
    documents = make_documents([*texts, *map(str.title, texts)])
    original_folds, copy_folds = make_dataset(documents, grouped=False).fold_indices.reshape(2, -1)
    assert original_folds.tolist() == copy_folds.tolist()
    validation = make_dataset(documents, validation_share=0.2).validation
    assert len(validation) == 2 * len({instance.document.text.lower() for instance in validation}) == 24


def test_held_out_near_duplicates_in_stored_splits_are_excluded_and_counted():
    texts = make_texts(90)
    documents = [
        *make_documents(texts[:30]),
        *make_documents([*texts[30:60], texts[0].upper()], Split.VALIDATION),
        *make_documents([*texts[60:], texts[1], TRANSFORMS["suffix"](texts[2]), texts[30] + "!"], Split.TEST),
    ]
    model = train_quick_model(documents)
    assert model.split_sizes == {"train": 30, "validation": 30, "test": 30}
    assert model.excluded_counts == {DUPLICATE_VALIDATION_TEXTS: 1, DUPLICATE_TEST_TEXTS: 3}


def test_an_unlabeled_training_text_excludes_no_test_text():
    dataset = make_dataset([Document("same text", "unlabeled"), make_scored_document("Same text", 5, Split.TEST)])
    assert len(dataset.test) == 1


def test_evaluation_excludes_near_duplicates_of_training_texts(tmp_path):
    texts = make_texts(80)
    train_quick_model(make_documents(texts[:40])).save(tmp_path / "model.smodel")
    model = Model.load(tmp_path / "model.smodel")
    evaluation = Inspection(model).evaluate_on(make_documents(map(TRANSFORMS["prefix"], texts), Split.TEST)).external
    assert evaluation.seen_count == len(evaluation.results) == 40
    reordered_model = train_quick_model(make_documents(texts[39::-1]))
    assert np.array_equal(reordered_model.training_index.signatures, model.training_index.signatures)


@pytest.mark.parametrize(
    ("task", "layer", "annotation"),
    [
        *((task, Layer.SCORE, Score(5)) for task in ("score", "stars", "polarity")),
        *((task, Layer.CATEGORIES, Category("positive")) for task in ("polarity", "categories")),
        ("clauses", Layer.CLAUSES, Span(0, 3, "positive")),
        ("entities", Layer.ENTITIES, Span(0, 3, "PER")),
        ("relations", Layer.RELATIONS, Relation((0, 3), (8, 12), "visits", Layer.ENTITIES)),
    ],
)
def test_test_texts_with_accepted_suggestions_are_excluded_and_counted(task, layer, annotation):
    def make_document(suffix, split, origin):
        document = make_entity_document(f"Tim saw Oslo {suffix}", {"Tim": "PER", "Oslo": "LOC"}, split)
        return annotate_document(document, layer, [replace(annotation, origin=origin)])

    documents = [
        make_document("once", Split.TRAIN, Origin.SUGGESTED),
        make_document("twice", Split.TEST, Origin.SUGGESTED),
        make_document("today", Split.TEST, Origin.IMPORTED),
    ]
    dataset = make_dataset(documents, task)
    assert dataset.train and dataset.excluded_counts[SUGGESTED_TEST_TEXTS] == 1
    assert {instance.document.id for instance in dataset.test} == {"Tim saw Oslo today"}
