import json
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from languages import ABBREVIATED, ABBREVIATED_CLAUSES, FRIENDLY, build_german_records
from projects import import_records, write_json_lines
from softmargin.engine.analysis import Analysis, AnalysisComponents, segment_clauses
from softmargin.engine.datasets.tasks import TASKS
from softmargin.engine.domain import Layer, SoftmarginError
from softmargin.engine.features import Feature
from softmargin.engine.models.model import Model
from softmargin.engine.models.presets import PRESETS, apply_preset_defaults
from softmargin.engine.models.recipe import Recipe
from softmargin.engine.project import Project
from softmargin.engine.services.suggestions import SuggestionRequest

ENGLISH_REVIEWS = [f"The staff were very friendly during our {days} days in the hotel." for days in range(30)]
GERMAN_REVIEWS = [record["text"] for record in build_german_records()]


def import_texts(project, texts, **options):
    return import_records(project, *({"text": text} for text in texts), **options)


@pytest.fixture
def german_project(project):
    import_records(project, *build_german_records())
    return project


@pytest.fixture
def forbid_english_models(monkeypatch):
    monkeypatch.setattr(
        AnalysisComponents, "__getitem__", lambda self, name: pytest.fail(f"English analyzer {name!r} used")
    )


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([FRIENDLY], "de"),
        (["La película es muy aburrida y demasiado larga."], "es"),
        (["这家酒店的服务很好。"], "zh"),
        (["खाना बहुत अच्छा था।"], "hi"),
        (["cheap sushi near me", "lol omg @bob 2nite", "card declined", "el pollo loco hours"], "en"),
        (["123", "😀", "", "x y z"], "en"),
        (ENGLISH_REVIEWS + GERMAN_REVIEWS[:2], "en"),
        (ENGLISH_REVIEWS + GERMAN_REVIEWS, "mixed"),
    ],
)
def test_import_detects_the_language(project, texts, expected):
    summary = import_texts(project, filter(None, texts))
    assert project.settings.get_language() == expected
    assert f"Language: {expected}." in str(summary)


def test_importing_unambiguous_english_loads_no_language_model(tmp_path):
    source = write_json_lines(tmp_path / "texts.jsonl", [{"text": text} for text in ENGLISH_REVIEWS])
    code = (
        "import sys; from softmargin.engine.project import import_into;"
        "print(import_into(*sys.argv[1:]).language, 'py3langid' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "new.softmargin", source], text=True)
    assert output.split() == ["en", "False"]


def test_a_configured_language_survives_imports_and_undo_restores_detection(project):
    import_texts(project, ENGLISH_REVIEWS)
    project.settings.update(language="nl")
    assert import_texts(project, GERMAN_REVIEWS).language == project.settings.get_language() == "nl"
    project.history.undo()
    assert project.settings.get_language() == "mixed"


def test_a_configured_language_survives_merging_a_project_into_an_empty_one(german_project, tmp_path):
    with Project.create(tmp_path / "target.softmargin") as target:
        target.settings.update(language="nl")
        assert target.import_files(german_project.path).language == "nl"


@pytest.mark.parametrize("language", ["German", "xx", "", None])
def test_an_invalid_language_is_rejected(project, language):
    with pytest.raises(SoftmarginError, match="ISO 639-1"):
        project.settings.update(language=language)
    assert project.settings.get_language() == "en"


def test_commands_set_and_show_the_language(softmargin, tmp_path):
    path, source = tmp_path / "new.softmargin", write_json_lines(tmp_path / "texts.jsonl", [{"text": FRIENDLY}])
    assert "ISO 639-1" in softmargin("import", path, source, "--language", "German")[2] and not path.exists()
    assert "Language: mixed." in softmargin("import", path, source, "--language", "mixed")[1]
    assert "Language: mixed\n" in softmargin("info", path)[1]
    softmargin("import", path, source, "--language", "auto")
    assert json.loads(softmargin("info", path, "--json")[1])["language"] == "de"


def test_a_read_only_project_without_a_stored_language_detects_it(german_project, tmp_path):
    with german_project.history.database.write_transaction() as connection:  # as stored by release 0.1.0
        assert connection.execute("DELETE FROM settings WHERE name = 'detected_language'").rowcount == 1
    path = Path(shutil.copy(german_project.path, tmp_path / "copy.softmargin"))
    path.chmod(0o444)
    content = path.read_bytes()
    with Project.open(path) as project:
        assert project.settings.get_language() == "de"
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("language", "clauses"),
    [
        ("de", ["Wir kamen am 3. Mai an,", " z. B. mit Dr. Müller bzw. Ö. Kaya.", " „Gut.“", " Äpfel, z.B. rote."]),
        ("mixed", ["Am 3. Mai gab es z. B. Fisch.", " It was good."]),
        ("de", ["gut.", " aber teuer"]),
        ("de", ["Note 3.", "\nGern wieder"]),
        ("es", ["¿Qué tal?", " Le doy un 3.", " El Sr. Pérez vino."]),
        ("fr", ["« Très bien ! »", " Il est parti."]),
        ("zh", ["服务很好，", "但是房间太小。", "他说：“不好。”", "我们走了！", "“你好”"]),
        ("ja", ["美味しかったです。", "また来ます！"]),
        ("ar", ["الطعام لذيذ.", " هل الخدمة جيدة؟", " نعم"]),
        ("hi", ["खाना अच्छा था।", " सेवा खराब थी॥", " ठीक"]),
        ("th", ["อาหารอร่อยมากเลยครับ", " แต่พนักงานบริการแย่มาก"]),
        ("de", []),
    ],
)
def test_clauses_are_split_at_punctuation(forbid_english_models, language, clauses):
    text = "".join(clauses)
    spans = segment_clauses(text, language)
    assert [text[span.start : span.end] for span in spans] == [clause.strip() for clause in clauses]
    batch = Analysis(["z", text, "“ 3.", text], AnalysisComponents(language=language)).clause_spans()
    assert batch[1] == batch[3] == spans


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("preset", PRESETS)
def test_presets_have_character_features_and_no_english_ones(task, preset):
    features = [feature.build() for feature in apply_preset_defaults(Recipe(task, preset, language="mixed")).features]
    assert not any(feature.english_only for feature in features)
    assert "character_trigrams" in {feature.name for feature in features}
    models = {feature.model for feature in features if hasattr(feature, "model")}
    assert ["multilingual" in model for model in models] == [True] * (preset == "best")


@pytest.mark.parametrize("layer", [Layer.SCORE, Layer.CATEGORIES, Layer.CLAUSES, Layer.ENTITIES])
def test_training_suggestions_and_label_checks_use_no_english_model(german_project, forbid_english_models, layer):
    import_records(german_project, {"id": "new", "split": "train", "text": "Uwe fand das Essen sehr schön."})
    model = german_project.fit(Recipe(layer.value))
    assert model.recipe.language == "de" and "own features" not in model.title
    assert german_project.assistant.get_suggestions(SuggestionRequest(layer, ("new",))).suggestions["new"]
    german_project.assistant.doubts(layer)  # forbid_english_models fails the test if this uses an English analyzer


def test_the_english_sentiment_model_suggests_only_for_english(project):
    import_records(project, {"id": "new", "split": "train", "text": FRIENDLY})
    assert project.assistant.get_suggestions(SuggestionRequest(Layer.CLAUSES, ("new",))).suggestions == {"new": []}
    project.settings.update(language="en")
    assert project.assistant.get_suggestions(SuggestionRequest(Layer.CLAUSES, ("new",))).suggestions["new"]


def test_a_saved_model_segments_in_its_language(german_project, tmp_path):
    german_project.fit(Recipe("clauses", "quick")).save(tmp_path / "clauses.smodel")
    predictions = Model.load(tmp_path / "clauses.smodel").predict([ABBREVIATED])
    assert [ABBREVIATED[slice(*prediction.span)] for prediction in predictions] == ABBREVIATED_CLAUSES


def test_a_recipe_with_features_is_independent_of_the_project_language(german_project):
    features = (Feature("pos_unigrams"), Feature("token_unigrams"))
    model = german_project.fit(Recipe("polarity", "quick", features=features))
    assert (model.recipe.features, model.pipeline.analyzers.language) == (features, "en")


def test_a_thai_classifier_learns_words_that_consist_of_the_same_letters(project):
    rng, fillers = Random(0), ["วันนี้", "เรา", "เห็น", "ที่นั่น", "มาก", "แล้ว", "ครับ", "อีก", "ของ", "เขา"]
    records = [
        {"text": "".join(rng.sample([word, *rng.sample(fillers, 5)], 6)), "categories": [category]}
        for word, category in [("กลม", "round"), ("มกล", "other")] * 60
    ]
    assert import_records(project, *records).language == "th"
    assert project.fit(Recipe("categories", "quick")).primary_metric[1] > 0.9
    assert project.fit(Recipe("categories", "quick", language="en")).primary_metric[1] < 0.7
