"""The pictures on a workbook's sheet, by row.

openpyxl drops those that are placed in cells, and loads all of the floating ones at once.
"""

import posixpath
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from debate.errors import UsageError
from debate.inputs.columns import header_key, may_name_pictures
from debate.records.images import MAX_IMAGE_BYTES

_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_UNITS_A_POINT = 12_700
_DEFAULT_ROW_POINTS = 15
_LOW_IN_ITS_ROW = 0.75
"""A floating picture that starts this far down a row was meant for the next one."""
_PLACEHOLDERS = ("#VALUE!", "#UNKNOWN!")


class SheetPictures:
    """Finds the pictures at once, and reads each one when its row is read."""

    def __init__(self, archive: ZipFile, sheet: str) -> None:
        self._archive, self._names = archive, set(archive.namelist())
        self._by_row: dict[int, list[tuple[int, str]]] = {}
        """Each picture's column, from 0, and its file, by the number of its row."""
        self._files = {name for name in self._names if name.startswith("xl/media/")}
        if self._files:
            for row, column, file in sorted(self._find(sheet)):
                self._by_row.setdefault(row, []).append((column, file))
        self.last_row = max(self._by_row, default=0)

    def added_to(
        self, header: list[Any], rows: Iterable[tuple[int, list[Any]]], first: int, column: str
    ) -> tuple[list[Any], Iterator[tuple[int, list[Any]]]]:
        """The table, whose first row has the number `first`, with its pictures in one column.

        That is a column named like `photo` in which they sit, or else `column`, which may be new.
        """
        keys = [header_key(str(name)) for name in header]
        covered = {position for found in self._by_row.values() for position, _ in found}
        places = [n for n, key in enumerate(keys) if key == header_key(column)]
        places += [n for n, key in enumerate(keys) if n in covered and may_name_pictures(key)]
        has_column, place = bool(places), places[0] if places else 0

        def with_pictures() -> Iterator[tuple[int, list[Any]]]:
            last = first - 1
            for last, cells in rows:
                yield last, filled(last, cells)
            # A row that has only a picture is not stored.
            for number in filter(last.__lt__, self._by_row):
                yield number, filled(number, [""] * len(header))

        def filled(number: int, cells: list[Any]) -> list[Any]:
            found = self._by_row.get(number, [])
            if found:
                cells = [
                    "" if n in covered and c in _PLACEHOLDERS else c for n, c in enumerate(cells)
                ]
            if not has_column:
                cells.insert(0, "")
            if found:
                cells[place] = [*(self._read(file) for _, file in found), cells[place]]
            return cells

        return header if has_column else [column, *header], with_pictures()

    def unplaced(self) -> int:
        """How many pictures are kept in a way that is not understood, such as WPS Office's."""
        understood = ("xl/drawings/", "xl/richData/", "xl/worksheets/", "xl/theme/", "xl/charts/")
        parts = (name for name in self._names if name.endswith(".rels"))
        owners = (
            name.replace("_rels/", "").removesuffix(".rels")
            for name in parts
            if not name.startswith(understood)
        )
        targets = chain.from_iterable(self._targets(owner).values() for owner in owners)
        return len(self._files.intersection(targets))

    def _find(self, sheet: str) -> Iterator[tuple[int, int, str]]:
        from openpyxl.utils.cell import coordinate_to_tuple

        heights: dict[int, float] = {}
        in_cells = self._in_cells()
        with self._archive.open(sheet) as file:
            for _, element in iterparse(file):
                if element.tag.endswith("}row"):
                    if element.get("ht") and element.get("r"):
                        heights[int(element.attrib["r"])] = float(element.attrib["ht"])
                    for cell in element:
                        if picture := in_cells.get(cell.get("vm", "")):
                            row, column = coordinate_to_tuple(cell.attrib["r"])
                            yield row, column - 1, picture
                    element.clear()
        for drawing in self._targets(sheet).values():
            if drawing.startswith("xl/drawings/") and drawing.endswith(".xml"):
                yield from self._floating(drawing, heights)

    def _floating(self, drawing: str, heights: dict[int, float]) -> Iterator[tuple[int, int, str]]:
        files = self._targets(drawing)
        for anchor in self._xml(drawing):
            if (corner := anchor.find("{*}from")) is None:
                continue
            row, column, down = (
                int(corner.findtext(f"{{*}}{n}", "0")) for n in ("row", "col", "rowOff")
            )
            height = heights.get(row + 1, _DEFAULT_ROW_POINTS) * _UNITS_A_POINT
            number = row + 2 if down > _LOW_IN_ITS_ROW * height else row + 1
            for blip in anchor.iterfind(".//{*}pic//{*}blip"):
                if (file := files.get(blip.get(f"{_RELATION}embed", ""))) in self._files:
                    yield number, column, str(file)

    def _in_cells(self) -> dict[str, str]:
        """The file behind each `vm` that a cell may have. Excel goes there by four indexes."""
        relations = "xl/richData/richValueRel.xml"
        if relations not in self._names:
            return {}
        targets, metadata = self._targets(relations), self._xml("xl/metadata.xml")
        files = [targets[each.attrib[f"{_RELATION}id"]] for each in self._xml(relations)]
        structures = self._xml("xl/richData/rdrichvaluestructure.xml")
        keys = [[key.get("n") for key in structure] for structure in structures]
        values = self._xml("xl/richData/rdrichvalue.xml")
        blocks = metadata.findall("{*}futureMetadata[@name='XLRICHVALUE']//{*}rvb")
        found = {}
        for number, record in enumerate(metadata.iterfind("{*}valueMetadata/{*}bk/{*}rc"), 1):
            value = values[int(blocks[int(record.attrib["v"])].attrib["i"])]
            parts = dict(zip(keys[int(value.attrib["s"])], value.iterfind("{*}v"), strict=False))
            if (index := parts.get("_rvRel:LocalImageIdentifier")) is not None:
                found[str(number)] = files[int(index.text or 0)]
        return found

    def _targets(self, part: str) -> dict[str, str]:
        """The files that one part of the archive refers to, by the id of each reference."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            each.attrib["Id"]: posixpath.normpath(
                posixpath.join(folder, each.attrib["Target"])
            ).lstrip("/")
            for each in (self._xml(listing) if listing in self._names else ())
        }

    def _xml(self, part: str) -> Element:
        return fromstring(self._read(part))

    def _read(self, part: str) -> bytes:
        if self._archive.getinfo(part).file_size > MAX_IMAGE_BYTES:
            raise UsageError(
                f"{part} in {self._archive.filename} is over the limit of "
                f"{MAX_IMAGE_BYTES >> 20} MB. Scale its pictures down."
            )
        return self._archive.read(part)
