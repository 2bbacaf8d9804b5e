"""The manual's pages, read for their examples and links."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
SHELLS = ("sh", "bash", "shell")
# These install passdown or work in its own clone, not in a user's project.
_IN_THE_CLONE = re.compile(r"(make|pipx?|uv|git clone|cd passdown)\b|\.venv/|\.ci/")
# These would reach a server, so they are held back even where a page forgets to say so.
_CONNECTS = re.compile(r"--agent[ =]builtin|--cluster")


class Line(NamedTuple):
    text: str
    runs: bool
    exit_code: int

    def calls(self, program):
        """The arguments of each call to a program in this line."""
        lexer = shlex.shlex(self.text, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        commands = [[]]
        for word in lexer:
            if set(word) <= set("&|;<>()") and word:
                commands.append([])
            elif commands[-1] or not re.match(r"\w+=", word):
                commands[-1].append(word)
        return [words[1:] for words in commands if words[:1] == [program]]


def shell_lines(block):
    runs = True
    for text in map(str.strip, block.replace("\\\n", " ").splitlines()):
        runs = runs and not text.startswith("# Needs ") and not _CONNECTS.search(text)
        if text and not text.startswith("#"):
            stated = re.search(r"#.*\bexits (\d)", text)
            yield Line(
                text, runs and not _IN_THE_CLONE.match(text), int(stated[1]) if stated else 0
            )


class Page:
    def __init__(self, name):
        self.path = ROOT / name
        self.text = self.path.read_text(encoding="utf-8")
        self._tokens = MarkdownIt().enable("table").parse(self.text)
        self._inline = [child for token in self._tokens for child in token.children or ()]

    def blocks(self, *languages):
        fences = [token for token in self._tokens if token.type == "fence"]
        return [(f.info, f.content) for f in fences if not languages or f.info in languages]

    @property
    def lines(self):
        return [line for _, block in self.blocks(*SHELLS) for line in shell_lines(block)]

    @property
    def spans(self):
        return [token.content for token in self._inline if token.type == "code_inline"]

    @property
    def links(self):
        found = [token.attrGet("href") or token.attrGet("src") for token in self._inline]
        return [link for link in found if link and not re.match(r"\w+:", link)]

    @property
    def anchors(self):
        pairs = zip(self._tokens, self._tokens[1:], strict=False)
        titles = [title.content for token, title in pairs if token.type == "heading_open"]
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
