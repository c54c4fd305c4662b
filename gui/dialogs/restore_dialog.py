"""The dialog that selects a backup to restore."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from ...engine.domain import SoftmarginError
from ...engine.storage.backups import Backup, list_backups
from ..widgets.controls import create_label
from ..widgets.dialogs import Dialog
from ..widgets.tables import Table

_REASON_TITLES = {"routine": "while you worked", "replaced": "before a restore", "before-import": "before an import"}


def ask_backup(parent: QWidget, project_path: Path, is_damaged: bool = False) -> Backup | None:
    """Return the selected backup of `project_path`, or None if the user cancels."""
    backups = list_backups(project_path)
    if not backups:
        raise SoftmarginError(
            f"{project_path.name} is damaged and has no backups beside it; look for a copy elsewhere."
            if is_damaged
            else f"{project_path.name} has no backups yet; they are created while it is open."
        )
    table = Table("Backups")
    table.show_rows(("Made", "Occasion", "Size"), list(map(_format_row, backups)))
    table.selectRow(0)
    explanation = f"{project_path.name} is damaged. " * is_damaged
    explanation += "Choose the state to go back to. The project as it is now is kept among the backups."
    dialog = Dialog(parent, "Restore a Backup", create_label(explanation, wrap=True), table, accept_text="Restore")
    return backups[table.currentIndex().row()] if dialog.run_modal() else None


def format_backup_time(backup: Backup) -> str:
    return f"{backup.created.astimezone():%Y-%m-%d %H:%M:%S}"


def _format_row(backup: Backup) -> tuple[str, str, str]:
    reason = _REASON_TITLES.get(backup.reason, backup.reason.replace("-", " "))
    return format_backup_time(backup), reason, f"{backup.path.stat().st_size / 1e6:,.1f} MB"
