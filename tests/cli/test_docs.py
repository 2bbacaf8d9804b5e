"""The manual's examples work. docs/compatibility.md gives the conventions that they follow."""

import ast
import json
import os
import re
import runpy
import subprocess
import sys
import tomllib
from importlib import import_module

import click
import msgspec
import pytest
from support.manual import PAGES, ROOT, SHELLS, Line, Page, shell_lines
from support.repo import Repo, handoff
from support.shell import bare_path, script

import passdown
from passdown.cli.app import cli
from passdown.settings import Settings, load_settings
from passdown.store import layout
from passdown.transfer.suite import Case, Suite, load_suite

every_page = pytest.mark.parametrize("page", PAGES)
_STORY = {"id": "US-1", "title": "Show the fee", "priority": 1, "passes": False}
_REFUNDS = {"refunds": {"tasks": [{"id": 1, "title": "Refund a fee", "status": "pending"}]}}
# What a page's reader is taken to have already.
GIVEN = {
    "docs/adopting.md": {
        "HANDOFF.md": "## Next steps\nTranslate `templates/reminder.txt`.\n",
        "prd.json": json.dumps({"userStories": [_STORY]}),
        ".taskmaster/tasks/tasks.json": json.dumps(_REFUNDS),
        "backlog/tasks/fee-1.md": "---\nid: FEE-1\ntitle: Waive a fee\nstatus: To Do\n---\n",
        "notes.md": "- [ ] Translate the reminder\n",
    },
    "docs/teams.md": {"tickets/142.md": handoff()},
}


def pages_with(*languages):
    return pytest.mark.parametrize("page", [p for p in PAGES if Page(p).blocks(*languages)])


def given(page, repo):
    for name, text in GIVEN.get(page, {}).items():
        repo.write(name, text)
    repo.commit()


def command_of(arguments):
    """The command that a line names, its context, and the arguments that are left for it."""
    command, context = cli, click.Context(cli, **cli.context_settings)
    while isinstance(command, click.Group) and arguments:
        if arguments[0] == "-C":
            arguments = arguments[2:]
            continue
        if not re.fullmatch("[a-z][a-z-]*", arguments[0]):
            break
        command = command.get_command(context, arguments[0])
        assert command, f"no such command: {arguments[0]}"
        context, arguments = click.Context(command, context), arguments[1:]
    return command, context, arguments


def parse(arguments):
    command, context, rest = command_of(arguments)
    if not {"-h", "--help", "--version"} & set(rest):
        command.parse_args(context, rest)


@pytest.mark.skipif(os.name == "nt", reason="the examples are for a POSIX shell")
@pages_with(*SHELLS)
def test_shell_examples_run_in_order(page, repo, tmp_path):
    given(page, repo)
    (repo.path / ".claude").mkdir()  # so that `init` finds a host
    programs = tmp_path / "bin"
    script(programs / "editor", f"echo '{handoff()}' > \"$1\"")
    script(programs / "pytest", "test -f fee.txt")
    script(repo.path / "my-agent", "cat > /dev/null; touch fee.txt; echo Done.")
    env = os.environ | {"PATH": bare_path(programs), "EDITOR": "editor"}
    for language, block in Page(page).blocks("markdown", *SHELLS):
        if language == "markdown":
            if block.startswith("## Current status"):
                repo.write("SESSION.md", block)
            continue
        for line in (line for line in shell_lines(block) if line.runs):
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", line.text],
                cwd=repo.path,
                env=env,
                input="y\n",
                capture_output=True,
                text=True,
            )
            assert done.returncode == line.exit_code, f"{line.text}\n{done.stdout}{done.stderr}"


@every_page
def test_every_command_shown_exists_with_its_flags(page):
    page = Page(page)
    assert not page.blocks("console", "zsh"), "use an `sh` block, so that it is run"
    for line in page.lines:
        for arguments in line.calls("passdown"):
            parse(arguments)
    for span in page.spans:  # prose may leave out arguments
        if span.startswith("passdown "):
            command, context, rest = command_of(span.split()[1:])
            known = {s for p in command.get_params(context) for s in p.opts + p.secondary_opts}
            assert {word for word in rest if re.match(r"--?\w", word)} <= known, span
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
    in_prose = [Line(span, False, 0) for span in page.spans if span.startswith("make ")]
    for line in page.lines + in_prose:
        for arguments in line.calls("make"):
            assert {word for word in arguments if "=" not in word} <= set(targets), line.text


def helps(command):
    context = click.Context(command, terminal_width=120)
    yield command.get_help(context)
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from helps(command.get_command(context, name))


def test_the_examples_in_help_parse():
    examples = re.findall(r"(?m)^    (passdown .+?)(?:  .*)?$", "\n".join(helps(cli)))
    assert len(examples) > 30
    for example in examples:
        for arguments in Line(example, False, 0).calls("passdown"):
            parse(arguments)


@pytest.mark.parametrize("text", ["standup --strcit", "stand-up", "task add", "hook a b c"])
def test_a_wrong_example_is_caught_even_if_it_is_not_run(text):
    (line,) = shell_lines(f"# Needs an agent\nA=1 passdown {text} && echo ok  # a remark\n")
    assert not line.runs
    with pytest.raises((click.UsageError, AssertionError)):
        parse(*line.calls("passdown"))


@pages_with("toml")
def test_toml_examples_load(page, tmp_path):
    for _, block in Page(page).blocks("toml"):
        data, file = tomllib.loads(block), tmp_path / "passdown.toml"
        file.write_text(block, encoding="utf-8")
        for task in data.get("task", ()):
            Repo(tmp_path).write(f"{task['workspace']}/README.md", "A workspace\n")
        loaded = load_suite(file) if "task" in data else load_settings(tmp_path)
        assert loaded != Settings()


def test_the_task_file_example_loads(repo):
    ((_, block),) = Page("docs/harness.md").blocks("json")
    repo.write(".passdown/tasks/F2.json", block)
    assert json.loads(block).items() <= repo.json("task", "show", "F2").items()


@pages_with("python")
def test_python_examples_name_real_exports(page):
    for _, block in Page(page).blocks("python"):
        for node in ast.walk(ast.parse(block)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("passdown"):
                module = import_module(node.module)
                public = getattr(module, "__all__", ["Passdown"])
                assert all(n.name in public and hasattr(module, n.name) for n in node.names)
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "passdown":
                assert node.attr in passdown.__all__ or "import passdown" not in block


@pytest.mark.parametrize("page", ["docs/python-api.md", "docs/adopting.md"])
def test_whole_python_examples_run(page, sealed):
    given(page, sealed)
    ((_, block),) = Page(page).blocks("python")
    done = subprocess.run([sys.executable, "-c", block], cwd=sealed.path, capture_output=True)
    assert done.returncode == 0 and done.stdout, done.stderr


@every_page
def test_links_resolve(page):
    page = Page(page)
    for link in page.links:
        name, _, anchor = link.partition("#")
        target = page.path.parent / name if name else page.path
        assert target.exists(), link
        assert not anchor or anchor in Page(target).anchors, link


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(ROOT / "tools/command_reference.py"))["reference"]
    assert Page("docs/commands.md").text == reference(), "run `make reference`"


def keys_of(kind, prefix=""):
    for field in msgspec.inspect.type_info(kind).fields:
        inner = getattr(field.type, "value_type", field.type)
        if isinstance(inner, msgspec.inspect.StructType):
            table = field.name if inner is field.type else f"{field.name}.NAME"
            yield from keys_of(inner.cls, f"{table}.")
        else:
            yield prefix + field.encode_name


def test_every_key_and_export_is_documented():
    assert set(keys_of(Settings)) - set(Page("docs/settings.md").spans) == set()
    suite_keys = {*Suite.__struct_encode_fields__, *Case.__struct_encode_fields__} - {"task"}
    assert suite_keys - set(Page("docs/transfer-suites.md").spans) == set()
    named = {span.partition("(")[0] for span in Page("docs/python-api.md").spans}
    assert set(passdown.__all__) - named == set()


def test_the_architecture_has_every_layer_in_order():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    [contract] = project["tool"]["importlinter"]["contracts"]
    section = Page("docs/architecture.md").text.split("\n## ")[1]
    cells = re.findall(r"(?m)^\| (`.*?) \|", section)
    assert [cell.replace("`", "").replace(",", " |") for cell in cells] == contract["layers"]


def test_the_architecture_names_files_that_exist():
    names = [span for span in Page("docs/architecture.md").spans if span.endswith(".py")]
    files = [
        path.as_posix() for folder in ("src", "tests") for path in (ROOT / folder).rglob("*.py")
    ]
    assert [name for name in names if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_architecture_has_every_record_of_the_store():
    section = Page("docs/architecture.md").text.partition("## The store")[2].partition("\n## ")[0]
    rows = {}
    for line in re.findall(r"(?m)^\| `.*", section):
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        for name in re.findall(r"`(.+?)[A-Z]*`", cells[0]):
            rows[name] = cells
    variables = {name for name in vars(layout) if name.endswith("_VARIABLE")}
    elsewhere = {"SETTINGS", "DATA_DIR", "CUT_REACHED", *variables}
    constants = {k: v for k, v in vars(layout).items() if k.isupper() and k not in elsewhere}
    names = {value for value in constants.values() if isinstance(value, str)}
    assert names == rows.keys()
    for folder, kept in layout.KEPT.items():
        assert re.match(rf"{kept:,}\b", rows[folder][2]), folder
    caches = {glob.rpartition("/")[2] for glob in layout.CACHES} | {layout.CHARSETS}
    assert {name for name, cells in rows.items() if cells[-1] == "yes"} == caches


def figures(page, row):
    """The numbers in the cells of a table's row, after the cell that names it."""
    lines = (ROOT / page).read_text(encoding="utf-8").splitlines()
    [line] = [line for line in lines if line.startswith(f"| {row}")]
    cells = line.split("|")[2:-1]
    return [re.findall(r"(?<![\d.])\d+(?:\.\d+)?(?![\d.])", cell) for cell in cells]


def test_the_readmes_timings_are_those_of_the_performance_page():
    page = "docs/performance.md"
    file, _, file_peer = figures(page, "Pre-tool hook, file tool")
    shell, _, shell_peer = figures(page, "Pre-tool hook, shell command")
    measured = {
        "The hook before a tool call": [file, shell, file_peer, shell_peer],
        "The hook at a prompt": [
            figures(page, "Prompt hook")[0],
            figures(page, "The same after you edited")[0],
        ],
        "Stand-up with 100,000 files": [
            figures(page, "as sealed |")[0],
            figures(page, "as sealed but for one")[0],
        ],
        "What the harness adds": [figures(page, "Added to a session")[0]],
    }
    for row, cells in measured.items():
        [stated] = figures("README.md", row)
        for short, cell in zip(stated, cells, strict=True):
            places = len(short.partition(".")[2])
            assert short == f"{float(cell[0]):.{places}f}", row


def test_the_readmes_trials_are_those_of_the_real_model_page():
    *_, nothing, notes, briefing = figures("docs/real-model.md", "**These seven**")
    [stated] = figures("README.md", "Trials that a")
    assert stated == [nothing[0], nothing[1], notes[0], briefing[0]]
    assert nothing[1] == notes[1] == briefing[1]
