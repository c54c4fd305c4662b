"""The window's names for read options."""

from ...engine.formats import ReadOption, render_message


def get_option_label(option: ReadOption) -> str:
    """Return the label of the import dialog's control for `option`."""
    return option.name.replace("_", " ").capitalize()


def render_with_labels(message: object) -> str:
    """Return `str(message)` with each read option named by the label of its control."""
    return render_message(message, lambda option: f"“{get_option_label(option)}”")
