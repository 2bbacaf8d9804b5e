"""What an agent is about to do, and the guard's answer. The pre-tool hook loads this."""

from __future__ import annotations


class Action:
    """One thing that an agent is about to do. Make it with one of the class methods."""

    __slots__ = ("cwd", "kind", "target")

    def __init__(self, kind: str, target: str = "", cwd: str = "") -> None:
        self.kind = kind  # read, write, run, network or tool
        self.target = target
        self.cwd = cwd  # what a relative path starts from; blank for the project's root

    @classmethod
    def read(cls, path: str = "", cwd: str = "") -> Action:
        return cls("read", path, cwd)

    @classmethod
    def write(cls, path: str, cwd: str = "") -> Action:
        return cls("write", path, cwd)

    @classmethod
    def run(cls, command: str, cwd: str = "") -> Action:
        return cls("run", command, cwd)

    @classmethod
    def network(cls, address: str = "") -> Action:
        return cls("network", address)

    @classmethod
    def tool(cls, name: str) -> Action:
        return cls("tool", name)

    def __repr__(self) -> str:
        return f"Action({self.kind!r}, {self.target!r})"


class Decision:
    """True when passdown has no objection. That grants nothing that the host would refuse."""

    __slots__ = ("allowed", "code", "harmless", "own", "pushes", "reads", "reason", "writes")

    def __init__(
        self,
        allowed: bool,
        reason: str = "",
        code: str = "",
        *,
        harmless: bool = False,
        reads: tuple[str, ...] = (),
        writes: tuple[str, ...] = (),
    ) -> None:
        self.allowed = allowed
        self.reason = reason  # what was refused, why, and the way out
        self.code = code  # stopped, read_only, denied, not_allowed, protected or person_only
        self.harmless = harmless  # the action is known only to read
        self.reads = reads  # the project's files that it is known to touch, from the root
        self.writes = writes
        self.pushes = False  # it runs `git push`
        self.own: tuple[str, ...] = ()  # the commands of passdown's that it runs

    def __bool__(self) -> bool:
        return self.allowed

    def __repr__(self) -> str:
        return f"Decision({self.allowed!r}, {self.reason!r}, {self.code!r})"
