"""The action that opens a random sample of unlabeled test texts, whose labels measure a model's quality."""

import random
from functools import partial

from ...engine.datasets.tasks import TASKS
from ...engine.domain import Split, Status
from ...engine.storage.query.filters import Filter
from ..project_session import ProjectSession

SAMPLE_ACTION_TITLE = "Label a random sample"
_SAMPLE_SIZE = 100


def open_random_sample(session: ProjectSession, task_name: str) -> None:
    """Open the Annotate page on test texts that are unseen in the layer of the task `task_name`."""
    layer = TASKS[task_name].layer
    if not (document_ids := session.project.corpus.ids(Filter(status=(layer, Status.UNSEEN), split=Split.TEST))):
        message = "The project has no unlabelled test texts. Import more texts; a fifth of them become test texts."
        session.notifications.show_message(message, "warning", ("Import", partial(session.trigger_action, "import")))
        return
    sample_ids = random.sample(document_ids, min(len(document_ids), _SAMPLE_SIZE))
    session.navigate_to("annotate", queue=sample_ids, queue_title="Random test texts", layer=layer)
