import shutil
from functools import cache

import pytest

from softmargin.engine.datasets.options import DatasetOptions
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.project import Project
from softmargin.engine.services.inspection import Inspection


@pytest.fixture(scope="session")
def get_inspection(sample_file, tmp_path_factory):
    """Return a function that trains a quick model on the sample once and inspects it. Do not modify its project."""
    with Project.open(shutil.copy(sample_file, tmp_path_factory.mktemp("inspected"))) as project:

        @cache
        def train_and_inspect(task, learner=None):
            return Inspection.of(
                project, project.train(Recipe(task, "quick", DatasetOptions(folds=2), learner=learner))
            )

        yield train_and_inspect
