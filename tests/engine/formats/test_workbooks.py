"""Reading and writing Excel workbooks."""

from datetime import datetime, time
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.utils.datetime import MAC_EPOCH

from softmargin.engine.domain import Document
from softmargin.engine.formats import write_documents, xlsx
from softmargin.engine.formats.core import limits

SHEET_MEMBER = "xl/worksheets/sheet1.xml"
STRINGS_MEMBER = "xl/sharedStrings.xml"
STYLES_MEMBER = "xl/styles.xml"
RELATIONSHIPS_MEMBER = "xl/_rels/workbook.xml.rels"
INVALID_MEMBERS_BY_MESSAGE = {
    "between two": {STYLES_MEMBER: f"<a>{' ' * 500_000}</a>"},
    "columns": {SHEET_MEMBER: f"<a><row>{'<c/>' * 20_000}</row></a>"},
    "XML tags": {SHEET_MEMBER: f"<a>{'<row/>' * 200_000}</a>"},
    "nesting": {SHEET_MEMBER: "<row><c/>" * 30_000},
    "distinct XML names": {SHEET_MEMBER: "<a>" + "".join(f"<name{index}/>" for index in range(20_000)) + "</a>"},
    "cells and characters": {SHEET_MEMBER: "<a>" + '<row><c r="XFD1"/></row>' * 100 + "</a>"},
    "characters in a row": {
        STRINGS_MEMBER: f"<a><si><t>{'a' * 30_000}</t></si></a>",
        SHEET_MEMBER: "<row>" + '<c t="s"><v>0</v></c>' * 100 + "</row>",
    },
    "DTD": {SHEET_MEMBER: "<!DOCTYPE a [<!ATTLIST row a CDATA 'b'>]><a/>"},
    "damaged": {SHEET_MEMBER: '<a><row><c t="s"><v>-1</v></c></row></a>'},
    "not an Excel workbook": {SHEET_MEMBER: '<a><row><c t="str"><v>text</v></c></row><row><c'},
}


@pytest.fixture
def create_workbook(tmp_path):
    """Return a function that writes a valid workbook with some archive members replaced, and returns its path."""

    def write_workbook(replaced_members):
        template_path, path = tmp_path / "template.xlsx", tmp_path / "a.xlsx"
        workbook = Workbook()
        workbook.active.append(["text", datetime(2024, 5, 1)])
        workbook.save(template_path)
        with ZipFile(template_path) as template, ZipFile(path, "w", ZIP_DEFLATED) as archive:
            members = {name: template.read(name).decode() for name in template.namelist()} | replaced_members
            if STRINGS_MEMBER in replaced_members:
                relationship = '<Relationship Id="s" Type="a/sharedStrings" Target="sharedStrings.xml"/>'
                end_tag = "</Relationships>"
                members[RELATIONSHIPS_MEMBER] = members[RELATIONSHIPS_MEMBER].replace(end_tag, relationship + end_tag)
            for name, content in members.items():
                archive.writestr(name, content)
        return path

    return write_workbook


def test_export_writes_formulas_as_text_and_skips_oversized_cells(tmp_path):
    notes = write_documents([Document("=1+1", "a"), Document("x" * 40_000, "b")], tmp_path / "a.xlsx")
    worksheet = load_workbook(tmp_path / "a.xlsx").active
    assert (worksheet["B2"].value, worksheet["B2"].data_type, worksheet.max_row) == ("=1+1", "s", 2)
    assert "Left out 1 text" in notes[0]


def test_worksheet_with_texts_is_detected_unless_ambiguous(tmp_path, read_file, get_read_error):
    path, workbook = tmp_path / "a.xlsx", Workbook()
    workbook.active.append(["About this file"])
    worksheet = workbook.create_sheet("May")
    for row in (["id", "text", "day"], [7, "Fine", datetime(2024, 5, 1)], [8, 12]):
        worksheet.append(row)
    workbook.save(path)
    rows = [(document.id, document.text, document.metadata["day"]) for document in read_file(path)[0]]
    assert rows == [("7", "Fine", "2024-05-01"), ("8", "12", "")]
    workbook.copy_worksheet(worksheet)
    workbook.save(path)
    assert "`worksheet`" in get_read_error(path)
    assert len(read_file(path, worksheet="May")[0]) == 2


def test_numbers_dates_and_empty_cells_are_read_as_strings(tmp_path, read_file):
    workbook = Workbook()
    workbook.epoch = MAC_EPOCH
    workbook.active.append(["text", "empty", "price", "at", "hour", "paid", "fraction"])
    workbook.active.append(["Fine", None, 3.0, datetime(2024, 5, 1, 8, 30), time(9), True, 0.25])
    workbook.active["G2"].number_format = "0.0%"
    workbook.save(tmp_path / "a.xlsx")
    [document], _ = read_file(tmp_path / "a.xlsx")
    assert list(document.metadata.values()) == ["", "3", "2024-05-01 08:30:00", "09:00:00", "True", "0.25"]


def test_shared_strings_may_be_styled_repeated_and_in_any_order(create_workbook, read_file, monkeypatch):
    monkeypatch.setattr(xlsx, "_MAX_IN_MEMORY_STRING_BYTES", 10)
    strings_xml = """<sst>
        <si><r><rPr><b/></rPr><t>Very </t></r> <r><t>good</t></r></si>
        <si><t>text</t></si><si><t/></si>
        <si><t>東京_x000D_</t><rPh><t>トウキョウ</t></rPh></si></sst>"""
    string_rows = "".join(f'<x:row><x:c t="s"><x:v>{index}</x:v></x:c></x:row>' for index in (1, 0, 3, 2, 0, 3))
    formula_row = '<x:row><x:c t="str"><x:f>A2</x:f><x:v>Its result</x:v></x:c></x:row>'
    sheet_xml = f'<x:worksheet xmlns:x="a"><x:sheetData>{string_rows}{formula_row}</x:sheetData></x:worksheet>'
    documents, _ = read_file(create_workbook({STRINGS_MEMBER: strings_xml, SHEET_MEMBER: sheet_xml}))
    assert [document.text for document in documents] == ["Very good", "東京\r"] * 2 + ["Its result"]


@pytest.mark.parametrize("expected_message", INVALID_MEMBERS_BY_MESSAGE)
def test_damaged_or_oversized_workbook_is_rejected(create_workbook, get_read_error, monkeypatch, expected_message):
    monkeypatch.setattr(limits, "MAX_XML_GAP_BYTES", 200_000)
    monkeypatch.setattr(limits, "BASE_XML_TAG_LIMIT", 100_000)
    monkeypatch.setattr(limits, "MAX_RECORD_LENGTH", 1_400_000)
    assert expected_message in get_read_error(create_workbook(INVALID_MEMBERS_BY_MESSAGE[expected_message]))
