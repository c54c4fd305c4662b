"""Assignment of roles (text, id, score, categories, group, split) to table columns and JSON keys."""

import re
from collections.abc import Collection, Iterable

from ..core.messages import ReadOption, ReadOptionError
from ..core.options import ReadOptions
from ..core.source import Source

_COLUMN_NAMES_BY_ROLE = {  # A column named exactly like the role takes precedence over the synonyms.
    "text": "text review reviews reviewtext reviewstext reviewbody reviewcontent body content comment sentence "
    "document tweet message feedback fulltext texts texte texto rezension kommentar",
    "id": "id reviewid docid documentid textid",
    "score": "score rating stars star starrating overall overallrating reviewrating reviewsrating reviewscore sterne",
    "categories": "categories category label labels class classes topic topics sentiment polarity kategorie",
    "group": "group groupid",
    "split": "split",
}
_ROLES_BY_COLUMN_NAME = {name: role for role, names in _COLUMN_NAMES_BY_ROLE.items() for name in names.split()}
OPTIONS_BY_ROLE = {
    "text": ReadOption.TEXT_COLUMN,
    "id": ReadOption.ID_COLUMN,
    "score": ReadOption.SCORE_COLUMN,
    "categories": ReadOption.CATEGORY_COLUMN,
    "group": ReadOption.GROUP_COLUMN,
    "split": ReadOption.SPLIT_COLUMN,
}


def normalize_column_name(column: str) -> str:
    return re.sub(r"[\W_]+", "", column.casefold()) or column


def get_column_role(column: str) -> str | None:
    return _ROLES_BY_COLUMN_NAME.get(normalize_column_name(column)) if len(column) < 100 else None


def assign_roles(source: Source, columns: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Add `columns` to the layout of `source`, assign the unassigned roles, and return the columns of each role."""
    layout, previous_line = source.layout, source.line
    if layout.sample_rows:  # An error in a table's columns concerns the whole file, not the current row.
        source.line = 0
    layout.columns = list(dict.fromkeys([*layout.columns, *columns]))
    for role, requested_columns in _get_requested_columns(source.options).items():
        layout.roles[role] = tuple(_find_column(name, role, layout.columns) for name in requested_columns)
    assigned_columns = {column for role_columns in layout.roles.values() for column in role_columns}
    for role, option in OPTIONS_BY_ROLE.items():
        if role in layout.roles:
            continue
        if column := _infer_column(role, [column for column in layout.columns if column not in assigned_columns]):
            layout.roles[role] = (column,)
            if normalize_column_name(column) != role:
                source.notes.add_warning(t"Took the {role} from “{column}”; to take another, set {option}.")
    if "text" not in layout.roles:
        header_remedy = t", and set {ReadOption.NO_HEADER} if the first row is data" if layout.delimiter else ""
        raise ReadOptionError(
            t"There is no text column among {format_columns(layout.columns)}; name it with "
            t"{ReadOption.TEXT_COLUMN}{header_remedy}."
        )
    source.line = previous_line
    return layout.roles


def _get_requested_columns(options: ReadOptions) -> dict[str, tuple[str, ...]]:
    """Return the columns that `options` specifies for each role; an empty tuple if it disables the role."""
    column_by_role = {
        "id": options.id_column,
        "score": options.score_column,
        "categories": options.category_column,
        "group": options.group_column,
        "split": options.split_column,
    }
    roles = {"text": options.text_columns} if options.text_columns else {}
    return roles | {role: (column,) if column else () for role, column in column_by_role.items() if column is not None}


def _find_column(name: str, role: str, columns: list[str]) -> str:
    """Return the element of `columns` that equals `name`, exactly or else after normalization."""
    if name in columns:
        return name
    matches = [column for column in columns if normalize_column_name(column) == normalize_column_name(name)]
    if len(matches) != 1:
        raise ReadOptionError(
            t"There is no column “{name}”; set {OPTIONS_BY_ROLE[role]} to one of {format_columns(columns)}."
        )
    return matches[0]


def _infer_column(role: str, columns: list[str]) -> str | None:
    if role in columns:
        return role
    matches = [column for column in columns if get_column_role(column) == role]
    matches = [column for column in matches if normalize_column_name(column) == role] or matches
    if len(matches) > 1:
        raise ReadOptionError(
            t"Each of {format_columns(matches)} could be the {role} column; select one with {OPTIONS_BY_ROLE[role]}."
        )
    return matches[0] if matches else None


def format_columns(columns: Collection[str]) -> str:
    return ", ".join(f"“{column[:40]}”" for column in list(columns)[:20]) + ", …" * (len(columns) > 20) or "none"
