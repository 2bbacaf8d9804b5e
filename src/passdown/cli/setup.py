"""Setting passdown up in a project and in a shell, and taking it out again."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Collection

import click

from passdown.base.errors import PassdownError
from passdown.base.text import listing, one_line
from passdown.cli import output
from passdown.cli.import_ import import_offers
from passdown.cli.options import directory, directory_option, json_option, wants_json
from passdown.cli.output import say, styled
from passdown.cli.terminal import is_at_terminal
from passdown.hosts.setup import setup_of
from passdown.hosts.table import HOSTS, USER_LEVEL
from passdown.install import installer, mcp_discovery, texts
from passdown.install.file_edits import FileEdits
from passdown.install.first_settings import (
    ADVISED_POLICY,
    UPGRADE_WARNING,
    policy_lines,
    write_first_settings,
)
from passdown.install.hook_sets import hooks_everywhere
from passdown.install.layout import find_hosts
from passdown.install.merge_driver import install_merge_driver, remove_merge_driver
from passdown.install.user import find_user_hosts, install_for_user, uninstall_for_user
from passdown.project import Project
from passdown.records.caller import require_person
from passdown.sealing.branches import PER_BRANCH, use_branch_handoffs
from passdown.sealing.commit import require_git
from passdown.store.layout import SETTINGS
from passdown.store.root import project_root
from passdown.system.extras import import_extra
from passdown.verifier.seen_commands import commands_of, is_unasked, mark_seen, start_list
from passdown.verifier.state import State
from passdown.verifier.verify import stops_work

host_option = click.option(
    "--host",
    "hosts",
    multiple=True,
    type=click.Choice(list(HOSTS)),
    help="Only this host. May be repeated.",
)


@click.command()
@host_option
@click.option("--user", is_flag=True, help="Install hooks in your home, for all your projects.")
@click.option("--shared", is_flag=True, help="Write hooks to commit, not personal ones.")
@click.option("--team", is_flag=True, help="Keep a handoff for each branch.")
@click.option("--agents-md", is_flag=True, help="Add a paragraph to AGENTS.md for other agents.")
@click.option("--mcp", is_flag=True, help="Also register passdown's MCP server with each host.")
@click.option("--watch-mcp", is_flag=True, help="Check the project's MCP servers at stand-up.")
@directory_option
@json_option
def init(
    hosts: tuple[str, ...],
    user: bool,
    shared: bool,
    team: bool,
    agents_md: bool,
    mcp: bool,
    watch_mcp: bool,
) -> None:
    """Write passdown.toml, and install hooks for your agents.

    Your other settings are kept, and running it again changes nothing.

    \b
    Examples:
      passdown init                         every host found, for you alone
      passdown init --user                  once, for every project that uses passdown
      passdown init --host codex --shared   hooks to commit for the team
      passdown init --agents-md             also instruct agents that have no hooks
      passdown init --mcp                   also offer passdown's commands as MCP tools
    """
    require_person("init")
    if user:
        if shared or team or agents_md or mcp or watch_mcp:
            raise click.UsageError("--user takes only --host. Use the other options in a project.")
        _init_user(hosts)
        return
    project = Project(directory())
    handoff = _handoff_name(project, team=team)
    plan = FileEdits(project.root)
    installed = [
        installer.plan_host(plan, host, handoff, shared=shared)
        for host in dict.fromkeys(hosts or find_hosts(project.root))
    ]
    _plan_mcp(plan, installed, asked=mcp)
    offer_paragraph = not agents_md and not _has_paragraph(project)
    if offer_paragraph and not installed and _can_ask():
        agents_md = _ask_for_paragraph(handoff)
        offer_paragraph = False
    if agents_md:
        installer.plan_agents_paragraph(plan, handoff)

    start_list(project)
    files = plan.apply()
    _note_ignored_hooks(plan, installed)
    created = write_first_settings(project.root)
    moved = use_branch_handoffs(project) if team else ""
    servers = mcp_discovery.find_offers(project.root, project.settings)
    if watch_mcp:
        mcp_discovery.declare(project.root, servers)
    project = Project(directory())  # with the settings as they are now
    set_driver = install_merge_driver(project)
    imports = import_offers(project)
    commands = [] if is_unasked() else commands_of(project.settings)
    mark_seen(project, commands)

    result = {
        "created": created,
        "checks": project.settings.checks,
        "read": project.settings.read,
        "commands": list(map(str, commands)),
        "mcp_servers": servers,
        "watched": [name for name, tool in project.settings.tools.items() if tool.mcp],
        "hosts": installed,
        "files": files,
        "imports": imports,
        "policy": project.settings.policy,
        "merge_driver": project.git is not None,
    }
    if output.as_json(result):
        return
    _show_settings(project, created=created, team=team, moved=moved)
    for command in commands:
        say(f"  runs    {command}")
    if set_driver:
        say(styled("Set up a git merge driver for the handoff and tasks", "green", bold=True))
        say("  note    It is in this clone's git settings only; `passdown uninstall` removes it.")
    for host in installed:
        _show(host, changed=host.file in files)
    _show_servers(servers, added=watch_mcp)
    if agents_md:
        verb = "Wrote" if texts.AGENTS_FILE in files else "Kept"
        say(styled(f"{verb} the paragraph in {texts.AGENTS_FILE}", "green", bold=True))
    _offer(imports)
    host_files = _host_files_for_git(plan, installed, files, shared=shared)
    _ask_for_commit(project, plan, host_files, agents_md=agents_md, moved=moved)
    _show_next_steps(project, has_hooks=bool(installed), offer_paragraph=offer_paragraph)
    if project.git:
        _warn_of_bare_worktrees(installed)
    _warn_of_a_stop(files)


def _init_user(hosts: tuple[str, ...]) -> None:
    chosen = list(dict.fromkeys(hosts)) or find_user_hosts()
    if not chosen:
        raise PassdownError(f"No host was found ({', '.join(HOSTS)}).", "Name one with --host.")
    installed, files = install_for_user(chosen)
    if output.as_json({"hosts": installed, "files": files}):
        return
    for host in installed:
        _show(host, changed=host.file in files)
    output.talk(
        f"They act only in a project that has {SETTINGS} or a sealed handoff; `passdown init` "
        "there writes the first. `passdown uninstall --user` removes them."
    )


def _warn_of_bare_worktrees(installed: list[installer.Installed]) -> None:
    bare = [
        HOSTS[host.host].title
        for host in installed
        if not (host.shared or setup_of(host.host).reaches_worktrees or hooks_everywhere(host.host))
    ]
    if bare:
        output.talk(
            f"In another worktree, {listing(bare)} will have no hooks. "
            "`passdown init --user` covers them all."
        )


def _handoff_name(project: Project, *, team: bool) -> str:
    handoff = texts.handoff_named(project)
    if not team:
        return handoff
    require_git(project)
    return handoff if "{branch}" in handoff else PER_BRANCH


def _can_ask() -> bool:
    return is_at_terminal() and not wants_json()


def _ask_for_paragraph(handoff: str) -> bool:
    output.talk(texts.AGENTS_PARAGRAPH.format(handoff=handoff))
    return click.confirm("No host with hooks was found. Add this to AGENTS.md?", err=True)


def _note_ignored_hooks(plan: FileEdits, installed: list[installer.Installed]) -> None:
    for host in installed:
        if host.shared and plan.ignored(host.file):
            host.notes.append(f"git ignores {host.file}. To share it: git add -f {host.file}")


def _show_settings(project: Project, *, created: bool, team: bool, moved: str) -> None:
    settings = project.settings
    say(styled(f"{'Wrote' if created else 'Kept'} {SETTINGS}", "green", bold=True))
    say(f"  checks  {listing(settings.checks) or 'none found'}")
    if settings.setup:
        say(f"  setup   {settings.setup}")
    say(f"  read    {listing(settings.read) or 'no design docs found'}")
    if moved:
        say(f"  handoff {settings.handoff} ({moved} is now {project.handoff_name})")
    elif team:
        say(f"  handoff {settings.handoff}")
    if created:
        say(f"  policy  {policy_lines(ADVISED_POLICY)}")
        say(styled("  note    ", "warning"), UPGRADE_WARNING)


def _host_files_for_git(
    plan: FileEdits, installed: list[installer.Installed], files: dict[str, str], *, shared: bool
) -> list[str]:
    """Settings that the user has kept out of git stay their choice, unless they asked to share."""
    names = []
    for host in installed:
        for name in filter(None, (host.file, host.skill, host.mcp)):
            if shared or files.get(name) == "created" or plan.tracked(name):
                names.append(name)
    return names


def _ask_for_commit(
    project: Project, plan: FileEdits, host_files: list[str], *, agents_md: bool, moved: str
) -> None:
    names = [SETTINGS, *host_files]
    if agents_md:
        names.append(texts.AGENTS_FILE)
    if moved:
        names += [moved, project.handoff_name]
    if uncommitted := plan.uncommitted(names):
        output.talk(f"Commit {', '.join(uncommitted)}, so that every clone has the same setup.")


def _show_next_steps(project: Project, *, has_hooks: bool, offer_paragraph: bool) -> None:
    if has_hooks:
        output.talk("After a first session, `passdown doctor` shows whether the hooks fired.")
    else:
        output.talk(
            f"No host was found ({', '.join(HOSTS)}); --host names one. "
            f"At the end of a session, write {project.handoff_name} and run `passdown winddown`."
        )
    if offer_paragraph:
        output.talk("For any other agent, `passdown init --agents-md` adds a note to AGENTS.md.")


def _warn_of_a_stop(written: Collection[str]) -> None:
    """A stop that our own edit causes must not come as a surprise."""
    with contextlib.suppress(PassdownError):  # uninstall works with broken settings too
        project = Project(directory())
        others = set(written).difference(project.own_files(written))
        if not others:
            return
        state = State(project)
        named = []
        for change in state.drift.changes:
            if change.path in others and stops_work(state, change, project.settings.policy.stale):
                named.append(change.path)
        if named:
            output.talk(
                styled("Note: ", "warning"),
                f"this changed {listing(named)}, which the handoff depends on. "
                "Run `passdown accept`, or the next session will stop.",
            )


def _offer(imports: list[str]) -> None:
    if imports:
        say(styled("Found files to adopt (--dry-run shows how)", "green", bold=True))
        output.say_lines(["  ", command] for command in imports)


def _plan_mcp(plan: FileEdits, installed: list[installer.Installed], *, asked: bool) -> None:
    """One that is there already follows its hooks, so that sharing them shares no local path."""
    if asked:
        import_extra("mcp", "mcp")
    for host in installed:
        if asked or installer.has_mcp(plan, host.host):
            installer.plan_mcp(plan, host)


def _show_servers(servers: list[mcp_discovery.Offer], *, added: bool) -> None:
    if servers:
        say(styled(f"{'Watching' if added else 'Found'} MCP servers", "green", bold=True))
    for server in servers:
        about = f"left out: {server.obstacle}" if server.obstacle else " ".join(server.command)
        needs = f"; set {listing(server.env)} in your environment" if server.env else ""
        say("  ", one_line(f"{server.name} ({server.file}): {about}{needs}", 400))
    if not added and any(server.command for server in servers):
        output.talk("`passdown init --watch-mcp` has stand-up run them and check their tools.")


def _has_paragraph(project: Project) -> bool:
    file = project.root / texts.AGENTS_FILE
    return file.is_file() and texts.AGENTS_MARKERS[0].encode() in file.read_bytes()


def _show(host: installer.Installed, *, changed: bool) -> None:
    verb = "Installed" if changed else "Kept"
    say(styled(f"{verb} hooks for {HOSTS[host.host].title}", "green", bold=True))
    say(f"  hooks   {host.file} ({'shared' if host.shared else 'personal'})")
    if host.skill:
        say(f"  skill   {host.skill}")
    if host.mcp:
        say(f"  mcp     {host.mcp}")
    for note in host.notes:
        say(styled("  note    ", "warning"), note)
    say(f"  next    {host.trust_step}")


@click.command()
@host_option
@click.option("--user", is_flag=True, help="Remove what `init --user` added, and nothing else.")
@directory_option
@json_option
def uninstall(hosts: tuple[str, ...], user: bool) -> None:
    """Remove what init added.

    That is the hooks, skills, MCP server, merge driver and AGENTS.md text.
    Your handoff, register, tasks and passdown.toml stay. Only a person may run it.

    A file that you have not changed since init comes back byte for byte; from any other, only
    passdown's part goes. A skill or plugin that you edited is kept. It exits 1 if a file has to
    keep its hooks.

    \b
    Examples:
      passdown uninstall
      passdown uninstall --host gemini
      passdown uninstall --user
    """
    if user:
        removed = uninstall_for_user(hosts)
    else:
        root = project_root(directory())
        removed = installer.uninstall(root, hosts)
        if not hosts:
            remove_merge_driver(root)
    for host in hosts or HOSTS:
        for hooks in hooks_everywhere(host):
            if not (user and hooks.level == USER_LEVEL):
                removed.left.append(
                    f"{hooks.file} still fires in projects that use passdown. "
                    f"To remove it: {hooks.removal}"
                )
    if not output.as_json(removed):
        _show_removed(removed)
        if not user:
            _warn_of_a_stop(removed.files)
    if removed.kept:
        sys.exit(1)


def _show_removed(removed: installer.Removed) -> None:
    for name, outcome in removed.files.items():
        say(styled("Removed  " if outcome == "removed" else "Restored ", "green"), name)
    for reason in removed.kept:
        say(styled("Kept     ", "warning"), reason)
    if not removed.files and not removed.kept:
        say("Nothing to remove.")
    for reason in removed.left:
        say(styled("Left     ", "warning"), reason)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@directory_option
def completion(shell: str) -> None:
    """Print the script that completes commands in a shell.

    \b
    Example, for ~/.bashrc:
      eval "$(passdown completion bash)"
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    root = click.get_current_context().find_root().command
    click.echo(completer(root, {}, "passdown", "_PASSDOWN_COMPLETE").source())
