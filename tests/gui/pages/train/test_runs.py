from qt_driver import get_visible_text
from softmargin.engine.datasets.options import Balancing, DatasetOptions
from softmargin.engine.models.recipe import Recipe


def test_latest_models_of_one_task_show_same_metric(synchronous_worker, open_page, sample_project, wait_until_idle):
    for balancing in (Balancing.NONE, Balancing.WEIGHTS):
        sample_project.train(Recipe("polarity", "quick", DatasetOptions(balancing=balancing, folds=2)))
    page = open_page(sample_project, "train", task="polarity")
    wait_until_idle()
    assert get_visible_text(page).count("Macro-F1") == 2
    assert "Accuracy" not in get_visible_text(page)
