"""passdown: a fresh agent session resumes the right work with the right authority, or stops.

Names are imported on first use, because the pre-tool hook runs through this file.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.api import accept as accept
    from passdown.api import answer as answer
    from passdown.api import check as check
    from passdown.api import export as export
    from passdown.api import note as note
    from passdown.api import retire as retire
    from passdown.api import schema as schema
    from passdown.api import standup as standup
    from passdown.api import winddown as winddown
    from passdown.base.errors import PassdownError as PassdownError
    from passdown.base.errors import Refused as Refused
    from passdown.base.errors import Stopped as Stopped
    from passdown.base.version import __version__ as __version__
    from passdown.contract.action import Action as Action
    from passdown.contract.action import Decision as Decision
    from passdown.contract.authority import Authority as Authority
    from passdown.contract.entries import Entry as Entry
    from passdown.contract.fields import Contract as Contract
    from passdown.contract.fields import ProjectState as ProjectState
    from passdown.contract.fields import ToolConfig as ToolConfig
    from passdown.contract.findings import Finding as Finding
    from passdown.importing.handoff import Imported as Imported
    from passdown.importing.handoff import import_handoff as import_handoff
    from passdown.importing.tasks import ImportedTasks as ImportedTasks
    from passdown.importing.tasks import import_tasks as import_tasks
    from passdown.sealing.accept import Accepted as Accepted
    from passdown.sealing.write import Sealed as Sealed
    from passdown.sessions.session import Report as Report
    from passdown.sessions.session import Session as Session

_MODULES = {
    "contract.action": "Action Decision",
    "contract.authority": "Authority",
    "contract.entries": "Entry",
    "base.errors": "PassdownError Refused Stopped",
    "contract.fields": "Contract ProjectState ToolConfig",
    "contract.findings": "Finding",
    "base.version": "__version__",
    "importing.tasks": "ImportedTasks import_tasks",
    "sealing.accept": "Accepted",
    "importing.handoff": "Imported import_handoff",
    "api": "accept answer check export note retire schema standup winddown",
    "sessions.session": "Report Session",
    "sealing.write": "Sealed",
}

if not TYPE_CHECKING:  # a type checker sees the imports above, and so catches a mistyped name
    __all__ = sorted(name for names in _MODULES.values() for name in names.split())

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _MODULES.items():
            if name in names.split():
                return getattr(import_module(f"passdown.{module}"), name)
        raise AttributeError(f"module 'passdown' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__

    class _Package(type(sys)):
        def __setattr__(self, name: str, value: object) -> None:
            # Importing `passdown.check` would bind that module here, in the function's place.
            if name not in __all__ or not isinstance(value, type(sys)):
                super().__setattr__(name, value)

    sys.modules[__name__].__class__ = _Package
