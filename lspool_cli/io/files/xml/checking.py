"""Has expat check a document, and rewrite one that is not plain. Nothing is fetched, and entities are bounded.

Plain XML is UTF-8 that holds only tags and text, with double quotes and no `>` but those that end the tags.
"""

import io
import re
from typing import NoReturn
from xml.parsers import expat

from lspool_cli.core import limits
from lspool_cli.io.files.render import XML_ESCAPES
from lspool_cli.io.files.source import Source

DECLARATION = re.compile(rb"(?:\xef\xbb\xbf)?(?:<\?xml\s[^>]*>)?")
REMARK = re.compile(rb"(?s)<!--.*?-->|<\?.*?\?>")
ESCAPES = str.maketrans(XML_ESCAPES)


def checked(source: Source) -> bytes | None:
    """The document without comments, if it is well-formed and likely to be plain."""
    data = source.data
    declaration = DECLARATION.match(data)[0]  # type: ignore[index]
    is_utf8 = b"encoding" not in declaration or b"utf-8" in declaration.lower() or data.isascii()
    if source.options.encoding or not is_utf8 or b"\0" in data[:4]:
        return None
    has_remarks = b"!" in data or data.find(b"?", len(declaration)) > 0
    if has_remarks and re.search(rb"<![^-]", data):  # CDATA or a DTD
        return None
    try:
        expat.ParserCreate().Parse(data, True)
    except (expat.ExpatError, LookupError, ValueError):
        return None
    return REMARK.sub(lambda remark: b"\n" * remark[0].count(b"\n"), data) if has_remarks else data


def rewritten(source: Source) -> bytes:
    """Any document as plain XML, with each tag ending on the line where it began. All refusals come from here."""
    data = source.text().encode(errors="replace") if source.options.encoding else source.data
    parser, plain = expat.ParserCreate("utf-8" if source.options.encoding else None), io.StringIO()
    body = data.lstrip()
    lines_before, lines_written, depth = data.count(b"\n", 0, len(data) - len(body)), 1, 0

    def refuse(cause: str) -> NoReturn:
        raise source.error(cause, parser.CurrentLineNumber + lines_before)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal lines_written, depth
        if (depth := depth + 1) > limits.NESTING:
            refuse(f"the XML nesting is past the limit of {limits.NESTING} levels")
        values = "".join(f' {name}="{value.translate(ESCAPES)}"' for name, value in attributes.items())
        breaks = "\n" * (parser.CurrentLineNumber + lines_before - lines_written)
        lines_written += len(breaks)
        plain.write(f"<{tag}{values}{breaks}>")

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        plain.write(f"</{tag}>")

    def entity(name: str, _: object, value: str | None, *__: object) -> None:
        if value is None:
            refuse(f"the entity {name} is external, and lspool never fetches one")
        if len(value) > limits.XML_ENTITY_CHARACTERS or re.search(r"&(?!#|(?:amp|lt|gt|quot|apos);)", value):
            limit = f"{limits.XML_ENTITY_CHARACTERS:,} characters and no other entity"
            refuse(f"the entity {name} is past the expansion limit of {limit}")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start, end, entity
    parser.CharacterDataHandler = lambda text: plain.write(text.translate(ESCAPES))
    parser.SkippedEntityHandler = lambda name, _: refuse(f"the entity &{name}; is not defined in the file")
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        cause = expat.errors.messages[error.code]
        if "encoding" in cause or ("invalid token" in cause and not re.match(rb"<\?[^>]*(?i:iso-|windows)", body[:99])):
            source.text()  # raises if the bytes are the cause
        cut = cause.startswith(("no element", "unclosed"))
        advice = "the file is empty or truncated" if cut else "export the file again, or mend it"
        raise source.error(f"not well-formed XML ({cause}); {advice}", error.lineno + lines_before) from None
    except (LookupError, ValueError):
        refuse("the declared encoding is not one that XML parsers read; name it with --encoding")
    finally:  # the handlers point back at the parser, and that cycle would keep the whole file in memory
        for handler in ("StartElement", "EntityDecl", "SkippedEntity"):
            setattr(parser, f"{handler}Handler", None)
    return plain.getvalue().encode()
