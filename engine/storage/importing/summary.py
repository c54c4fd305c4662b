"""The counts and the message that summarize an import."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from ...formats import OptionMessage, ReadOption
from ...utils.pluralize import format_count

ImportOutcome = Literal[
    "added",
    "known",
    "updated",
    "conflicting",
    "outdated",
    "reopened",
    "other_split",
    "other_note",
    "removed",
    "suggested",
]
"""The results that an import can have for a document. Each is a field of `ImportSummary`."""

_WARNING_TEMPLATES = {
    "outdated": "Left as a newer file, or the annotator's own, has them: {:,}.",
    "reopened": "Open for adjudication again after a correction: {:,}.",
    "other_split": "Kept in the split that the project has them in: {:,}.",
    "other_note": "With another note in the project, which was kept: {:,}.",
    "removed": "Left out since they were removed from the project: {:,}.",
}


@dataclass
class ImportSummary:
    """The result of an import. Each integer field is a number of documents.

    Attributes:
        added: New documents.
        known: Documents whose id already existed.
        updated: Existing documents that received annotations.
        conflicting: Documents whose local annotations differ from the imported ones and were kept.
        outdated: Documents whose imported annotations are older than the stored ones.
        reopened: Documents whose finished gold set was reopened by an annotator's correction.
        other_split: Documents that kept a split which differs from the imported one.
        other_note: Documents that kept a note which differs from the imported one.
        removed: Documents that were skipped because they had been removed from the project.
        suggested: Documents that received imported suggestions.
        notes: Warnings from reading the files and matching their labels.
        authors: The annotators whose project files were merged.
        language: The project's language after the import.
    """

    added: int = 0
    known: int = 0
    updated: int = 0
    conflicting: int = 0
    outdated: int = 0
    reopened: int = 0
    other_split: int = 0
    other_note: int = 0
    removed: int = 0
    notes: list[str] = field(default_factory=list)
    authors: list[str] = field(default_factory=list)
    language: str = field(default="", compare=False)
    suggested: int = 0
    _counted_ids: defaultdict[ImportOutcome, set[str]] = field(
        default_factory=lambda: defaultdict(set), repr=False, compare=False
    )

    def record_outcome(self, outcome: ImportOutcome, ids: Collection[str]) -> None:
        """Increase the count of `outcome` by the documents with `ids`."""
        if self.authors:  # Annotators' files overlap, and each document is counted once.
            ids = set(ids) - self._counted_ids[outcome]
            self._counted_ids[outcome].update(ids)
        setattr(self, outcome, getattr(self, outcome) + len(ids))

    @property
    def warnings(self) -> list[str]:
        """The messages that need the user's attention."""
        conflict_warning = OptionMessage(
            t"Labelled differently in the project, whose labels were kept: {self.conflicting:,}; "
            t"{ReadOption.ANNOTATOR} keeps the file's beside them, and {ReadOption.REPLACE_LABELS} in their place."
        )
        warnings = [
            template.format(count) for name, template in _WARNING_TEMPLATES.items() if (count := getattr(self, name))
        ]
        return [*[conflict_warning] * bool(self.conflicting), *warnings, *self.notes]

    def __str__(self) -> str:
        if self.authors:
            names = " and ".join(filter(None, (", ".join(self.authors[:-1]), self.authors[-1])))
            sentences = [f"Merged the work of {names}, with new labels for {format_count(self.updated, 'text')}."]
            sentences += [f"Added {format_count(self.added, 'new text')}."] * bool(self.added)
        else:
            sentences = [f"Imported {format_count(self.added, 'new text')}."]
            if self.known:
                location = "the project or an earlier file" if self.added else "the project"
                updates = "" if self.suggested else f", with new labels for {self.updated:,}"
                sentences.append(f"Already in {location}: {self.known:,}{updates}.")
            if self.suggested:
                sentences.append(
                    f"Stored suggestions for {format_count(self.suggested, 'text')}, to review in Annotate."
                )
        sentences += [f"Language: {self.language}."] * bool(self.language)
        return OptionMessage(" ".join(sentences), *(t" {warning}" for warning in self.warnings))
