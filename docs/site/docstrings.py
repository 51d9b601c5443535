"""Prepares docstrings for the site. They are written for `help`, and are read without an import."""

import ast
import re

import griffe


def as_markdown(paragraph: str) -> str:
    """A list of keywords keeps its lines, which Markdown would run together."""
    listed = re.search(r"^\w.*\n +\S|^\w+: .*\n\w+: ", paragraph, re.MULTILINE)
    return f"```text\n{paragraph}\n```" if listed else paragraph


class PlainDocstrings(griffe.Extension):  # type: ignore[misc]
    def on_class_members(self, *, cls: griffe.Class, **_: object) -> None:
        """Reads `__doc__ = "A summary." + _SHARED_TEXT`."""
        if "__doc__" in cls.members:
            total = cls["__doc__"].value
            parts = total.left, cls.module[total.right.name].value
            cls.docstring = griffe.Docstring("".join(map(ast.literal_eval, parts)), parent=cls)

    def on_object(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            paragraphs = obj.docstring.value.split("\n\n")
            obj.docstring.value = "\n\n".join(map(as_markdown, paragraphs))
