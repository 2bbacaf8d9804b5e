"""Look at a page in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

PHONE = 390
MARKUP = "</title>\"'><script>document.title='ran'</script><img onerror=\"document.title='ran'\">"
LONG = "w" * 300
_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# A page's policy admits no script of ours, and a window cannot be as narrow as a phone. So the
# page is shown, unchanged, in a frame, and the page around it asks the question.
_AROUND = """<!doctype html><meta charset="utf-8"><pre></pre>
<iframe width="{width}" height="800" frameborder="0" srcdoc="{page}"></iframe>
<script>onload = () => {{
  const answer = (document => ({expression}))(frames[0].document);
  document.body.textContent = JSON.stringify(answer);
}}</script>"""


def chromium(*args):
    """Run the browser and give its output. Without one the test is skipped, but never in CI."""
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *_FLAGS, *as_root, f"--user-data-dir={profile}", *args]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180)
    assert done.returncode == 0, done.stderr
    return done.stdout


def evaluate(page, expression, width=1100):
    """The value of a JavaScript expression over `document`, with the page this many pixels wide."""
    source = html.escape(Path(page).read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory() as folder:
        around = Path(folder, "around.html")
        text = _AROUND.format(width=width, page=source, expression=expression)
        around.write_text(text, encoding="utf-8")
        dom = chromium("--dump-dom", around.as_uri())
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))


def look_at(page, width=1100):
    """The page's visible text, its elements' names, and by how many pixels it is too wide."""
    return evaluate(
        page,
        """{
            text: document.body.innerText,
            tags: [...new Set([...document.querySelectorAll("*")].map(e => e.localName))],
            overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
            styled: document.styleSheets.length > 0,
            title: document.title,
        }""",
        width,
    )


def words_in(page):
    """The text of a page's source, with no browser."""
    return " ".join(re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", page).split())
