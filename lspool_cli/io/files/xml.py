"""Runs the standard XML parser, expat, over a file. Nothing is fetched, and entities and nesting are bounded."""

import re
from abc import ABC, abstractmethod
from typing import NoReturn
from xml.parsers import expat

from lspool_cli.core import limits
from lspool_cli.io.files.source import Source

Attributes = dict[str, str]


class XmlScanner(ABC):
    """One pass over a document. A format defines `start` and `end`, which run for every tag and so should do little."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.parser = expat.ParserCreate("utf-8" if source.options.encoding else None, intern=None)
        self.texts: list[str] = []  # the pieces of text since the format last cleared this list
        self.seen_names: set[str] = set()

    @abstractmethod
    def start(self, tag: str, attributes: Attributes) -> None: ...

    @abstractmethod
    def end(self, tag: str) -> None: ...

    def scan(self) -> None:
        source, parser = self.source, self.parser
        data = source.text().encode(errors="replace") if source.options.encoding else source.data
        if late := re.match(rb"(\s+)(<\?xml[^>]*>)", data):  # the declaration must be first; this keeps line numbers
            data = late[2] + late[1] + data[late.end() :]
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self.texts.append, self._check_entity
        parser.SkippedEntityHandler = lambda name, _: self.refuse(f"the entity &{name}; is not defined in the file")
        try:
            parser.Parse(data, True)
        except expat.ExpatError as error:
            cause = expat.errors.messages[error.code]
            is_single_byte = re.match(rb"<\?[^>]*(?i:iso-|windows)", data[:99])
            if "encoding" in cause or ("invalid token" in cause and not is_single_byte):
                source.text()  # raises if the bytes are the cause
            is_cut = cause.startswith(("no element", "unclosed"))
            advice = "the file is empty or truncated" if is_cut else "export the file again, or mend it"
            raise source.error(f"not well-formed XML ({cause}); {advice}", error.lineno) from None
        except (LookupError, ValueError):
            self.refuse("the declared encoding is not one that XML parsers read; name it with --encoding")
        finally:
            del self.parser  # its handlers point back at this object, and that cycle would keep the file in memory

    def refuse(self, cause: str) -> NoReturn:
        raise self.source.error(cause, self.parser.CurrentLineNumber)

    def require(self, attributes: Attributes, name: str) -> str:
        if name not in attributes:
            self.refuse(f"this element lacks its {name} attribute")
        if not attributes[name]:
            self.refuse(f"this element has an empty {name}; give it one")
        return attributes[name]

    def check_limits(self, tag: str, attributes: Attributes, depth: int) -> None:
        """`depth` counts the elements around this one."""
        if depth >= limits.NESTING:
            self.refuse(f"the XML nesting is past the limit of {limits.NESTING} levels")
        self.seen_names.add(tag)
        self.seen_names.update(attributes)
        if len(self.seen_names) > limits.XML_NAMES:
            self.refuse(f"its kinds of tag and attribute are past the limit of {limits.XML_NAMES:,}")

    def _check_entity(self, name: str, _: object, value: str | None, *__: object) -> None:
        if value is None:
            self.refuse(f"the entity {name} is external, and lspool never fetches one")
        if len(value) > limits.XML_ENTITY_CHARACTERS or re.search(r"&(?!#|(?:amp|lt|gt|quot|apos);)", value):
            limit = f"{limits.XML_ENTITY_CHARACTERS:,} characters and no other entity"
            self.refuse(f"the entity {name} is past the expansion limit of {limit}")
