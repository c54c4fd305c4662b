"""Categories from few labels or none, with the real embedding model under the preset "best"."""

import numpy as np
import pytest
from msgspec.structs import replace

from corpora import make_categorized_document, make_topic_documents
from files import read_csv_rows, round_trip_archive
from projects import import_records, write_json_lines
from softmargin.engine.datasets.options import DatasetOptions, Mapping
from softmargin.engine.domain import STARTER_LABELS, Document, Label, Layer, Scale, SoftmarginError, Split
from softmargin.engine.estimators.self_training import fit_soft_label_svm
from softmargin.engine.models.model import Model
from softmargin.engine.models.presets import apply_preset_defaults
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.services.inspection import Inspection
from softmargin.engine.training.train import prepare_training_data, preview_training, refit_model, train_model

TEXTS = {
    "cooking": [
        "Simmer the soup with garlic and onions.",
        "Bake the bread in a hot oven.",
        "This recipe needs butter and flour.",
        "Fry the onions in olive oil.",
        "Season the sauce with salt and garlic.",
        "A recipe for a creamy tomato soup.",
        "Roast the chicken in the oven with butter.",
        "Whisk the eggs into the flour.",
    ],
    "sports": [
        "The striker scored a late goal.",
        "Our team won the league match.",
        "The coach praised the goalkeeper.",
        "She won the tennis final in three sets.",
        "The referee stopped the match after a foul.",
        "The team signed a new striker.",
        "Fans cheered the goal in the stadium.",
        "The coach led them to the league title.",
    ],
    "weather": [
        "Heavy rain is expected tomorrow.",
        "A storm brings strong wind tonight.",
        "The forecast promises sunshine.",
        "Snow and frost are expected overnight.",
        "Clouds and rain will cover the coast.",
        "Temperatures drop as the wind turns north.",
        "The forecast warns of fog and frost.",
        "Thunder and hail came with the storm.",
    ],
}
NEW_TEXTS = ["Stir garlic into the soup.", "The goalkeeper saved a goal.", "A storm with strong wind."]
KEYWORDS = {"cooking": ("recipe", "oven", "soup"), "sports": ("goal", "match", "coach"), "weather": ("rain", "storm")}
NAMED_LABELS = [Label(Layer.CATEGORIES, name) for name in TEXTS]
KEYWORD_LABELS = [replace(label, keywords=KEYWORDS[label.name]) for label in NAMED_LABELS]
BEST, STANDARD = Recipe("categories", "best"), Recipe("categories")

both_priors = pytest.mark.parametrize(
    ("recipe", "labels"), [(BEST, NAMED_LABELS), (STANDARD, KEYWORD_LABELS)], ids=["best", "standard"]
)


def make_documents(labels_per_class=0):
    return [
        make_categorized_document(text, [name]) if index < labels_per_class else Document(text, text, Split.TRAIN)
        for name, texts in TEXTS.items()
        for index, text in enumerate(texts)
    ]


def train_category_model(documents, labels=NAMED_LABELS, recipe=BEST):
    return train_model(documents, labels, Scale(), recipe)


def predict_classes(model, texts=NEW_TEXTS):
    return [prediction.predicted for prediction in model.predict(texts)]


@both_priors
@pytest.mark.parametrize("labels_per_class", [0, 1, 3])
def test_predicts_one_category_from_few_labels_or_none(recipe, labels, labels_per_class):
    documents = make_documents(labels_per_class)
    assert preview_training(documents, labels, Scale(), recipe).validation_error is None
    model = round_trip_archive(train_category_model(documents, labels, recipe))
    assert predict_classes(model) == list(TEXTS)
    assert all(1 / 3 < prediction.confidence < 0.99 for prediction in model.predict(NEW_TEXTS))
    assert len(model.out_of_fold) == 3 * labels_per_class
    assert model.pipeline.get_weights() is not None


@both_priors
def test_trains_without_any_text(recipe, labels):
    model = train_category_model([], labels, recipe)
    assert predict_classes(model, ["A soup recipe.", "A goal in the match.", "Rain and a storm."]) == list(TEXTS)


@both_priors
def test_labels_of_one_class_keep_the_other_classes(recipe, labels):
    documents = [make_categorized_document(TEXTS["cooking"][0], ["cooking"]), *make_documents()[1:]]
    assert predict_classes(train_category_model(documents, labels, recipe)) == list(TEXTS)


@both_priors
def test_test_texts_change_no_weight(recipe, labels):
    test_documents = [
        make_categorized_document(NEW_TEXTS[0], ["sports"], Split.TEST),
        make_categorized_document(NEW_TEXTS[1], ["music", "weather"], Split.TEST),
        Document(NEW_TEXTS[2], "unlabeled", Split.TEST),
    ]
    expected, actual = (
        train_category_model(make_documents(2) + extra, labels, recipe) for extra in ([], test_documents)
    )
    np.testing.assert_array_equal(actual.pipeline.predictor.weights, expected.pipeline.predictor.weights)
    np.testing.assert_array_equal(actual.predict(NEW_TEXTS).confidence, expected.predict(NEW_TEXTS).confidence)


@both_priors
def test_a_label_does_not_affect_its_out_of_fold_outputs(recipe, labels):
    outputs = [
        train_category_model(
            [make_categorized_document(NEW_TEXTS[0], [name]), *make_documents()], labels, recipe
        ).out_of_fold.outputs
        for name in ("cooking", "sports")
    ]
    np.testing.assert_array_equal(*outputs)


def test_keywords_generalize_to_the_words_that_occur_with_them():
    texts = ["Garlic, butter, onions", "League title", "Strong wind"]
    assert predict_classes(train_category_model(make_documents(), KEYWORD_LABELS, STANDARD), texts) == list(TEXTS)


def test_descriptions_define_categories_with_opaque_names():
    descriptions = {"A": "football and tennis", "B": "rain, wind and sunshine", "C": "recipes and meals"}
    labels = [Label(Layer.CATEGORIES, name, description=description) for name, description in descriptions.items()]
    assert predict_classes(train_category_model(make_documents(), labels)) == ["C", "A", "B"]


def test_merged_labels_share_their_keywords():
    recipe = replace(STANDARD, dataset=DatasetOptions(Mapping(names={"sports": "other", "weather": "other"})))
    assert predict_classes(train_category_model(make_documents(), KEYWORD_LABELS, recipe)) == [
        "cooking",
        "other",
        "other",
    ]


def test_unused_starter_labels_are_not_classes():
    assert train_category_model(make_documents(), [*STARTER_LABELS, *NAMED_LABELS]).classes == list(TEXTS)


def test_an_unused_label_without_a_definition_is_dropped_once_many_texts_are_labeled():
    labels = [*NAMED_LABELS, Label(Layer.CATEGORIES, "music")]
    assert "music" in train_category_model(make_documents(2), labels).classes
    assert train_category_model(make_documents(8), labels).classes == list(TEXTS)


@both_priors
@pytest.mark.parametrize("is_explicit", [False, True])
def test_predicts_several_categories_after_an_example_or_on_request(recipe, labels, is_explicit):
    documents = make_documents(0 if is_explicit else 2)
    if not is_explicit:
        documents.append(make_categorized_document("Rain stopped the match.", ["sports", "weather"]))
    model = train_category_model(documents, labels, replace(recipe, dataset=DatasetOptions(multilabel=is_explicit)))
    assert predict_classes(round_trip_archive(model)) == [(name,) for name in TEXTS]
    assert predict_classes(model, ["Heavy rain and a storm at the league match."]) == [("sports", "weather")]


def test_learns_a_single_category_from_texts_without_it():
    documents = make_documents()
    for index in (0, 1, 2, 8, 9, 16, 17):
        documents[index] = make_categorized_document(documents[index].text, ["cooking"] * (index < 8))
    assert predict_classes(train_category_model(documents, NAMED_LABELS[:1])) == [("cooking",), (), ()]


@pytest.mark.parametrize(("document_count", "has_keywords"), [(40, False), (520, True)])
def test_standard_is_supervised_without_keywords_or_with_many_labels(document_count, has_keywords):
    documents = make_topic_documents(document_count)
    labels = [Label(Layer.CATEGORIES, documents[0].categories[0], keywords=("rain",) * has_keywords)]
    expected, actual = (
        train_category_model(documents + make_documents(), labels, replace(STANDARD, prior=p)) for p in (False, None)
    )
    np.testing.assert_array_equal(actual.pipeline.predictor.weights, expected.pipeline.predictor.weights)


@pytest.mark.parametrize(
    ("recipe", "labels", "message"), [(STANDARD, NAMED_LABELS, "keywords"), (BEST, NAMED_LABELS[:1], "two categories")]
)
def test_the_error_names_what_the_prior_lacks(recipe, labels, message):
    with pytest.raises(SoftmarginError, match=message):
        train_category_model(make_documents(), labels, recipe)


@both_priors
def test_refit_has_the_weights_of_a_fit(recipe, labels):
    training_data = prepare_training_data(make_documents(3), labels, Scale(), recipe)
    refitted = refit_model(train_category_model(make_documents(1), labels, recipe), training_data)
    expected = train_category_model(make_documents(3), labels, recipe)
    np.testing.assert_array_equal(refitted.pipeline.predictor.weights, expected.pipeline.predictor.weights)


def test_other_languages_use_the_multilingual_embedding():
    features = apply_preset_defaults(replace(BEST, language="de")).features
    (model_name,) = (feature.parameters["model"] for feature in features if feature.type == "embedding")
    assert "multilingual" in model_name


def test_soft_label_svm_matches_scikit_learn():
    from sklearn.svm import LinearSVC

    rng = np.random.default_rng(0)
    matrix, positive_weights, negative_weights = rng.normal(size=(60, 5)), *rng.random((2, 60, 1))
    predictor = fit_soft_label_svm(matrix, positive_weights, negative_weights, 0.3)
    expected = LinearSVC(C=0.3, intercept_scaling=100, tol=1e-8).fit(
        np.vstack([matrix, matrix]), np.repeat([1, 0], 60), np.append(positive_weights, negative_weights)
    )
    np.testing.assert_allclose(predictor.compute_outputs(matrix)[:, 0], expected.decision_function(matrix), atol=1e-3)


@pytest.mark.parametrize(("options", "expected"), [((), "MULTICLASS"), (("--multilabel",), "MULTILABEL")])
def test_commands_train_and_predict_without_annotations(project, softmargin, tmp_path, options, expected):
    import_records(project, *({"text": document.text, "split": "train"} for document in make_documents()))
    for name in TEXTS:
        project.labels.add(Layer.CATEGORIES, name)
    model_path, output_path = tmp_path / "model.smodel", tmp_path / "predictions.csv"
    outcome = softmargin("train", project.path, "--task", "categories", "--preset", "best", "-o", model_path, *options)
    assert outcome.code == 0, outcome.err
    assert "24 unlabelled texts" in outcome.err
    assert Model.load(model_path).target_type.name == expected
    input_path = write_json_lines(tmp_path / "new.jsonl", [{"text": text} for text in NEW_TEXTS])
    assert softmargin("predict", model_path, input_path, "-o", output_path).code == 0
    assert [row["prediction"] for row in read_csv_rows(output_path)] == list(TEXTS)


def test_inspection_shows_the_weights_and_the_note_of_a_self_trained_model(project):
    import_records(
        project,
        *(
            {"text": text, "split": "train"} | ({"categories": [name]} if index < 7 else {})
            for name, texts in TEXTS.items()
            for index, text in enumerate(texts)
        ),
    )
    project.train(BEST)
    inspection = Inspection.of(project)
    assert "self-trained" in str(inspection.view("summary"))
    assert inspection.view("weights").tables
