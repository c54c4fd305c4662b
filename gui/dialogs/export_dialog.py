"""The dialog that asks for the format and output path of an export."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from ...engine.formats import get_writable_formats
from ...engine.project import Project
from ...engine.utils.pluralize import format_count
from ..widgets.controls import STRETCH, ComboBox, create_label
from ..widgets.dialogs import Dialog, select_output_path
from ..widgets.forms import FormLayout


def ask_export_target(parent: QWidget, project: Project) -> tuple[Path, str] | None:
    """Return the output path and the format name for exporting `project`, or None if the user cancels."""
    formats = get_writable_formats()
    description_label = create_label(role="muted", wrap=True)
    description_label.setMinimumHeight(2 * description_label.fontMetrics().lineSpacing())

    def update_description() -> None:
        description_label.setText(formats[format_combo_box.value].export_description)

    format_combo_box = ComboBox("Format", {name: format.title for name, format in formats.items()}, update_description)
    format_combo_box.set_value("jsonl")
    update_description()
    heading = create_label(f"Export {format_count(len(project.documents), 'text')} and their annotations", "heading")
    form = FormLayout(("Format", format_combo_box))
    dialog = Dialog(parent, "Export", heading, form, description_label, STRETCH, accept_text="Choose a file…")
    if not dialog.run_modal():
        return None
    selected_format = formats[format_combo_box.value]
    suffix = selected_format.suffixes[0]
    # A project is often named after its source file, which the default path must not overwrite.
    default_path = project.path.with_name(f"{project.path.stem} export{suffix}")
    output_path = select_output_path(parent, "Export", default_path, f"{selected_format.title} (*{suffix})")
    return (output_path, selected_format.name) if output_path else None
