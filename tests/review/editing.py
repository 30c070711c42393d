"""What a person does to a review file."""

from contextlib import contextmanager

import openpyxl
from lxml import etree


def edit(path, changes, confirmed=()):
    """Change and confirm rows, numbered from 0, as a person would in a spreadsheet or a translator's tool."""
    if path.suffix == ".xlsx":
        workbook = openpyxl.load_workbook(path)
        for row, text in changes.items():
            workbook.active.cell(row + 2, 3).value = text
        for row in confirmed:
            workbook.active.cell(row + 2, 4).value = "x"
        return workbook.save(path)
    tree = etree.parse(path)
    targets = [unit.find("{*}target") for unit in tree.iter("{*}trans-unit")]
    for row, text in changes.items():
        targets[row].text = text
    for row in confirmed:
        targets[row].set("state", "signed-off")
    return tree.write(path)


def reject(path, row):
    """Reject a row, numbered from 0."""
    if path.suffix == ".xlsx":
        with open_sheet(path) as sheet:
            sheet.cell(row + 2, 4).value = "no"
        return
    tree = etree.parse(path)
    tree.findall(".//{*}trans-unit/{*}target")[row].set("state", "x-rejected")
    tree.write(path)


@contextmanager
def open_sheet(path):
    workbook = openpyxl.load_workbook(path)
    yield workbook.active
    workbook.save(path)


def sort_rows(sheet, columns):
    """Sort the cells of some columns, numbered from 1, by the source."""
    rows = sorted(sheet.iter_rows(min_row=2, values_only=True), key=lambda row: row[1])
    for number, row in enumerate(rows, start=2):
        for column in columns:
            sheet.cell(number, column).value = row[column - 1]
