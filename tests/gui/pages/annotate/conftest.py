import pytest

from projects import import_records
from qt_driver import MouseDriver


@pytest.fixture
def annotate(project, open_page):
    """Return a function that imports texts or records with the ids t0, t1, ..., and opens the Annotate page."""

    def open_annotate_page(*records, **arguments):
        records = [{"text": record} if isinstance(record, str) else record for record in records]
        import_records(project, *({"id": f"t{index}", **record} for index, record in enumerate(records)))
        page = open_page(project, "annotate", **arguments)
        page.mouse = MouseDriver(page)
        return page

    return open_annotate_page
