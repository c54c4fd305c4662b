"""JSON summaries of stored projects and models, for the fixture generator and for the tests that read the fixtures."""

import json
import re
import zipfile

from msgspec import to_builtins

from softmargin.engine.datasets.tasks import TASKS

NEW_TEXTS = [
    "Nora at the Hotel Belmira was kind, but the room in Lisbon was dirty.",
    "We loved the pool because it was warm. Breakfast cost extra, so we skipped it.",
    "Zoë 😀 slept badly in Oslo.",
]


def list_stored_types(archive_file):
    """Return the `@serializable` tags in an archive."""
    with zipfile.ZipFile(archive_file) as archive:
        return set(re.findall(r'"\$class":"([^"]+)"', archive.read("contents.json").decode()))


def summarize_predictions(predictions):
    fields = ("document", "predicted", "gold", "confidence", "interval", "span", "target")
    return _normalize_json([{name: getattr(prediction, name) for name in fields} for prediction in predictions])


def summarize_project(project):
    """Summarize only the fields of format 1, so that later fields leave the result unchanged."""
    settings = project.settings.get()
    return _normalize_json(
        {
            "settings": [settings.scale.low, settings.scale.high, settings.guidelines, settings.multilabel],
            "labels": [[label.layer, label.name, label.color, label.value] for label in project.labels.all()],
            "annotators": project.team.list_annotators(),
            "models": [[entry.id, entry.name, entry.task, entry.fingerprint] for entry in project.models.list()],
            "fingerprints": {
                task: [project.compute_fingerprint(task, flag) for flag in (False, True)] for task in TASKS
            },
            "documents": {
                document.id: {
                    "details": [document.text, document.split, document.group, document.note, document.flag],
                    "metadata": document.metadata,
                    "overlap": project.team.is_in_overlap(document.id),
                    "sheets": {
                        f"{annotation_set.layer} {annotation_set.annotator}": [
                            annotation_set.status,
                            sorted(annotation_set.labels_added_later),
                            annotation_set.annotations,
                        ]
                        for annotation_set in document.annotation_sets
                    },
                }
                for document in project.documents
            },
        }
    )


def _normalize_json(value):
    return json.loads(json.dumps(to_builtins(value)))
