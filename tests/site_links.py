"""The files that a page of the report refers to."""

import re
from urllib.parse import unquote

_LINKS = {".html": r'(?:src|href)="(?!data:)([^"]+)', ".md": r'(?:src="|(?<!\\)\]\()([^")]+)'}


def links(page):
    found = re.findall(_LINKS[page.suffix], page.read_text(encoding="utf-8"))
    return {(page.parent / unquote(link)).resolve() for link in found}
