"""The signatures that a commit added or changed, and that its tests use. Never a body."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator

from passdown.base.text import one_line
from passdown.transfer.mining.commands import SCRIPT_SUFFIXES
from passdown.transfer.scratch import Tree

_MOST = 30
_PARAMETERS = r"(?:<[^()]*>)?\((?:[^()]|\([^()]*\))*\)"
_SCRIPT_FORMS = (
    rf"(?:export +(?:default +)?)?(?:async +)?function\*? *(\w+) *{_PARAMETERS}",
    rf"(?:export +)?(?:const|let|var) +(\w+) *= *(?:async *)?(?:function *)?{_PARAMETERS}",
    r"(?:export +(?:default +)?)?class +(\w+)",
    r"export +(?:const|let|var) +(\w+)",
    rf"[ \t]+(?:static +)?(?:async +)?(?!(?:if|for|while|switch|catch)\b)(\w+) *{_PARAMETERS}"
    r"(?= *[{:])",
)


def signatures_used(before: Tree, code: Tree, tests: Tree) -> list[str]:
    """Each as `path: signature`. `code` and `tests` are the files that the commit changed."""
    used = set(re.findall(r"\w+", "\n".join(_text(tests, name) for name in tests)))
    lines = []
    for path in code:
        known = set(_signatures(path, _text(before, path)))
        for name, signature in _signatures(path, _text(code, path)):
            if name in used and (name, signature) not in known:
                lines.append(f"{path}: {one_line(signature, 300)}")
    return list(dict.fromkeys(lines))[:_MOST]


def _text(files: Tree, path: str) -> str:
    return files[path].data.decode(errors="replace") if path in files else ""


def _signatures(path: str, text: str) -> Iterator[tuple[str, str]]:
    """Each with the name by which a test would use it."""
    if path.endswith(SCRIPT_SUFFIXES):
        for found in re.finditer(rf"(?m)^(?:{'|'.join(_SCRIPT_FORMS)})", text):
            yield next(filter(None, found.groups())), found[0]
    elif path.endswith(".py"):
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(text.removeprefix("\ufeff"))
        except (SyntaxError, ValueError, RecursionError):
            return
        yield from _python_signatures(module.body)


def _python_signatures(body: list[ast.stmt], owner: str = "") -> Iterator[tuple[str, str]]:
    prefix = f"{owner}." if owner else ""
    for node in body:
        if isinstance(node, ast.ClassDef):
            bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
            yield node.name, f"class {prefix}{node.name}{bases}"
            yield from _python_signatures(node.body, node.name)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            word = "def" if isinstance(node, ast.FunctionDef) else "async def"
            if "property" in map(ast.unparse, node.decorator_list):
                word = f"@property {word}"
            name = owner if node.name == "__init__" else node.name
            yield name, f"{word} {prefix}{node.name}({ast.unparse(node.args)})"
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    yield target.id, f"{prefix}{target.id} = ..."
