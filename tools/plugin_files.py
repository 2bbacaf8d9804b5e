"""Write plugins/ and its marketplace file from the hosts' own tables."""

import json
import shutil
from pathlib import Path

from passdown.base.version import __version__
from passdown.hosts.events import Reply
from passdown.hosts.setup import Bundle, Setup, setup_of
from passdown.hosts.table import HOSTS, PLUGIN_LEVEL
from passdown.install import texts

CHECKOUT = Path(__file__).parents[1]
DESCRIPTION = "Briefs each session, holds it to the handoff's rules, and seals the next handoff."
MISSING = (
    "The passdown plugin does nothing until the passdown command is on PATH, from the same release"
    " or a later one. In a clone of passdown's repository, run: uv tool install ."
)
# Read when no other is named, so it must not be one host's file in a folder that several share.
_DEFAULT_HOOKS = "hooks/hooks.json"


def _json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def _host_files(setup: Setup, bundle: Bundle) -> dict[str, str]:
    events = HOSTS[setup.name].load("events")
    table = setup.hook_table(windows=False, level=PLUGIN_LEVEL)
    for event, (group,) in table.items():
        arguments = f"{setup.name} {event} {events.KINDS[event]}"
        group["hooks"][0]["command"] = f'sh "{bundle.root}/hooks/hook.sh" {arguments}'
    manifest = {
        "name": "passdown",
        "version": __version__,
        "description": DESCRIPTION,
        "author": {"name": "passdown"},
    }
    if bundle.hooks != _DEFAULT_HOOKS:
        manifest["hooks"] = f"./{bundle.hooks}"
    missing = Reply(context=f"Tell the person this once: {MISSING}", notice=MISSING)
    output = events.render("SessionStart", missing)
    lines = output if isinstance(output, list) else [output]
    return {
        bundle.manifest: _json(manifest),
        bundle.hooks: _json({"hooks": table}),
        "hooks/hook.sh": (CHECKOUT / "tools/plugin_hook.sh").read_text(encoding="utf-8"),
        f"hooks/{setup.name}-missing.json": "".join(f"{json.dumps(line)}\n" for line in lines),
        setup.user_skill: texts.skill_for_any_project(setup),
    }


def render() -> dict[str, str]:
    """Each file's text, by its path in the repository."""
    plugin = {"name": "passdown", "source": "./plugins/passdown", "description": DESCRIPTION}
    marketplace = {
        "name": "passdown",
        "owner": {"name": "passdown"},
        "description": "passdown's own plugin.",
        "plugins": [plugin],
    }
    files = {".claude-plugin/marketplace.json": _json(marketplace)}
    for setup in map(setup_of, HOSTS):
        if bundle := setup.bundle:
            for name, text in _host_files(setup, bundle).items():
                files[f"plugins/{bundle.folder}/{name}"] = text
    return files


def main() -> None:
    files = render()
    shutil.rmtree(CHECKOUT / "plugins", ignore_errors=True)
    for name, text in files.items():
        (CHECKOUT / name).parent.mkdir(parents=True, exist_ok=True)
        (CHECKOUT / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
