import csv
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from softmargin.engine.datasets.options import DatasetOptions, Mapping, Range
from softmargin.engine.domain import Category, Document, Layer, Score, SoftmarginError, Span, Split, Status
from softmargin.engine.estimators.base import MISSING_INDEX
from softmargin.engine.inspection.views.error_analysis import classify_span_errors
from softmargin.engine.inspection.views.model_comparison import DATA_CHANGED_REMARK
from softmargin.engine.inspection.views.summary import STALE_MODEL_WARNING
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.services.inspection import Inspection
from softmargin.engine.training.train import ANNOTATED_SENTIMENT_NOTE, train_model

INPUT_TEXT = "Tim was kind, but the room in Paris was dirty."
TASKS_AND_LEARNERS = [
    ("score", None),
    ("polarity", "rbf_svm"),
    ("categories", None),
    ("relations", None),
    ("entities", None),
]


def open_link(inspection, link, limit=None):
    return inspection.view(link.view, link.options, limit)


def index_rows_by_name(table):
    return {row[0]: row[1:] for row in table.rows}


@pytest.mark.parametrize(("task", "learner"), TASKS_AND_LEARNERS)
def test_every_view_has_tables_and_valid_links(get_inspection, task, learner):
    inspection = get_inspection(task, learner)
    for view in inspection.list_views():
        if not view.retrains and view.name != "compare":
            result = inspection.view(view.name, {"text": INPUT_TEXT} if view.name == "try" else {}, limit=3)
            assert result.tables
            assert all(len(row) == len(table.headers) for table in result.tables for row in table.rows)
            for chart_or_table in (*result.charts, *result.tables):
                for link in filter(None, chart_or_table.links[:1]):
                    linked_result = open_link(inspection, link, 3)
                    assert linked_result.tables and all(
                        str(table) in str(linked_result) for table in linked_result.tables
                    )


@pytest.mark.parametrize("task", ["polarity", "categories", "entities"])
def test_confusion_cell_count_equals_row_count_of_linked_view(get_inspection, task):
    inspection = get_inspection(task)
    (heatmap,) = inspection.view("confusion").charts
    row_counts = [sum(len(table.rows) for table in open_link(inspection, link).tables) for link in heatmap.links]
    assert row_counts == np.ravel(heatmap.values).tolist()


def test_errors_are_sorted_by_descending_absolute_error(get_inspection):
    rows = get_inspection("score").view("errors").tables[0].rows
    absolute_errors = [abs(float(gold) - float(predicted)) for _, gold, predicted in rows]
    assert absolute_errors[0] > absolute_errors[-1]
    assert absolute_errors == pytest.approx(sorted(absolute_errors, reverse=True), abs=0.011)


def test_entity_errors_are_classified_by_type(get_inspection):
    inspection = get_inspection("entities")
    text = "We stayed in Paris and then in London and Maria was kind to us in Berlin."
    first, second, *other_predictions = inspection.model.predict([text])
    mislabeled_span = Span(*first.span, next(name for name in inspection.model.classes if name != first.predicted))
    spans = [Span(3, 9, "PER"), mislabeled_span, Span(second.span[0] - 3, second.span[1], second.predicted)]
    evaluation = inspection.evaluate_on(
        [Document(text).with_annotations(Layer.ENTITIES, spans).with_status(Layer.ENTITIES, Status.FINISHED)]
    )
    counts = {
        error_type: row[1] for error_type, row in index_rows_by_name(evaluation.view("error-kinds").tables[0]).items()
    }
    assert counts == {"missed": 1, "spurious": len(other_predictions), "wrong border": 1, "wrong type": 1}
    assert len(evaluation.view("errors").tables[0].rows) == 3 + len(other_predictions)
    assert "[stayed]" in evaluation.view("errors", {"kind": "missed"}).tables[0].rows[0][0]


def test_breakdown_partitions_the_results(get_inspection):
    inspection = get_inspection("polarity")
    [columns] = (view.options[0].choices for view in inspection.list_views() if view.name == "breakdown")
    assert len(columns) > 1
    for column in columns:
        table = inspection.view("breakdown", {"column": column}).tables[0]
        assert sum(row[1] for row in table.rows) == len(inspection.results)
        assert len(open_link(inspection, table.links[0]).tables[0].rows) == table.rows[0][1]


def test_weights_are_searchable_and_link_to_occurrences(get_inspection):
    inspection = get_inspection("score")
    table = inspection.view("weights", {"search": 'UNIGRAM "breakfast"'}).tables[0]
    assert [row[0] for row in table.rows] == ['token unigram "breakfast"']
    occurrences = open_link(inspection, table.links[0])
    assert occurrences.locations
    assert all("[breakfast]" in row[0].lower() for row in occurrences.tables[0].rows)


def make_marked_documents(get_marker):
    """Return documents of random tokens in two classes, each ending in `get_marker(label)`."""
    generator, documents = np.random.default_rng(0), []
    for index in range(160):
        label = "ab"[index % 2]
        text = " ".join([*(f"w{token_id}" for token_id in generator.integers(40, size=8)), get_marker(label)])
        document = Document(text, str(index), Split.TEST if index >= 60 else Split.TRAIN)
        documents.append(document.with_annotations(Layer.CATEGORIES, [Category(label)]))
    return documents


@pytest.mark.parametrize(
    ("get_marker", "expected_prefix"), [("is{}".format, "Reliable"), (lambda label: "", "Do not rely")]
)
def test_quality_note_distinguishes_informative_from_random_features(get_inspection, get_marker, expected_prefix):
    model = train_model(
        make_marked_documents(get_marker), [], get_inspection("score").model.scale, Recipe("categories", "quick")
    )
    assert Inspection(model).view("summary").notes[0].text.startswith(expected_prefix)


def test_external_evaluation_excludes_training_texts(get_inspection, sample_documents):
    inspection = get_inspection("score")
    summary = inspection.evaluate_on(sample_documents, "all").view("summary")
    external_rmse, held_out_rmse = index_rows_by_name(summary.tables[0])["RMSE"][:2]
    assert external_rmse.value == pytest.approx(held_out_rmse.value)
    assert "trained on them" in str(summary)
    with pytest.raises(SoftmarginError, match="labelled"):
        inspection.evaluate_on([Document("No label.")])


@pytest.mark.parametrize("task", ["score", "entities"])
def test_comparison_with_a_copy_finds_no_difference(get_inspection, task):
    inspection = get_inspection(task)
    copy_id = inspection.project.models.add(inspection.model)
    result = inspection.view("compare", {"other": str(copy_id)})
    assert result.notes[0].text.startswith("Neither")
    assert all(row[3].value == 0 and row[4] == 1 for row in result.tables[0].rows)
    assert result.tables[0].rows[0][1].value == pytest.approx(inspection.model.primary_metric[1])


def test_changed_training_data_is_flagged(get_inspection, sample_project):
    model_id = sample_project.models.add(get_inspection("score").model)
    assert DATA_CHANGED_REMARK not in str(Inspection.of(sample_project).view("history"))
    document_id = get_inspection("score").model.out_of_fold.document_ids[0]
    sample_project.documents.edit(
        "Score", document_id, lambda document: document.with_annotations(Layer.SCORE, [Score(2.5)])
    )
    assert DATA_CHANGED_REMARK in str(Inspection.of(sample_project, model_id).view("history"))
    assert STALE_MODEL_WARNING in str(Inspection.of(sample_project, model_id).view("summary"))


def test_results_with_annotated_sentiment_are_flagged(get_inspection):
    model = get_inspection("score").model
    annotated_model = type(model)(**vars(model) | {"recipe": replace(model.recipe, local_sentiment="annotated")})
    result = Inspection(annotated_model).view("scatter")
    assert result.notes[0].text == ANNOTATED_SENTIMENT_NOTE
    assert all("annotated sentiment" in chart_or_table.title for chart_or_table in (*result.charts, *result.tables))


def test_saved_table_has_numeric_interval_columns(get_inspection, tmp_path):
    get_inspection("score").view("summary").tables[0].save(tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        header, (metric, value, low, high, *_), _ = csv.reader(file)
    assert header[:4] == ["Metric", "Model", "Model low", "Model high"]
    assert metric == "RMSE"
    assert float(low) < float(value) < float(high)


@pytest.mark.parametrize(
    ("name", "options", "expected_message"),
    [
        ("confusion", {}, "scatter"),
        ("weights", {"colour": "red"}, "search"),
        ("breakdown", {"column": "none"}, "length in words"),
        ("explanation", {"document": "gone"}, "no text with the id"),
    ],
)
def test_invalid_request_error_lists_the_valid_values(get_inspection, name, options, expected_message):
    with pytest.raises(SoftmarginError, match=expected_message):
        get_inspection("score").view(name, options)


def test_recipe_view_lists_the_mapping_and_title_names_a_nondefault_learner(sample_project):
    options = DatasetOptions(Mapping(ranges=(Range(1, 2, "poor"), Range(4, 5, "fine")), names={"fine": "good"}))
    sample_project.train(Recipe("polarity", "quick", options, learner="rocchio"))
    rows = Inspection.of(sample_project).view("recipe").tables[0].rows
    assert [value for name, value in rows if name == "Target mapping"] == [
        "1 to 2 → poor",
        "4 to 5 → fine",
        "fine → good",
    ]
    assert sample_project.models.list()[0].title == "Polarity, quick, Rocchio (no. 1)"


def test_boundary_errors_are_paired_within_one_document():
    rows = [  # document id, start, end, gold class, predicted class
        ("a", 0, 10, 0, MISSING_INDEX),
        ("b", 0, 4, MISSING_INDEX, 0),
        ("a", 10, 12, MISSING_INDEX, 0),
        ("a", 6, 9, MISSING_INDEX, 0),
        ("a", 2, 4, MISSING_INDEX, 1),
        ("b", 4, 8, 0, MISSING_INDEX),
    ]
    document_ids, starts, ends, gold, predicted = zip(*rows, strict=True)
    results = SimpleNamespace(
        document_ids=document_ids,
        spans=np.transpose([starts, ends]),
        gold=np.array(gold),
        predicted=np.array(predicted),
    )
    error_types, predicted_rows = classify_span_errors(results)
    assert error_types.tolist() == ["wrong border", "spurious", "spurious", "", "", "missed"]
    assert predicted_rows == {0: 4}


def test_explanation_of_training_text_includes_out_of_fold_prediction(get_inspection):
    inspection = get_inspection("score")
    out_of_fold = next(iter(inspection.model.out_of_fold))
    statistics = inspection.view("explanation", {"document": out_of_fold.document}).statistics
    assert [statistic.title for statistic in statistics] == ["Predicted", "Held out", "True"]
    assert float(statistics[1].value) == pytest.approx(out_of_fold.predicted, abs=0.005)


def test_clause_sentiment_model_is_explained_by_clauses(sample_project):
    inspection = Inspection(sample_project.fit(Recipe("polarity", dataset=DatasetOptions(folds=2))))
    text = "The room was filthy. The staff were rude. The bed was awful. The view was wonderful."
    rows = inspection.view("try", {"text": text}).tables[0].rows
    assert ("The staff were rude", "for") in rows
    assert ("The view was wonderful", "against") in rows


def test_tuning_heatmap_marks_the_selected_parameters(get_inspection):
    inspection = get_inspection("polarity", "rbf_svm")
    chart = inspection.view("tuning").charts[0]
    row, column = chart.selected_cell
    selected_parameters = {
        chart.y_title: float(chart.row_labels[row]),
        chart.x_title: float(chart.column_labels[column]),
    }
    assert selected_parameters == inspection.model.parameters
