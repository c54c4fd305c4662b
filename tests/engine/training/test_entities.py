import pytest
from msgspec.structs import replace

from corpora import make_entity_document, make_entity_documents, train_quick_model
from softmargin.engine.datasets.options import Balancing, DatasetOptions, Mapping, Negatives
from softmargin.engine.datasets.preview import NO_NEGATIVES_WARNING
from softmargin.engine.domain import Document, Layer, Split
from softmargin.engine.models.model import Model
from softmargin.engine.models.recipe import Tuning
from softmargin.engine.services.prediction_export import iter_csv_rows

TRAIN, TEST = make_entity_documents(30), make_entity_documents(25, Split.TEST)
NEW_DOCUMENT = Document("Ann Lee flew to San Diego as a cook.", "new")


def train_entity_model(documents=TRAIN + TEST, learner=None, **options):
    tuning = Tuning() if learner else Tuning({"C": (1.0,)})
    return train_quick_model(
        documents, "entities", None, learner=learner, tuning=tuning, dataset=DatasetOptions(folds=2, **options)
    )


def predict_entities(model):
    return [(row["text"], row["prediction"]) for row in iter_csv_rows(model, [NEW_DOCUMENT])]


@pytest.fixture(scope="module")
def sequence_model():
    return train_entity_model()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"negative_ratio": 2, "balancing": Balancing.WEIGHTS},
        {"negatives": Negatives.NOUN_PHRASES},
        {"negatives": Negatives.CONTENT_WORDS, "negative_ratio": 1},
        {"learner": "naive_bayes"},
    ],
)
def test_entities_are_predicted_in_raw_text(options, tmp_path):
    train_entity_model(**options).save(tmp_path / "model.smodel")
    model = Model.load(tmp_path / "model.smodel")
    assert predict_entities(model) == [("Ann Lee", "PER"), ("San Diego", "LOC")]
    assert model.summary.startswith("Span F1")
    assert model.primary_metric[1] > 0.8
    assert (model.out_of_fold.gold >= 0).sum() == 60
    weights = model.get_weights()
    assert weights.values.shape == (len(weights.output_names), len(weights.feature_names))


def test_model_without_negatives_has_a_warning_and_is_evaluated_on_raw_text():
    model = train_entity_model(negatives=Negatives.ENTITIES)
    assert NO_NEGATIVES_WARNING in model.notes
    assert "cook" in dict(predict_entities(model))
    assert model.primary_metric[1] < 0.7


def test_ignored_type_is_not_predicted():
    model = train_entity_model(mapping=Mapping(names={"LOC": None, "PER": "person"}))
    assert predict_entities(model) == [("Ann Lee", "person")]


def test_validation_texts_are_not_used_for_fitting():
    validation = [
        make_entity_document(f"Zed sang {index} songs.", {"Zed": "BAND"}, Split.VALIDATION) for index in range(20)
    ]
    model = train_entity_model([*TRAIN, make_entity_document("Tim met Zed.", {"Tim": "PER"}), *validation])
    assert model.classes == ["LOC", "PER"]
    assert {row.gold for row in model.validation} >= {"BAND"}
    assert "BAND" not in {row.predicted for row in model.validation}
    assert set(model.out_of_fold.document_ids) == {document.id for document in TRAIN} | {"Tim met Zed."}
    assert {"tim", "zed", "sang"}.intersection(model.pipeline.out_of_domain_detector.common_words) == {"tim"}


def test_type_error_has_one_row_and_boundary_error_has_two(sequence_model):
    document = make_entity_document(NEW_DOCUMENT.text, {"Ann": "PER", "San Diego": "ORG"})
    assert [(row.span, row.gold, row.predicted) for row in sequence_model.predict_labeled([document])] == [
        ((0, 3), "PER", None),
        ((0, 7), None, "PER"),
        ((16, 25), "ORG", "LOC"),
    ]


def test_predictions_that_annotations_cannot_refute_are_not_evaluated(sequence_model):
    document = make_entity_document(NEW_DOCUMENT.text, {"Ann Lee": "PER"})
    for fields in ({"labels_added_later": frozenset({"LOC"})}, {"disputed_ranges": ((13, 36),)}):
        incomplete = document.with_annotation_set(replace(document.get_annotation_set(Layer.ENTITIES), **fields))
        assert [row.predicted for row in sequence_model.predict_labeled([incomplete])] == ["PER"]
    unfinished = make_entity_document(NEW_DOCUMENT.text, {"Ann Lee": "PER"}, finished=False)
    assert not len(sequence_model.predict_labeled([unfinished]))


def test_training_texts_get_their_out_of_fold_spans(sequence_model):
    rows = list(iter_csv_rows(sequence_model, [TRAIN[0], Document("", "empty")]))
    assert [(row["prediction"], row["gold"], row["remark"]) for row in rows] == [
        ("PER", "PER", "out of fold"),
        ("LOC", "LOC", "out of fold"),
    ]
