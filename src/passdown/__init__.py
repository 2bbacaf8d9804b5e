"""passdown: a fresh agent session resumes the right work with the right authority, or stops.

Names are imported on first use, because the pre-tool hook runs through this file.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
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
    from passdown.harness.adopt import ImportedTasks as ImportedTasks
    from passdown.harness.adopt import import_tasks as import_tasks
    from passdown.ritual.accept import Accepted as Accepted
    from passdown.ritual.adopt import Imported as Imported
    from passdown.ritual.adopt import import_handoff as import_handoff
    from passdown.ritual.api import accept as accept
    from passdown.ritual.api import answer as answer
    from passdown.ritual.api import check as check
    from passdown.ritual.api import export as export
    from passdown.ritual.api import note as note
    from passdown.ritual.api import retire as retire
    from passdown.ritual.api import schema as schema
    from passdown.ritual.api import standup as standup
    from passdown.ritual.api import winddown as winddown
    from passdown.ritual.sealing import Sealed as Sealed
    from passdown.ritual.session import Report as Report
    from passdown.ritual.session import Session as Session

_MODULES = {
    "contract.action": "Action Decision",
    "contract.authority": "Authority",
    "contract.entries": "Entry",
    "base.errors": "PassdownError Refused Stopped",
    "contract.fields": "Contract ProjectState ToolConfig",
    "contract.findings": "Finding",
    "base.version": "__version__",
    "harness.adopt": "ImportedTasks import_tasks",
    "ritual.accept": "Accepted",
    "ritual.adopt": "Imported import_handoff",
    "ritual.api": "accept answer check export note retire schema standup winddown",
    "ritual.session": "Report Session",
    "ritual.sealing": "Sealed",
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
