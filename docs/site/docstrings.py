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
        """Reads `__doc__ = "A summary." + _SHARED_TEXT`, which may end in `.format("words")`."""
        if "__doc__" not in cls.members:
            return
        total = cls["__doc__"].value
        name = str(total.right).partition(".")[0]
        shared = ast.literal_eval(cls.module[name].value)
        if words := getattr(total.right, "arguments", ()):
            shared = shared.format(*map(ast.literal_eval, words))
        cls.docstring = griffe.Docstring(ast.literal_eval(total.left) + shared, parent=cls)

    def on_object(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            paragraphs = obj.docstring.value.split("\n\n")
            obj.docstring.value = "\n\n".join(map(as_markdown, paragraphs))
