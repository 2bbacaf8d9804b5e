"""Write docs/commands.md from the command line's own help."""

from pathlib import Path

import click

from passdown.cli.app import COMMANDS, cli

PAGE = Path(__file__).parents[1] / "docs/commands.md"
OPENING = """\
# Commands

<!-- Written by `make reference` from the commands' help. Edit the help, not this page. -->

This is what `passdown COMMAND --help` prints. The exit codes are in [Daily use](daily-use.md).
"""


def _sections(name: str, command: click.Command, parent: click.Context) -> list[str]:
    context = click.Context(command, parent, info_name=name)
    sections = [f"### {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"]
    if isinstance(command, click.Group):
        for word, child in command.commands.items():
            sections += _sections(word, child, context)
    return sections


def reference() -> str:
    root = click.Context(cli, info_name="passdown", terminal_width=96, **cli.context_settings)
    index, sections = ["| For | Commands |", "|---|---|"], []
    for title, names in COMMANDS.items():
        links = ", ".join(f"[`{name}`](#passdown-{name})" for name in names)
        index.append(f"| {title} | {links} |")
        sections.append(f"## {title}\n")
        for name in names:
            sections += _sections(name, cli.get_command(root, name), root)
    return "\n".join([OPENING, *index, "", *sections])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
