"""Tell an author which secrets were taken out, and keep their words where git never looks."""

from __future__ import annotations

import contextlib

from passdown.base.errors import Refused
from passdown.base.redact import find_secrets, redact
from passdown.base.text import listing, now
from passdown.contract.findings import Finding, warning
from passdown.handoff.document import Handoff
from passdown.handoff.lint import secrets_by_line
from passdown.handoff.seal import short_hash
from passdown.store.layout import EARLIER
from passdown.store.store import Store


def report_removal(store: Store | None, given: Handoff, kinds: list[str]) -> list[Finding]:
    """Call it before the file is rewritten. With no store, as in a dry run, no copy is kept."""
    if not kinds:
        return []
    certain = [secret for secret in find_secrets(given.text) if secret.certain]
    # JSON's escapes can hide from the lines what was found in the values.
    found = secrets_by_line(certain) or listing(sorted(set(kinds)))
    fix = "Each now reads [redacted]. Revoke any that was real: a transcript may hold it."
    if store:
        fix += f" The text as it was written is in {_keep_private_copy(store, given.text)}."
    return [warning("secret_redacted", given.name, "no secrets", found, fix)]


def keep_if_secret(store: Store, text: str) -> None:
    """For a text that is about to be replaced, and whose other copies are redacted."""
    if redact(text)[1]:
        _keep_private_copy(store, text)


def _keep_private_copy(store: Store, text: str) -> str:
    """Returns its path."""
    name = f"{EARLIER}/{now().replace(':', '')}-{short_hash(text)}-unredacted.md"
    for place in (store, store.spare):
        if place.write_bytes(name, text.encode(errors="replace"), durable=True):
            with contextlib.suppress(OSError):  # some file systems have no modes
                place.path(name).chmod(0o600)
            return str(place.path(name))
    raise Refused(
        f"The handoff holds a secret, and no copy of it can be kept in {store.folder}.",
        "Take the secret out yourself (`passdown check` names the line), then try again.",
    )
