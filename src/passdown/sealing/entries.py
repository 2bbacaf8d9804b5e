"""Add to the register, and end what is in it."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from passdown.base.errors import PassdownError, Refused
from passdown.base.redact import redact
from passdown.base.text import listing, now, one_line, suggestion
from passdown.contract.authority import RULE_FORMS, is_rule
from passdown.contract.entries import KINDS, Entry, Origin, denials_of, parse_kind
from passdown.handoff.register import Register
from passdown.project import Project
from passdown.records.caller import refuse_agent, require_person
from passdown.records.record import recent_records, update_record
from passdown.store.layout import SETTINGS
from passdown.tasks.files import TaskBook
from passdown.verifier.state import State

ENTRY_LIMIT = 10_000


def _clean(text: str, what: str) -> str:
    if not text.strip() or len(text) > ENTRY_LIMIT:
        raise PassdownError(
            f"The {what} is {'too long' if text.strip() else 'blank'}.",
            f"Say it in a sentence or two, of at most {ENTRY_LIMIT:,} characters.",
        )
    return one_line(redact(text)[0], 6 * ENTRY_LIMIT)


def _check_rules(kind: str, deny: Sequence[str]) -> None:
    if deny and kind != "constraint":
        raise PassdownError(f"--deny is for a constraint, not a {kind}.", "Note it as one.")
    for rule in deny:
        if not is_rule(rule) or not rule.isprintable():
            raise PassdownError(f"`{one_line(rule)}` is not a rule.", f"Write {RULE_FORMS}.")


def tell_open_sessions(project: Project) -> None:
    """A rule holds, and ends, at their very next call."""
    for known in reversed(list(recent_records(project.store))):  # keeps the order of activity
        if not known.ended:
            with update_record(project.store, known) as record:
                record.denials = denials_of(Register(project.root, handoff=record.handoff).in_force)


def note(
    project: Project,
    kind: str,
    text: str,
    origin: Origin,
    path: str = "",
    task: str = "",
    deny: Sequence[str] = (),
) -> Entry:
    known = parse_kind(kind)
    if known is None:
        raise PassdownError(f"`{kind}` is not a kind of entry.", suggestion(kind, KINDS))
    _check_rules(known, deny)
    task = task if known in ("dead-end", "question") else ""
    entry = Entry(
        known,
        _clean(text, "entry"),
        origin,
        now()[:10],
        one_line(path, 999),
        task,
        handoff=project.scope,
        deny=tuple(deny),
    )
    with project.store.lock():
        register = Register(project.root, handoff=project.handoff_name)
        if not entry.path:
            register.take_rewordings([entry])
        old = register.get(entry.id)
        if old and not old.retired:
            rules = tuple(dict.fromkeys([*old.deny, *deny]))
            kept = old if old.origin == "person" or origin == "agent" else entry
            entry = replace(kept, history=False, deny=rules)
        register.put(entry)
        register.save()
        if deny:
            tell_open_sessions(project)
    project.store.log("note", f"{entry.id} {entry.text}")
    return entry


def release_answered(project: Project) -> None:
    """Open each task whose question has been answered, retired or deleted."""
    book = TaskBook(project.root)
    questions = {e.id: e for e in Register(project.root).in_force if e.kind == "question"}
    for task in book.tasks:
        has_asked = task.status == "waiting" and task.waits_for.startswith("q-")
        if not has_asked or task.waits_for in questions:
            continue
        more = [question.id for question in questions.values() if question.task == task.id]
        if more:
            task.wait_for(more[0])
        else:
            task.resume()
        book.save(task)


def find_entry(state: State, entry_id: str) -> Entry:
    """The entry in force with this id, or the only one whose id starts so."""
    wanted = entry_id.strip("[] ").lower()
    found = [e for e in state.entries if len(wanted) > 3 and e.id.startswith(wanted)]
    if len(found) == 1:
        return found[0]
    if found:
        raise PassdownError(
            f"`{entry_id}` could be {listing([e.id for e in found])}.", "Give the whole id."
        )
    why = "is not the id of an entry in force"
    if ended := state.register.get(wanted):
        why = f"was already retired: {ended.retired}"
    raise PassdownError(f"`{entry_id}` {why}.", "`passdown status --entries` lists them.")


def retire(project: Project, entry_id: str, reason: str) -> Entry:
    reason = _clean(reason, "reason")
    with project.store.lock():
        state = State(project)
        entry = find_entry(state, entry_id)
        if entry.origin == "settings":
            raise Refused(f"{entry.id} comes from {SETTINGS}.", "A person removes it there.")
        if entry.is_persons:
            refuse_agent("retire a person's entry")
        entry = state.register.retire(entry, reason, project.scope)
        state.register.save()
        if entry.deny:
            tell_open_sessions(project)
    project.store.log("retire", f"{entry.id} {entry.text}: {reason}")
    return entry


def answer(project: Project, entry_id: str, text: str) -> Entry:
    """Close a question. The answer stays in force as a person's decision."""
    require_person("answer")
    text = _clean(text, "answer")
    with project.store.lock():
        state = State(project)
        task = TaskBook(project.root).find(entry_id)
        question = find_entry(state, task.waits_for if task and task.waits_for else entry_id)
        if question.kind != "question":
            raise PassdownError(
                f"{question.id} is a {question.kind}, not a question.", "Use `passdown retire`."
            )
        decision = Entry(
            "decision", f"{question.text} Answer: {text}", "person", now()[:10], question.path
        )
        closed = state.register.retire(question, f"answered in {decision.id}", project.scope)
        decision = replace(decision, handoff=closed.handoff)
        state.register.put(decision)
        state.register.save()
        release_answered(project)
    project.store.log("answer", f"{question.id} {decision.text}")
    return decision
