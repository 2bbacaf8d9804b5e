"""One program with its arguments and options, and what is found out about it."""

from __future__ import annotations

from passdown.guard import paths
from passdown.guard.effects import ANYTHING, FILE, is_known

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from passdown.guard.effects import Effects

_SYSTEM_FOLDERS = "/bin /sbin /usr/bin /usr/sbin /usr/local/bin /opt/homebrew/bin"
_INERT_VARIABLES = """LANG LANGUAGE TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CI IFS
    CLICOLOR_FORCE GREP_COLOR GREP_COLORS LS_COLORS TIME_STYLE POSIXLY_CORRECT GIT_OPTIONAL_LOCKS
    GIT_TERMINAL_PROMPT GIT_CONFIG_NOSYSTEM PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED"""
_POTENT_VARIABLES = """PATH ENV HOME SHELL SHELLOPTS CDPATH PS4 PROMPT_COMMAND EDITOR VISUAL TAPE
    IFS ZDOTDIR GZIP BZIP BZIP2 UNZIP UNZIPOPT MORE path"""
_POTENT_PREFIXES = "GIT_ LD_ DYLD_ BASH LESS PYTHON NODE_ PERL RUBY XDG_ RIPGREP TAR_ XZ_ BAT_ AWK"


def changes_behaviour(name: str, value: str, *, exported: bool) -> bool:
    """Whether setting the variable may make a reading program do something else."""
    if name.endswith("PAGER"):
        return value not in ("", "cat")
    if name.startswith("LC_") or (exported and name in _INERT_VARIABLES.split()):
        return False
    potent = name in _POTENT_VARIABLES.split() or name.startswith(tuple(_POTENT_PREFIXES.split()))
    return potent or (exported and not name.islower())


def located(path: str, cwd: str) -> str:
    return path if not is_known(path[:1]) else paths.absolute(path, cwd)


class Call:
    __slots__ = ("args", "cwd", "effects", "forms", "is_local", "program")

    def __init__(self, argv: list[str], cwd: str, effects: Effects) -> None:
        folder, _, name = argv[0].replace("\\", "/").rpartition("/")
        self.program = name.lower().removesuffix(".exe")
        self.args = argv[1:]
        self.cwd = cwd
        self.effects = effects
        self.is_local = bool(folder) and folder not in _SYSTEM_FOLDERS.split()  # `./ls` is no ls
        self.forms = [" ".join([self.program, *self.args])]
        if argv[0] != self.program:
            self.forms.append(" ".join(argv))

    def enter(self, folders: Iterable[str]) -> None:
        for folder in folders:
            self.cwd = located(folder, self.cwd)

    def reads(self, files: Iterable[str]) -> None:
        self.effects.reads += [located(f, self.cwd) for f in files if f != "-" and is_known(f)]

    def writes(self, files: Iterable[str], reach: str = FILE) -> None:
        real = [file for file in files if file and not paths.is_sink(file)]
        self.effects.writes += [(located(file, self.cwd), reach) for file in real]

    def uses_network(self) -> None:
        self.effects.network = self.effects.network or self.forms[0]


class Options:
    """`valued` names the options that take a value; one ending in `?` takes it only if attached.

    An option that is not named is taken to have none, so its value counts as an operand.
    """

    __slots__ = ("given", "operands", "unsure")

    def __init__(self, args: list[str], valued: str = "", *, leading: bool = False) -> None:
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.unsure = False  # an argument that only the shell knows may be an option
        takes_value = valued.split()
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                break
            if arg[:1] != "-" or arg == "-":
                self.unsure |= arg[:1] == ANYTHING
                self.operands.append(arg)
                if leading:  # options end at the first operand
                    break
            elif arg[:2] == "--":
                name, equals, value = arg.partition("=")
                separate = not equals and any(each.startswith(name) for each in takes_value)
                self._add(name, next(rest, "") if separate else value)
            else:
                for end, letter in enumerate(arg[1:], 2):
                    name = "-" + letter
                    if name in takes_value:
                        self._add(name, arg[end:] or next(rest, ""))
                        break
                    if name + "?" in takes_value:
                        self._add(name, arg[end:])
                        break
                    self._add(name, "")
        self.operands += rest

    def _add(self, name: str, value: str) -> None:
        self.unsure |= not is_known(name)
        self.given.append((name, value))

    def values(self, names: str) -> list[str]:
        """The values of these options. A long one may be abbreviated."""
        wanted = names.split()
        return [
            value
            for name, value in self.given
            if name in wanted or (name[:2] == "--" and any(w.startswith(name) for w in wanted))
        ]

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def only(self, names: str) -> bool:
        known = names.split()
        return not self.unsure and all(name in known for name, _ in self.given)
