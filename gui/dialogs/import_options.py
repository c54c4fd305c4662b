"""The controls for `ReadOptions`."""

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QWidget

from ...engine.domain import Scale
from ...engine.formats import FileLayout, OffsetUnit, ReadOption, ReadOptions, ScoreConversion, get_formats
from ...engine.formats.tabular.column_roles import OPTIONS_BY_ROLE
from ..widgets.controls import STRETCH, ComboBox, create_column, create_label
from ..widgets.forms import FormLayout, create_check_box, create_line_edit
from ..widgets.option_labels import get_option_label
from ..widgets.panels import CollapsibleSection

_DELIMITER_TITLES = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Vertical bar"}
_ENCODING_TITLES = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western (Windows)",
    "mac_roman": "Western (Mac)",
    "cp850": "Western (DOS)",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp1258": "Vietnamese",
    "gb18030": "Chinese (simplified)",
    "big5": "Chinese (traditional)",
    "cp932": "Japanese",
    "cp949": "Korean",
}
_OFFSET_UNIT_TITLES = {
    OffsetUnit.CODE_POINTS: "Code points",
    OffsetUnit.UTF16: "UTF-16 units",
    OffsetUnit.GRAPHEMES: "Graphemes",
}
_ROLE_ORDER = ("score", "categories", "group", "id", "split")
_MAX_JOINED_COLUMN_COUNT = 5


def create_conversion_combo_box(on_change: Callable[[], object]) -> ComboBox:
    titles = {
        None: "No conversion",
        ScoreConversion.IMPORTED: "Imported scores",
        ScoreConversion.PROJECT: "Project scores",
    }
    return ComboBox(get_option_label(ReadOption.CONVERT_SCORES), titles, on_change=on_change)


class ReadOptionsPanel(QWidget):
    def __init__(self, scale: Scale | None, on_change: Callable[[], object]) -> None:
        """`scale` is that of the target project, or None if there is no such project."""
        super().__init__()
        self._on_change = on_change
        self._detected_text_column: str | None = None
        self._format_box = self._create_option_box(ReadOption.FORMAT)
        self._encoding_box = self._create_option_box(ReadOption.ENCODING)
        self._delimiter_box = self._create_option_box(ReadOption.DELIMITER)
        self._worksheet_box = self._create_option_box(ReadOption.WORKSHEET)
        self._offsets_box = self._create_option_box(ReadOption.OFFSETS)
        self._tag_column_box = self._create_option_box(ReadOption.TAG_COLUMN)
        self._text_boxes = [
            self._create_option_box(ReadOption.TEXT_COLUMN),
            *(
                _create_combo_box("Joined with", self._on_joined_column_changed)
                for _ in range(_MAX_JOINED_COLUMN_COUNT)
            ),
        ]
        self._role_boxes = {role: self._create_option_box(OPTIONS_BY_ROLE[role]) for role in _ROLE_ORDER}
        self._scale_edit = self._create_option_edit(ReadOption.SCALE, str(scale or Scale()))
        self._conversion_box = create_conversion_combo_box(on_change)
        self._annotator_edit = self._create_option_edit(ReadOption.ANNOTATOR, "Nobody: the labels are gold")
        self._id_prefix_edit = self._create_option_edit(ReadOption.ID_PREFIX)
        self._no_header_box = create_check_box("No header: the first row is data", on_change)
        self._empty_is_finished_box = create_check_box("Empty is finished: there was nothing to label", on_change)
        self._replace_labels_box = create_check_box("Replace labels that the project has already", on_change)
        self.as_suggestions_box = create_check_box("As suggestions: review the labels in Annotate", on_change)
        self._file_form = _create_form(
            self._format_box, self._encoding_box, self._delimiter_box, self._worksheet_box, self._tag_column_box
        )
        self._column_form = _create_form(*self._text_boxes, *self._role_boxes.values())
        self._column_heading = create_label("Columns", "heading")
        label_form = _create_form(self._scale_edit, self._conversion_box, self._annotator_edit)
        advanced_form = _create_form(self._id_prefix_edit, self._offsets_box)
        self.setLayout(
            create_column(
                create_label("File", "heading"),
                self._file_form,
                self._column_heading,
                self._column_form,
                create_label("Labels", "heading"),
                label_form,
                self._empty_is_finished_box,
                self.as_suggestions_box,
                CollapsibleSection("More options", advanced_form, self._no_header_box, self._replace_labels_box),
                STRETCH,
            )
        )
        label_form.set_row_visible(self._conversion_box, scale is not None)
        self._offsets_box.set_options({None: "Automatic", **_OFFSET_UNIT_TITLES})
        self._tag_column_box.set_options({None: "Automatic", **{column: str(column) for column in range(2, 21)}})
        self.set_file_layout(FileLayout())

    def get_options(self) -> ReadOptions:
        scale_text = self._scale_edit.text()
        return ReadOptions(
            format=self._format_box.value,
            encoding=self._encoding_box.value,
            delimiter=self._delimiter_box.value,
            worksheet=self._worksheet_box.value,
            header=not self._no_header_box.isChecked(),
            text_columns=tuple(combo_box.value for combo_box in self._text_boxes if combo_box.value),
            id_column=self._role_boxes["id"].value,
            score_column=self._role_boxes["score"].value,
            category_column=self._role_boxes["categories"].value,
            group_column=self._role_boxes["group"].value,
            split_column=self._role_boxes["split"].value,
            tag_column=self._tag_column_box.value,
            offsets=self._offsets_box.value,
            scale=Scale.parse(scale_text) if scale_text.strip() else None,
            annotator=self._annotator_edit.text().strip() or None,
            id_prefix=self._id_prefix_edit.text(),
            empty_is_finished=self._empty_is_finished_box.isChecked(),
            replace_labels=self._replace_labels_box.isChecked(),
            convert_scores=self._conversion_box.value,
            as_suggestions=self.as_suggestions_box.isChecked(),
        )

    def set_file_layout(self, layout: FileLayout) -> None:
        """Show the controls and items that apply to `layout`, with the detected value in each “Automatic” item."""
        format_titles = {name: format.title for name, format in get_formats().items()}
        encoding_title = layout.encoding.upper().replace("WINDOWS", "Windows").removesuffix("-SIG")
        _set_items(self._format_box, format_titles.get(layout.format), format_titles)
        _set_items(self._encoding_box, encoding_title, _ENCODING_TITLES)
        _set_items(self._delimiter_box, _DELIMITER_TITLES.get(layout.delimiter), _DELIMITER_TITLES)
        _set_items(self._worksheet_box, None, {title: title for title in layout.worksheets})
        self._file_form.set_row_visible(self._encoding_box, not layout.worksheets)
        self._file_form.set_row_visible(self._delimiter_box, bool(layout.delimiter or self._delimiter_box.value))
        self._file_form.set_row_visible(self._worksheet_box, len(layout.worksheets) > 1)
        self._file_form.set_row_visible(self._tag_column_box, layout.format == "conll")
        self._update_column_controls(layout)

    def _update_column_controls(self, layout: FileLayout) -> None:
        column_boxes = (*self._text_boxes, *self._role_boxes.values())
        selected_columns = [combo_box.value for combo_box in column_boxes if combo_box.value]
        columns = {name: name for name in (*layout.columns, *selected_columns)}
        self._detected_text_column = next(iter(layout.roles.get("text", ())), None)
        _set_items(self._text_boxes[0], self._detected_text_column, columns)
        self._column_heading.setVisible(bool(columns))
        self._column_form.set_row_visible(self._text_boxes[0], bool(columns))
        # Another tool's records often contain only a text and an id, which leaves no column to assign.
        assigned_columns = {name for names in layout.roles.values() for name in names}
        has_assignable_columns = bool(layout.sample_rows or columns.keys() - assigned_columns)
        for role, combo_box in self._role_boxes.items():
            detected_column = next(iter(layout.roles.get(role, ())), None)
            _set_items(combo_box, detected_column or "none", {"": "None", **columns})
            is_visible = has_assignable_columns or bool(detected_column) or combo_box.value is not None
            self._column_form.set_row_visible(combo_box, is_visible)
        for index, combo_box in enumerate(self._text_boxes[1:], 1):
            combo_box.set_options({None: "Nothing", **columns})
            is_next = index == 1 or self._text_boxes[index - 1].value
            self._column_form.set_row_visible(combo_box, bool((has_assignable_columns and is_next) or combo_box.value))

    def _on_joined_column_changed(self) -> None:
        if not self._text_boxes[0].value:  # Otherwise the joined column would replace the detected one.
            self._text_boxes[0].set_value(self._detected_text_column)
        self._on_change()

    def _create_option_box(self, option: ReadOption) -> ComboBox:
        return _create_combo_box(get_option_label(option), self._on_change)

    def _create_option_edit(self, option: ReadOption, placeholder: str = "") -> QLineEdit:
        return create_line_edit(get_option_label(option), on_change=self._on_change, placeholder=placeholder)


def _create_combo_box(name: str, on_change: Callable[[], object]) -> ComboBox:
    combo_box = ComboBox(name, on_change=on_change)
    combo_box.setSizeAdjustPolicy(ComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return combo_box


def _set_items(combo_box: ComboBox, detected_title: str | None, titles: dict[str, str]) -> None:
    """Fill `combo_box` with `titles`, after an “Automatic” item that shows `detected_title` while it is selected."""
    automatic_title = f"Automatic: {detected_title}" if detected_title and combo_box.value is None else "Automatic"
    combo_box.set_options({None: automatic_title, **titles})


def _create_form(*controls: QWidget) -> FormLayout:
    form = FormLayout(*((control.accessibleName(), control) for control in controls))
    form.setColumnMinimumWidth(0, 116)  # Aligns the fields of all forms.
    return form
