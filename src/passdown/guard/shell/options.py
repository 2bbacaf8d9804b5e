"""Split a program's arguments the way getopt does."""

from __future__ import annotations

from passdown.guard.effects import ANYTHING, is_known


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
                    if name in takes_value or name + "?" in takes_value:
                        self._add(
                            name, arg[end:] or (next(rest, "") if name in takes_value else "")
                        )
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
