"""Turn the pieces of a shell word into the arguments that a program gets."""

from __future__ import annotations

from passdown.guard.effects import ANYTHING

MAX_ALTERNATIVES = 64  # from the braces of one word

# Stand-ins for unquoted characters, which mean something until the word is complete.
_OPEN, _COMMA, _CLOSE, _BREAK = "\2", "\3", "\4", "\5"
_MARK = str.maketrans("{,}", _OPEN + _COMMA + _CLOSE)
_UNMARK = str.maketrans(_OPEN + _COMMA + _CLOSE + _BREAK, "{,} ")
MARKS = "\0\1" + _OPEN + _COMMA + _CLOSE + _BREAK


def _unescape(text: str, *, quoted: bool) -> str:
    pieces, at = [], 0
    while True:
        slash = text.find("\\", at)
        plain = text[at:] if slash < 0 else text[at:slash]
        pieces.append(plain if quoted else plain.translate(_MARK))
        if slash < 0:
            return "".join(pieces)
        escaped = text[slash + 1 : slash + 2]
        if escaped != "\n":
            pieces.append("\\" + escaped if quoted and escaped not in '$`"\\' else escaped)
        at = slash + 2


def bare(text: str) -> str:
    return _unescape(text, quoted=False)


def double_quoted(text: str) -> str:
    return _unescape(text, quoted=True)


def ansi_quoted(text: str) -> str:
    for escape, character in (("\\n", "\n"), ("\\t", "\t"), ("\\r", "\r"), ("\\'", "'")):
        text = text.replace(escape, character)
    return ANYTHING if "\\" in text else text


def splittable(value: str) -> str:
    """An unquoted variable's value, which the shell splits at blanks."""
    return value.replace(" ", _BREAK).replace("\t", _BREAK).replace("\n", _BREAK)


def hides_a_command(text: str) -> bool:
    """Whether text that the grammar took as literal holds a substitution."""
    text = text.replace("\\\\", "").replace("\\`", "").replace("\\$", "")
    return "`" in text or "$(" in text


def whole(word: str) -> str:
    return word.translate(_UNMARK)


def arguments(word: str) -> list[str]:
    """Expand braces, and split where an unquoted variable held a blank."""
    if word.count(_OPEN) > MAX_ALTERNATIVES:
        return [ANYTHING]
    pending = [word]
    done: list[str] = []
    while pending:
        if len(pending) + len(done) > MAX_ALTERNATIVES:
            return [ANYTHING]
        head, opened, rest = pending.pop().rpartition(_OPEN)
        inner, closed, tail = rest.partition(_CLOSE)
        if not opened:
            done.append(rest)
        elif closed and _COMMA in inner:
            pending += [head + each + tail for each in reversed(inner.split(_COMMA))]
        else:
            pending.append(head + "{" + inner + ("}" if closed else "") + tail)
    return [whole(part) for each in done for part in each.split(_BREAK) if part or not each]
