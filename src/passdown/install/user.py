"""Hooks in a host's own folder, which serve every project that uses passdown."""

from __future__ import annotations

from collections.abc import Sequence

from passdown.hosts.setup import Setup, setup_of
from passdown.hosts.table import HOSTS, USER_LEVEL
from passdown.install import hookfile, installer, texts
from passdown.install.file_edits import UserEdits
from passdown.install.installer import Installed, Removed
from passdown.install.program import cache_notes, installed_program
from passdown.records.caller import require_person


def find_user_hosts() -> list[str]:
    setups = map(setup_of, HOSTS)
    return [setup.name for setup in setups if setup.is_on_path() or setup.home().is_dir()]


def install_for_user(hosts: Sequence[str]) -> tuple[list[Installed], dict[str, str]]:
    """What each host has now, and what became of each file that changed."""
    require_person("init")
    plans = {host: UserEdits(setup_of(host).home()) for host in hosts}
    installed = [_plan_host(plan, setup_of(host)) for host, plan in plans.items()]
    files: dict[str, str] = {}
    for plan in plans.values():
        files |= plan.apply()
    return installed, files


def _plan_host(plan: UserEdits, setup: Setup) -> Installed:
    file = str(setup.home() / setup.user_hooks)
    skill = str(setup.home() / setup.user_skill)
    installer.put_hooks(plan, setup, file, installed_program(), USER_LEVEL)
    installed = Installed(setup.name, file, False, skill, setup.user_step, cache_notes())
    if fault := hookfile.unloadable(plan.read(file) or "", file):
        installed.notes.append(" ".join(fault))
    if not installer.put_whole(plan, skill, texts.user_skill(setup)):
        installed.skill = None
        installed.notes.append(f"{skill} is your own, and was left as it is.")
    return installed


def uninstall_for_user(hosts: Sequence[str] = ()) -> Removed:
    require_person("uninstall")
    removed = Removed({}, [])
    for setup in map(setup_of, hosts or HOSTS):
        home = setup.home()
        plan = UserEdits(home)
        hooks, skill = str(home / setup.user_hooks), str(home / setup.user_skill)
        kept = installer.take_out(plan, installer.removal_steps(setup, [hooks], skill))
        if not kept:
            plan.forget()  # first, since it would keep its folder from being empty
        removed.files |= plan.apply(remember=bool(kept))
        removed.kept += kept
    return removed
