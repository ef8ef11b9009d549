"""Gathers what GraphML says about nodes, edges and graphs: in <data>, in attributes of its own, and in drawings."""

import re

import numpy as np

from lspool_cli.core.arrays import Index
from lspool_cli.io.files.xml.elements import Elements
from lspool_cli.io.tables.keyed import GUESSED, Key, Values, defaults_of, groups

STANDARD = {"id", "source", "target", "directed", "sourceport", "targetport"}
YED_LABELS, YED_BOXES = ("NodeLabel", "EdgeLabel", "Label.Text"), ("Geometry", "RectD")


class Attributes:
    def __init__(self, xml: Elements) -> None:
        self.xml = xml
        uris, namespaces = xml.namespaces()
        is_foreign = np.array([uri not in ("", uris[namespaces[0]]) for uri in uris]).take(namespaces)
        is_data = xml.are("data") & ~is_foreign
        self.is_structure = xml.nearest(is_data | is_foreign | xml.are("default", "desc")) < 0
        is_data &= self.is_structure[xml.parents]

        is_yed = np.array(["yworks" in uri or uri == "y" for uri in uris]).take(namespaces)
        self.drawn = np.flatnonzero(is_yed)
        self.drawings = xml.nearest(is_data) if len(self.drawn) else self.drawn  # the <data> that each element is in
        is_data[xml.parents[self.drawn]] = False
        self.data = np.flatnonzero(is_data)
        self.ids, self.numbers = xml.choices("key", self.data)
        self.has_markup = np.zeros(len(xml), bool)
        self.has_markup[xml.parents] = True

        elements, defaults = np.flatnonzero(xml.are("key") & self.is_structure), defaults_of(xml)
        self.keys: dict[tuple[str, str], Key] = {}  # by place and id
        ids = xml.values("id", elements, required=True).to_list()
        for element, id_, record in zip(elements.tolist(), ids, xml.records(elements), strict=True):
            name, kind = record.get("attr.name") or id_, record.get("attr.type", "string").lower()
            self.keys[record.get("for", "all"), id_] = Key(name, kind, defaults.get(element), element)

    def of(self, place: str, elements: Index, rows: Index) -> list[Values]:
        """The values of these nodes, edges or graphs, which are those rows."""
        xml, row_of = self.xml, np.full(len(self.xml), -1, np.int32)
        row_of[elements] = rows
        own = {id_: key for (where, id_), key in self.keys.items() if where in (place, "all")}
        others = {id_: key._replace(default=None) for (_, id_), key in self.keys.items()}
        is_here = row_of[xml.parents[self.data]] >= 0
        data, found = self.data[is_here], []
        used = groups(self.ids, self.numbers[is_here]) if len(data) else {}
        for id_, places in used.items():
            holders = data[places]
            texts = xml.texts(holders)
            if (is_marked := self.has_markup[holders]).any():  # markup without text, such as a picture, is no value
                is_value = ~is_marked | (texts.str.strip_chars() != "").to_numpy()
                holders, texts = holders[is_value], texts.filter(is_value)
            if len(holders):
                key = own.get(id_) or others.get(id_) or _undeclared(id_)
                found.append(Values(key, row_of[xml.parents[holders]], holders, texts))
        found += [Values.none(key) for id_, key in own.items() if id_ not in used and key.default is not None]
        return found + self._drawn(row_of) + ([] if place == "graph" else self._extras(elements, row_of))

    def _extras(self, elements: Index, row_of: Index) -> list[Values]:
        xml, found = self.xml, []
        present = np.flatnonzero(np.bincount(xml.attributes[row_of[xml.owners] >= 0]))
        for name in dict.fromkeys(xml.attribute_names[number] for number in present):
            if name not in STANDARD and not re.search(r"[:.]|^xmlns", name):
                owners = xml.spans(name, elements)[0]
                found.append(Values(_undeclared(name), row_of[owners], owners, xml.values(name, owners)))
        return found

    def _drawn(self, row_of: Index) -> list[Values]:
        """The position and the label that yEd keeps in its drawing markup."""
        xml, drawn, found = self.xml, self.drawn, []
        if not len(drawn):
            return []
        rows = np.where(self.drawings < 0, -1, row_of[xml.parents[self.drawings]])
        drawn = drawn[rows[drawn] >= 0]
        for name in "xyXY":
            boxes = xml.spans(name, drawn[xml.are(*YED_BOXES)[drawn]])[0]
            found.append(Values(_undeclared(name.lower()), rows[boxes], boxes, xml.values(name, boxes)))
        labels = drawn[xml.are(*YED_LABELS)[drawn]]
        texts = xml.texts(labels).str.strip_chars()
        labels = labels[(texts != "").to_numpy()]
        found.append(Values(Key("label"), rows[labels], labels, texts.filter(texts != "")))
        return [values for values in found if len(values.rows)]


def _undeclared(name: str) -> Key:
    return Key(name, GUESSED if name in ("x", "y") else "string")
