"""The public surface as a list of facts, one a line, so that a lost line is a broken promise."""

import inspect
import re
import sys
from importlib import import_module
from pathlib import Path

import click
import msgspec
from compat.story import Story, stage

import passdown
from passdown import sdks
from passdown.cli.app import cli
from passdown.sdks.adapter import Keywords

SNAPSHOT = Path(__file__).with_name("surface.txt")
ADAPTERS = ("openai_agents", "langchain", "agent_framework", "pydantic_ai")
_DOCS = Path(__file__).parents[2] / "docs"
_MADE_BY_CALLERS = ("Passdown", "Authority", "Contract", "ToolConfig", "ProjectState")
# The one fact that binds the caller: it may be lifted, but not added to what exists.
_REQUIRED = ": required"
_JSON_TYPES = {dict: "object", list: "list", str: "string", bool: "boolean", int: "number"}


def commands(command=cli, name="passdown"):
    yield name, command
    if isinstance(command, click.Group):
        for word in command.list_commands(None):
            yield from commands(command.get_command(None, word), f"{name} {word}")


def _cli():
    for name, command in commands():
        yield f"cli {name}"
        arguments = [p for p in command.params if isinstance(p, click.Argument)]
        for param in command.params:
            spellings = [*param.opts, *param.secondary_opts]
            if param in arguments:
                spellings = [f"argument {arguments.index(param) + 1}"]
            for spelling in spellings:
                yield from _parameter(f"cli {name} > {spelling}", param.to_info_dict())


def _parameter(subject, about):
    yield f"{subject}: {'flag' if about.get('is_flag') else 'takes a value'}"
    if about["required"]:
        yield subject + _REQUIRED
    if about["multiple"] or about["nargs"] == -1:
        yield f"{subject}: repeats"
    if about["envvar"]:
        yield f"{subject}: from ${about['envvar']}"
    if isinstance(about["default"], str | int | float) and about["default"]:
        yield f"{subject}: default {about['default']}"
    for choice in about["type"].get("choices", ()):
        yield f"{subject}: accepts {choice}"


def _json(subject, value):
    if value is None:
        yield subject  # a field's type is that of the replies which fill it
        return
    yield f"{subject}: {_JSON_TYPES.get(type(value), 'number')}"
    if isinstance(value, dict):
        for key, item in value.items():
            # Other keys are data, such as the names of files.
            yield from _json(f"{subject}.{key if key.isidentifier() else '*'}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _json(f"{subject}[]", item)


def _signature(subject, function):
    signature = inspect.signature(function)
    constructs = inspect.isclass(function) or function.__name__ == "__init__"
    returns = signature.return_annotation
    if not constructs and returns is not signature.empty:
        if not isinstance(returns, str):  # as it was written, without the modules' names
            returns = re.sub(r"(?:\w+\.)+", "", inspect.formatannotation(returns))
        awaited = "awaitable " * inspect.iscoroutinefunction(function)
        yield f"{subject}: returns {awaited}{returns}"
    parameters = [p for p in signature.parameters.values() if p.name != "self"]
    for position, p in enumerate(parameters, 1):
        about = f"{subject} > {p.name}"
        if p.kind is p.VAR_KEYWORD and "Keywords" in str(p.annotation):
            yield from (f"{subject} > {key}: by name" for key in Keywords.__annotations__)
        elif p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL):
            yield f"{subject}: {p.kind.description}"
        else:
            if p.kind is not p.POSITIONAL_ONLY:
                yield f"{about}: by name"
            if p.kind is not p.KEYWORD_ONLY:
                yield f"{about}: position {position}"
            if p.default is p.empty:
                yield about + _REQUIRED
            elif isinstance(p.default, str | int | float | tuple | None):
                yield f"{about}: default {p.default!r}"


def _class(subject, kind, documented):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("passdown.")]
    if issubclass(kind, Exception):
        yield from (f"{subject}: is a {base.__name__}" for base in ours[1:])
        yield f"{subject}: exit code {kind.exit_code}"
    if kind.__name__ in _MADE_BY_CALLERS:
        yield from _signature(subject, kind.__init__ if kind.__name__ == "Passdown" else kind)
    names = {name for base in ours for name in vars(base)}
    for base in ours:  # attributes that only an instance has
        names |= set(re.findall(r"\bself\.(\w+)", inspect.getsource(base)))
    names &= documented | {"__enter__", "__and__", "__bool__"}
    for name in names | set(kind.__struct_fields__ if issubclass(kind, msgspec.Struct) else ()):
        yield f"{subject}.{name}"
        if inspect.isroutine(member := getattr(kind, name, None)) and hasattr(member, "__code__"):
            yield from _signature(f"{subject}.{name}", member)


def _python():
    manual = "".join((_DOCS / page).read_text("utf-8") for page in ("python-api.md", "adapters.md"))
    documented = set(re.findall(r"[`.](\w+)[`(]", manual))
    exports = [(module, name) for module in (passdown, sdks) for name in module.__all__]
    exports += [(import_module(f"passdown.sdks.{name}"), "Passdown") for name in ADAPTERS]
    for module, name in exports:
        subject, value = f"python {module.__name__}.{name}", getattr(module, name)
        yield subject
        if inspect.isclass(value):
            yield from _class(subject, value, documented)
        elif callable(value):
            yield from _signature(subject, value)


def surface(replies):
    facts = {*_cli(), *_python()}
    for command, answers in replies.items():
        for answer in answers:
            facts.update(_json(f"json {command} > $", answer))
    return facts


def promised():
    return set(SNAPSHOT.read_text("utf-8").splitlines())


def broken(before, after):
    """What would break a caller that was written against `before`."""
    subjects = {fact.partition(": ")[0] for fact in after}  # a null field may since have a type
    lost = {fact for fact in before - after - subjects if not fact.endswith(_REQUIRED)}
    demands = {f for f in after - before if f.endswith(_REQUIRED) and f.split(" > ")[0] in before}
    return sorted([f"gone: {fact}" for fact in lost] + [f"new: {fact}" for fact in demands])


def rewrite(facts):
    if faults := broken(promised(), facts):
        sys.exit("\n".join(["These would break callers; see docs/compatibility.md:", *faults]))
    SNAPSHOT.write_text("\n".join(sorted(facts)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    with stage() as folder:
        rewrite(surface(Story(folder).replies))
