"""Redaction's rates on model-labelled lines, as handoffs and prompts hold them.

In `secret_lines.txt` the secret stands between « and », and `{hex:32}` or `{mixed:32}` is drawn
here, so that the repository holds nothing shaped like a real token. The rules were
fitted to `tuned`. The docs' figure is for `untuned`: after fitting a rule to it, write a new set.
"""

import random
import re
import string
from pathlib import Path

import pytest

from passdown.base.redact import find_secrets, redact, scrub

ALPHABETS = {"hex": "0123456789abcdef", "mixed": string.ascii_letters + string.digits}
each_set = pytest.mark.parametrize("folder", ["tuned", "untuned"])


def lines(folder, name):
    return (Path(__file__).parent / "data" / folder / name).read_text(encoding="utf-8").splitlines()


def secret_lines(folder):
    """Each line, and the secret in it."""
    chance = random.Random(0)

    def draw(match):
        return "".join(chance.choices(ALPHABETS[match[1]], k=int(match[2])))

    for template in lines(folder, "secret_lines.txt"):
        before, secret, after = re.split("[«»]", re.sub(r"\{(hex|mixed):(\d+)\}", draw, template))
        yield before + secret + after, secret


@each_set
def test_most_secrets_are_removed_or_warned_of(folder):
    cases = list(secret_lines(folder))
    missed = [line for line, secret in cases if secret in scrub(line) or not find_secrets(line)]
    assert len(missed) <= 0.2 * len(cases), missed


@each_set
def test_ordinary_lines_are_kept_and_seldom_warned_of(folder):
    ordinary = lines(folder, "ordinary_lines.txt")
    assert [line for line in ordinary if redact(line)[0] != line] == []
    warned = [line for line in ordinary if find_secrets(line)]
    assert len(warned) <= 0.15 * len(ordinary), warned
