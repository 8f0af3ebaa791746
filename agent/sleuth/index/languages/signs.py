"""Tells apart the languages that share a suffix, by a glance at the path and the text."""

import re

_ANGULAR = re.compile(
    r'\s(?:\*ng[A-Z]\w+|\[\(?[\w.-]+\)?\]|\([\w.]+\))="|^[ \t]*@(?:if|for) ?\(.*\{$', re.M
)
_JINJA_TAG = re.compile(r"\{%[-+]?\s*(?:extends|load|macro|block|from|import|csrf_token|url)\b")
_TEMPLATE_FOLDER = re.compile(r"(?:^|/)(?:\w*templates|jinja2)/")
_JINJA_VALUE = re.compile(r"\{%|\{\{-?\s*[a-z_]\w*[.|(]")
_OTHER_TEMPLATE = re.compile(r"\{\{-?\s*(?:[.#$>]|end\b|define\b)")  # Go's and Handlebars


def is_php(path: str, text: str) -> bool:
    return "<?php" in text or "<?=" in text


def is_angular(path: str, text: str) -> bool:
    return path.endswith(".component.html") or ("{%" not in text and bool(_ANGULAR.search(text)))


def is_jinja(path: str, text: str) -> bool:
    if _TEMPLATE_FOLDER.search(path):
        return bool(_JINJA_VALUE.search(text)) and (
            "{%" in text or not _OTHER_TEMPLATE.search(text)
        )
    return path.lower().endswith((".html", ".htm")) and bool(_JINJA_TAG.search(text))
