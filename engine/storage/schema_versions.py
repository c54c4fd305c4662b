"""The schema of each project format: `schema/` defines format 1, and each migration defines the next format.

Neither may change after a release. To change the schema, append a migration.
"""

from pathlib import Path
from typing import NamedTuple


class Migration(NamedTuple):
    statements: tuple[str, ...]
    """The SQL statements that convert a file of the previous format."""
    compatibility_script: str
    """Creates temporary views that present a file of the previous format, which is not modified, in this format."""


MIGRATIONS = [
    Migration(
        (
            "ALTER TABLE labels ADD COLUMN description TEXT NOT NULL DEFAULT ''",
            "ALTER TABLE labels ADD COLUMN keywords TEXT NOT NULL DEFAULT '[]'",  # A JSON array.
            """CREATE TABLE imported_suggestions (
                document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
                layer TEXT NOT NULL,
                annotations TEXT NOT NULL,  -- JSON, as in `sheets`
                label_uids TEXT NOT NULL,   -- a JSON object with the uid of each label number in `annotations`
                PRIMARY KEY (document, layer)
            ) WITHOUT ROWID""",
        ),
        """CREATE TEMP VIEW labels AS
               SELECT number, uid, layer, name, colour, value, position, '' AS description, '[]' AS keywords
               FROM main.labels;
           CREATE TEMP VIEW imported_suggestions (document, layer, annotations, label_uids) AS
               SELECT 0, '', '', '' WHERE 0;""",
    )
]
"""The migration at index `i` converts format `i + 1` to format `i + 2`."""


def get_format_version() -> int:
    return len(MIGRATIONS) + 1


def build_schema_script(version: int) -> str:
    """Return the SQL script that creates the schema of format `version`."""
    scripts = [path.read_text("utf-8") for path in sorted(Path(__file__).with_name("schema").glob("*.sql"))]
    statements = [f"{statement};" for migration in MIGRATIONS[: version - 1] for statement in migration.statements]
    return "\n".join(scripts + statements)
