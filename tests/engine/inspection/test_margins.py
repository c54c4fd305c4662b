import pytest

from softmargin.engine.datasets.options import Balancing, DatasetOptions
from softmargin.engine.models.recipe import Recipe, Tuning
from softmargin.engine.services.inspection import Inspection


def test_correctly_classified_texts_are_inside_the_boundary_when_all_outputs_are_negative(sample_project):
    options, tuning = DatasetOptions(balancing=Balancing.OVERSAMPLE, folds=2), Tuning({"C": (0.1,), "gamma": (1.0,)})
    sample_project.train(Recipe("stars", "quick", options, learner="rbf_svm", tuning=tuning))
    inspection = Inspection.of(sample_project)
    training_predictions = inspection.model.predict_labeled(
        sample_project.documents.select(inspection.model.out_of_fold.document_ids)
    )
    assert (training_predictions.outputs < 0).all()
    result = inspection.view("margins", limit=None)
    error_count = (training_predictions.outputs.argmax(axis=1) != training_predictions.gold).sum()
    assert int(result.statistics[1].value) == error_count < len(training_predictions) / 10
    margins = [row[2] for row in result.tables[0].rows]
    assert margins == pytest.approx(sorted(margins))
    assert sum(margin < 0 for margin in margins) == error_count
