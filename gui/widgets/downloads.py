"""Downloads of pretrained models, which start only with the user's consent. Slow engine imports are deferred."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from ...engine.domain import Progress
from ..project_session import ProjectSession
from .dialogs import ask_confirmation
from .panels import NotificationAction
from .progress import run_modal_job

if TYPE_CHECKING:
    from ...engine.analysis.embeddings.model_hub import HubModel


def request_downloads(
    parent: QWidget,
    session: ProjectSession,
    names: Sequence[str],
    on_ready: Callable[[], object],
) -> bool:
    """Ask once to download the missing models among `names`, and return false if the user declines.

    The download is a cancellable job of `session.user_queue`, which displays its errors. `on_ready` is called when it
    succeeds, or immediately if no model is missing.
    """
    models = run_modal_job(parent, "Looking for the model", partial(_list_missing_models, names)) if names else []
    if not models:
        on_ready()
        return True
    question = (
        f"This needs {' and '.join(model.description for model in models)} from Hugging Face, downloaded once. "
        "Models run on this computer, and none of your texts leave it."
    )
    if is_accepted := ask_confirmation(parent, "Download a Pretrained Model", question, "Download"):
        _submit_download(session, models, on_ready)
    return is_accepted


def create_download_action(
    error: Exception, session: ProjectSession, retry: Callable[[], object]
) -> NotificationAction | None:
    """Return an action that downloads the model that `error` names and calls `retry`, or None for other errors."""
    from ...engine.analysis.embeddings.model_hub import MissingEncoderError

    if not isinstance(error, MissingEncoderError):
        return None
    if error.encoder.megabytes:  # The message of `error` already states the size and the licence.
        return "Download", partial(_submit_download, session, [error.encoder], retry)
    return "Download…", partial(request_downloads, session.notifications.window(), session, [error.encoder.name], retry)


def _list_missing_models(names: Sequence[str], progress: Progress) -> list[HubModel]:
    from ...engine.analysis.embeddings.pretrained_models import list_missing_models

    return list_missing_models(names)


def _submit_download(session: ProjectSession, models: list[HubModel], on_ready: Callable[[], object]) -> None:
    from ...engine.analysis.embeddings.model_hub import download_models

    queue = session.user_queue
    queue.submit_job("Downloading", queue.make_worker_call(download_models, models), lambda _: on_ready())
