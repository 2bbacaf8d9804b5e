"""The shape of the source tree. pyproject.toml holds the order of its layers."""

import subprocess
import sys
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp
import pytest

import passdown

SOURCE = Path(passdown.__file__).parent
MOST_FILES = 20


def test_no_modules_import_each_other():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("passdown", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(f"An import cycle: {' -> '.join(reversed(error.args[1]))}")


def test_no_folder_but_cli_is_crowded():
    files = [path for path in SOURCE.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    counts = Counter(path.parent.relative_to(SOURCE).as_posix() for path in files)
    del counts["cli"]
    assert {folder: count for folder, count in counts.items() if count > MOST_FILES} == {}


@pytest.mark.parametrize("name", ["accept", "check", "winddown"])
def test_a_module_does_not_replace_the_public_function_of_its_name(tmp_path, name):
    (tmp_path / f"{name}.py").write_text("INSIDE = 1\n", encoding="utf-8")
    program = f"""
import passdown, passdown.api
passdown.__path__.append({str(tmp_path)!r})
from passdown.{name} import INSIDE
from passdown import {name}
assert {name} is passdown.{name} is passdown.api.{name}, {name}
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
