from io import BytesIO

import numpy as np
from msgspec.structs import replace

from corpora import make_entity_documents, make_reviews, train_quick_model
from softmargin.engine.domain import Split
from softmargin.engine.models.model import Model
from softmargin.engine.models.predictions import Predictions
from softmargin.engine.serialization.archive import write_archive


def assign_groups(documents, group_size):
    return [
        replace(document, group=f"{document.split}-{index // group_size}") for index, document in enumerate(documents)
    ]


def get_cluster_sizes(predictions):
    return np.unique(predictions.cluster_ids, return_counts=True)[1].tolist()


def test_stored_and_new_predictions_have_one_cluster_per_group():
    documents = [document for split in Split for document in assign_groups(make_reviews([1, 5] * 12, split), 4)]
    archive = BytesIO()
    write_archive(archive, train_quick_model(documents))
    model = Model.load(archive)
    for predictions in (model.out_of_fold, model.validation, model.test, model.predict_labeled(documents[:24])):
        assert get_cluster_sizes(predictions) == [4] * 6
    assert get_cluster_sizes(Predictions.concatenate([model.test.take([0, 1, 4]), model.test.take([2])])) == [3, 1]


def test_the_default_is_one_cluster_per_document_even_across_batches():
    documents = make_entity_documents(24)
    model = train_quick_model(documents, "entities", features=None)
    predictions = Predictions.concatenate([model.predict(documents[:2]), model.predict(documents[2:4])])
    assert get_cluster_sizes(predictions) == [2] * 4
