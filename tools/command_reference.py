"""Write docs/commands.md, an index of the commands, from their own help."""

from pathlib import Path

import click

from passdown.cli.app import COMMANDS, cli

PAGE = Path(__file__).parents[1] / "docs/commands.md"
OPENING = """\
# Commands

<!-- Written by `make reference`. Edit the commands' help, not this page. -->

`passdown COMMAND --help` gives each one's options and examples. All take `-C DIR`, and those that
report take `--json`. The exit codes are 0 (fine), 1 (refused, or work remains), 2 (bad usage or
input) and 3 (stop).
"""


def reference() -> str:
    root = click.Context(cli)
    lines = [OPENING]
    for title, names in COMMANDS.items():
        lines.append(f"## {title}\n")
        for name in names:
            lines.append(f"- `{name}`: {cli.get_command(root, name).get_short_help_str(100)}")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
