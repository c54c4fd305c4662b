"""Project settings, and the persisted view state of the GUI."""

from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from msgspec import Struct, field, json
from msgspec.structs import replace

from ..domain import GOLD, NULL_PROGRESS, Progress, Scale, SoftmarginError
from ..domain.languages import AUTO, validate_language
from .database import Row, Table
from .language import detect_language
from .scores import SCORES_QUERY, convert_stored_scores
from .undo_stack import Change, ChangeScope, UndoStack, UndoStep

SETTINGS = Table("settings", ("name",), ("value",))
PROJECT_KEY = ("project",)
_DETECTED_LANGUAGE_KEY = ("detected_language",)


class Settings(Struct, frozen=True):
    """The settings of a project.

    Attributes:
        scale: The range of scores.
        guidelines: The annotation guidelines.
        multilabel: Whether a document may have several categories.
        annotator: The annotator to whom edits in this file are attributed.
        text_columns: The columns that an import joined into the text. Models look for them in new files.
        language: An ISO 639-1 code, `MIXED`, or `AUTO` for the detected language.
    """

    scale: Scale = Scale()
    guidelines: str = ""
    multilabel: bool = field(default=True, name="several_categories")
    annotator: str = GOLD
    text_columns: tuple[str, ...] = ()
    language: str = AUTO


def read_settings(connection: Connection) -> Settings:
    row = SETTINGS.get(connection, PROJECT_KEY)
    return json.decode(row[0], type=Settings) if row else Settings()


def read_language(connection: Connection) -> str:
    """Return the configured language, or else the detected one. A missing detection is computed but not stored."""
    if (language := read_settings(connection).language) != AUTO:
        return language
    row = SETTINGS.get(connection, _DETECTED_LANGUAGE_KEY)
    return json.decode(row[0], type=str) if row else detect_language(connection)


def update_detected_language(connection: Connection) -> None:
    """Detect the language and store it in a separate row, so that undoing a settings change does not revert it."""
    SETTINGS.put(connection, _DETECTED_LANGUAGE_KEY, (json.encode(detect_language(connection)).decode(),))


def encode_updated_settings(connection: Connection, **changes: Any) -> Row:
    """Validate the stored settings with `changes` applied, and return them as a row of `SETTINGS`."""
    settings = replace(read_settings(connection), **changes)
    if settings.language != AUTO:
        validate_language(settings.language)
    if "scale" in changes:
        for score in connection.execute("SELECT min(score), max(score) FROM sheets").fetchone():
            if score is not None and score not in settings.scale:
                raise SoftmarginError(
                    f"The project has a score of {score:g}, outside {settings.scale}; choose a scale that includes "
                    "it, or convert the scores."
                )
    return (json.encode(settings).decode(),)


def _put_settings(step: UndoStep, **changes: Any) -> None:
    previous_bounds = read_settings(step.connection).scale.bounds
    step.put(SETTINGS, PROJECT_KEY, encode_updated_settings(step.connection, **changes))
    if read_settings(step.connection).scale.bounds != previous_bounds:
        step.guard_queries.add(SCORES_QUERY)  # An undo must not reinterpret scores that were imported later.


@dataclass(frozen=True)
class SettingsStore:
    """A project's settings, available as `project.settings`."""

    history: UndoStack

    def get(self) -> Settings:
        """Return the current settings."""
        with self.history.database.read_transaction() as connection:
            return read_settings(connection)

    def get_language(self) -> str:
        """Return the effective language: an ISO 639-1 code or `MIXED`."""
        with self.history.database.read_transaction() as connection:
            return read_language(connection)

    def update(self, **changes: Any) -> None:
        """Change settings, as one undo step.

        Args:
            changes: New values for fields of `Settings`. A new `scale` must include all stored scores, which keep
                their values; use `convert_scale` to map them.
        """
        with self.history.record_step(Change("Change settings", ChangeScope.SETTINGS)) as step:
            _put_settings(step, **changes)

    def convert_scale(self, scale: Scale, progress: Progress = NULL_PROGRESS, **changes: Any) -> None:
        """Set the scale and map the scores of all annotators to it linearly, as one undo step.

        Args:
            scale: The new scale.
            progress: Receives progress reports and can cancel the conversion.
            changes: New values for other fields of `Settings`, applied in the same step.
        """
        with self.history.record_step(
            Change(f"Convert scores to {scale}", ChangeScope.SETTINGS | ChangeScope.ANNOTATIONS)
        ) as step:
            convert_stored_scores(step, read_settings(step.connection).scale, scale, progress)
            _put_settings(step, scale=scale, **changes)

    def save_view_state(self, values: dict[str, Any]) -> None:
        """Store the JSON `values` by name, without an undo step. They are GUI state, such as the current page."""
        if changed_values := {name: value for name, value in values.items() if value != self.load_view_state(name)}:
            with self.history.database.write_transaction() as connection:
                for name, value in changed_values.items():
                    SETTINGS.put(connection, (f"view.{name}",), (json.encode(value).decode(),))

    def load_view_state(self, name: str) -> Any:
        """Return the value that `save_view_state` stored under `name`, or None."""
        with self.history.database.read_transaction() as connection:
            row = SETTINGS.get(connection, (f"view.{name}",))
            return json.decode(row[0]) if row else None
