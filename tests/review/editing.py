"""What a person does to a review file."""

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
