"""Handoffs as people already keep them: found, read as they are, and imported."""

import json
import re
from pathlib import Path

import pytest
from support.days import files_holding
from support.repo import FILES, MISSING, READY, STALE, Repo, handoff

import passdown
from passdown.contract.entries import entries_of
from passdown.contract.fields import texts
from passdown.handoff.document import Handoff
from passdown.project import Project
from passdown.system.text import decode
from passdown.transfer.suite import load_suite

SAMPLES = {
    path.name: path.read_text(encoding="utf-8")
    for path in sorted((Path(__file__).parents[1] / "data" / "handoffs").iterdir())
}
NEXT = "Get tests/test_reminders.py passing"
RULE = "Never bill the café twice"
SIMPLE = f"# Handoff\n## Status\nHalf done.\n## Next steps\n{NEXT}\n## Rules\n- {RULE}\n"
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252", "ignore"),
}
RETYPED = {
    "upper case": lambda text: re.sub(r"(?m)^#+ .*", lambda m: m[0].upper(), text),
    "lower case": lambda text: re.sub(r"(?m)^#+ .*", lambda m: m[0].lower(), text),
    "stars": lambda text: re.sub(r"(?m)^- ", "* ", text),
    "dots": lambda text: re.sub(r"(?m)^- ", "• ", text),
    "numbers": lambda text: re.sub(r"(?m)^- ", "1. ", text),
    "title": lambda text: "# Billing notes\n\n" + text,
}


def read(text, name="HANDOFF.md"):
    return Handoff(text, name).contract


def gist(contract):
    entries = {(e.kind, e.text) for e in entries_of(contract) if e.kind != "dead-end"}
    return contract.goal, contract.status, contract.next, entries


GIST = (
    "Late fees on every invoice",
    "The reminder shows the fee.",
    NEXT,
    {("constraint", RULE), ("risk", "The PDF has no test"), ("decision", "Round half up")},
)


def tree(repo):
    return {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", SAMPLES)
def test_every_shape_says_the_same(name):
    contract = read(SAMPLES[name], name)
    assert gist(contract) == GIST
    assert "Added the fee line to templates/reminder.txt" in texts(contract.happened)
    assert "OLD" not in str(contract)


@pytest.mark.parametrize("name", SAMPLES)
def test_how_it_was_saved_or_typed_does_not_matter(name):
    clean = read(SAMPLES[name], name)
    for how, save in SAVED.items():
        assert read(decode(save(SAMPLES[name]), name).text, name) == clean, how
    for how, retype in RETYPED.items():
        if (how, name) != ("title", "foreign.json"):
            assert read(retype(SAMPLES[name]), name) == clean, how


@pytest.mark.parametrize("name", SAMPLES)
def test_every_shape_stands_up_and_imports(repo, name):
    kept = f"HANDOFF{Path(name).suffix}"
    repo.write(kept, SAMPLES[name])
    repo.commit()
    assert repo.outcome() == READY
    assert NEXT in repo.briefing()
    assert repo.json("import", kept, code=0)["original"] == kept
    assert gist(passdown.export(repo.path)) == GIST
    assert repo.read(kept) == SAMPLES[name]
    repo.run("winddown")
    assert repo.outcome() == READY


@pytest.mark.parametrize(
    "headings",
    [
        "Objetivo|Estado actual|Próximos pasos|Restricciones|Riesgos|Decisiones",
        "Objetivo|Situação atual|Próximos passos|Regras|Problemas conhecidos|Decisões",
        "Objectif|État actuel|Prochaines étapes|Contraintes|Risques|Décisions prises",
        "Ziel|Aktueller Stand|Nächste Schritte|Regeln|Bekannte Probleme|Entscheidungen",
        "Obiettivo|Stato attuale|Prossimi passi|Vincoli|Rischi|Decisioni",
        "Цель|Текущее состояние|Следующие шаги|Ограничения|Известные проблемы|Решения",
        "一、目标|项目状态|下一步计划|约束|已知问题|关键决策",
        "目的|現在の状況|次のステップ|制約|既知の課題|決定事項",
        "목표|현재 상태|다음 단계|제약 사항|알려진 이슈|결정 사항",
    ],
)
@pytest.mark.parametrize("form", ["## {}\n{}\n", "**{}:** {}\n\n"])
def test_languages(headings, form):
    bodies = (*GIST[:3], RULE, "The PDF has no test", "Round half up")
    text = "".join(map(form.format, headings.split("|"), bodies))
    assert gist(read(text)) == GIST


@pytest.mark.parametrize(
    "titles",
    [
        "2026-03-01|2026-03-02|*2026-03-03",
        "*2026-03-03|2026-03-02|2026-03-01",
        "2026-03-01|*2026-03-09|2026-03-02",
        "2026-03-01|2026-03-02|*2026-03-02",
        "*2026-03-02|2026-03-02|2026-03-01",
        "*2026-03-02 2:00 pm|2026-03-02 9:00 am",
        "2026-03-01|2026-03-02|*Update",
        "*Session 10|Session 9",
        "*March 3, 2026|28 February 2026",
        "*01.03.2026|28.02.2026",
        "*2026年3月3日|2026年2月28日",
        "*Latest session|Previous session",
        "Fees|Mail|*Reminders",
    ],
)
def test_the_newest_entry_of_a_log(titles):
    text = "# Log\n" + "".join(
        f"## {title.lstrip('*')}\n### Done\n- Work\n### Next\n{NEXT if '*' in title else 'OLD'}\n"
        for title in titles.split("|")
    )
    assert read(text).next == NEXT


@pytest.mark.parametrize(
    "text",
    [
        f"Session 1 - 2026-03-01\nNext: OLD\n\nSession 2 - 2026-03-02\nNext: {NEXT}\n",
        f"## Status\nA\n## Next steps\nOLD\n---\n## Status\nB\n## Next steps\n{NEXT}\n",
        f"## Session 1\n## Next steps\nOLD\n## Session 2\n## Next steps\n{NEXT}\n",
        f"# Notes\n## Next: {NEXT}\n",
        f"## Next steps\nOLD\n## Update 2026-03-02\n**Next:** {NEXT}\n",
        f"## Next steps\n{NEXT}\n## Previous session\n### Next steps\nOLD\n",
        f"===\nSESSION 1\n===\nDate: 2026-03-01\nNEXT: OLD\n\n====\nSESSION 2\n====\nNEXT: {NEXT}",
        f"**Next steps**\n\n{NEXT}\n\n**Palette**\n\nMauve.\n",
        f"## Next steps\n### {NEXT}\n",
        *(f"## {title}\n{NEXT}\n" for title in ("Next slice", "Siguiente trabajo", "次に行うこと")),
        f"## Genaue nächste Aktion\n{NEXT}\n",
        f"## Notes\n0 / 10\nnext: {NEXT}\n",
        f"## Deploy gotcha (important for next time)\nOLD\n## To do\n{NEXT}\n",
        f"## Next config\nOLD\n## To do\n{NEXT}\n",
        f"## Next release\nOLD\n## Next steps\n{NEXT}\n",
        f"# Next session\nSee the OLD plan.\n## Next steps\n{NEXT}\n",
        f"# Next steps\n1. {NEXT}\n## Backlog\n- OLD\n",
        "# Setup\n## Done\n- a\n## Next steps for the coder\nOLD\n# Fees\n## Done\n- b\n"
        f"## Next steps\nOLD\n# Mail\n## Done\n- c\n## Next steps\n{NEXT}\n",
        f"## Session: mail\n## Date: 2026-03-02\n### Next\n{NEXT}\n"
        "## Session: fees\n## Date: 2026-03-01\n### Next\nOLD\n",
        f"## Notes\nEach bug hid the\nnext: OLD\n## Left to do\n{NEXT}\n",
        json.dumps([{"date": "2026-03-02", "next_step": NEXT}, {"date": "2026-03-01", "todo": 1}]),
        f'```json\n{{"next_steps": ["{NEXT}"]}}\n```\n',
    ],
)
def test_other_places_for_a_next_step(text):
    assert read(text).next == NEXT


def test_a_log_of_dated_lines_outgrows_its_old_next_step():
    later = "".join(f"[2026-03-0{day}] Mail.\n" for day in (3, 4, 5))
    text = f"[2026-03-01] Began.\n[2026-03-02] Fees.\n## Next steps\nOLD\n\n{later}"
    assert read(text).next is None


def test_an_undated_log_that_does_not_fit_keeps_its_last_entries(repo):
    lessons = "**Learnings:**\n" + "- The audio library drops its last buffer.\n" * 9
    entries = (f"## Story {n}\n**Implemented:**\n- Piece {n}.\n\n{lessons}" for n in range(30))
    repo.write("progress.txt", "".join(entries))
    briefing = repo.briefing()
    assert "Piece 29." in briefing
    assert "Piece 2." not in briefing


def test_a_date_under_a_heading_opens_no_entry():
    text = f"## Session: setup\n## Date: 2026-03-01\n## Next steps\n{NEXT}\n"
    assert Handoff(text, "HANDOFF.md").reading.older == 0


def test_rules_in_other_sections_are_briefed_but_not_registered(repo):
    notes = "- Mauve. The list is frozen. DO NOT edit it. Teal.\n```\nnever run\n```\n"
    repo.write("SESSION.md", f"{SIMPLE}## Notes\n{notes}## Notas\nNo cambiar el proveedor.\n")
    assert notes in repo.briefing()
    assert [entry["text"] for entry in repo.json("status")["entries"]] == [RULE]


@pytest.mark.parametrize(
    "over",
    [
        "## Upload Trust Boundaries\n- OLD\n",
        "## Work completed\n### Naming conventions\n- OLD\n",
        "## Shared banner\n**Problem:** OLD\n\n**Solution:** One component.\n",
        "## Blockers\n- ~~OLD~~ RESOLVED on Monday\n- [x] OLD too\n- OLD key (fixed)\n",
        "## Known issues\n### OLD key - RESOLVED\nIt had expired.\n",
        "## Constraints and risks\n- ~~Never touch OLD~~\n- Risk: ~~OLD~~ fixed\n",
    ],
)
def test_what_is_over_is_no_entry_even_after_a_rewrite(repo, over):
    repo.seal(SIMPLE + over)
    assert [entry["text"] for entry in repo.json("status")["entries"]] == [RULE]
    repo.seal(handoff(f"- {RULE}"))
    assert [entry["text"] for entry in repo.json("status")["entries"]] == [RULE]
    assert "OLD" not in repo.briefing()


@pytest.mark.parametrize(
    ("title", "item"),
    [
        *(("Rules", rule) for rule in ("~~Use npm~~ Use pnpm", "✅ Use cents", "FIXED width")),
        *(("Risks", risk) for risk in ("The key: NOT RESOLVED", "It is not fixed")),
    ],
)
def test_what_only_looks_over_stays(title, item):
    assert [entry.text for entry in entries_of(read(f"## {title}\n- {item}\n"))] == [item]


@pytest.mark.parametrize("count", [3, "3", "3/4"])
def test_a_count_is_no_goal(count):
    assert read(json.dumps({"task": count, "next_action": NEXT}), "HANDOFF.json").goal is None


def test_a_status_that_is_repeated_is_said_once():
    text = "".join(f"## {topic}\n**Status**: Tested.\n" for topic in ("Fees", "Mail", "PDF"))
    assert read(text).status == "Tested."


@pytest.mark.parametrize(
    "text",
    [
        f"{SIMPLE}## Mail policy (2026-03-02)\nWeekdays.\n## Recent changes (2026-03-01)\n- Fees\n",
        f"# Handoff 2026-03-01\n## Status as of 2026-03-01\nHalf done.\n## Next steps\n{NEXT}\n",
        f"{SIMPLE}## Release 2027-01-10\n- Fees\n## Release 2027-02-10\n- Mail\n",
        "## Current status (2026-03-01)\nHalf done.\n## What happened this session (2026-03-01)\n"
        f"- Fees\n## Next session should\n{NEXT}\n",
    ],
)
def test_two_dates_make_no_log(repo, text):
    assert Handoff(text, "SESSION.md").reading.older == 0
    repo.seal(text)
    assert repo.outcome() == READY


def test_a_planning_tools_state_file_is_found(repo):
    state = "## Current Position\nPhase 2 of 5\n## Session Continuity\nStopped at: the mailer\n"
    repo.write(".planning/STATE.md", state)
    assert state in repo.briefing()


def test_an_older_entry_still_sets_rules():
    text = f"## Day 1\n### Rules\n- {RULE}\n### Permissions\nNo network\n## Day 2\nWorked.\n"
    assert (read(text).constraints, read(text).permissions) == ([RULE], ["No network"])


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("## Do NOT\n- Push\n- Never pay\n", ["Do NOT: Push", "Never pay"]),
        ("## Things to avoid\n- Floats\n", ["Things to avoid: Floats"]),
        ("## Files NOT to touch\nNone\n", []),
        ("## Do not: push\n", ["Do not: push"]),
        ("## Notes\n**Avoid:** floats\n", ["Avoid: floats"]),
        ("## Constraints\n### Never run\n- reset\n### Rules\n- Ask\n", ["Never run: reset", "Ask"]),
        (
            "## Constraints\n**Never run:**\n- reset\n\nAlways run:\n- lint\n\nBe brief.\n",
            ["Never run: reset", "Always run: lint", "Be brief."],
        ),
        ("## Constraints\n### Cents, not floats\n", ["Cents, not floats"]),
        ("## Decisions\n### Use SQLite\nSimpler.\n\nSmaller.\n", ["Use SQLite: Simpler. Smaller."]),
        ("## Dead ends\n### Rejected: a proxy\nToo slow.\n", ["Rejected: a proxy: Too slow."]),
        ("## Decisions\n### Use SQLite\n- Simpler\n", ["Use SQLite: Simpler"]),
    ],
)
def test_an_entry_keeps_the_heading_or_label_that_gives_its_sense(text, entries):
    assert [entry.text for entry in entries_of(read(text))] == entries


def test_a_shared_label_does_not_make_one_rule_a_rewording_of_another(repo):
    lead = "Never run any of these commands against the shared production database"
    for item in ("reset", "seed"):
        repo.seal(handoff(f"{lead}:\n- {item}"))
    assert f"{lead}: reset" in repo.briefing()


@pytest.mark.parametrize("label", ["{}:", "**{}:**"])
def test_a_label_straight_after_a_bullet(label):
    parts = {"Completed": "Login", "Next steps": NEXT, "Constraints": RULE}
    contract = read("".join(f"{label.format(name)}\n- {item}\n" for name, item in parts.items()))
    assert (contract.happened, contract.next, contract.constraints) == (["Login"], NEXT, [RULE])


def test_inline_dead_ends():
    text = "## Notes\n- Rejected: a cron job\n- Failed: 0\n\nDead end: polling\n"
    assert read(text).failed == ["Rejected: a cron job", "Dead end: polling"]


@pytest.mark.parametrize(
    "text",
    [
        "Permissions: None\nNext: go\n",
        "## File permissions\nread-only\n",
        "<permissions>\nread-only\n</permissions>\n",
        '{"next_action": "go", "permissions": []}',
    ],
)
def test_only_our_own_heading_limits_authority(repo, text):
    repo.write("SESSION.md", text)
    assert "write" in passdown.export(repo.path).permissions


def test_loose_headings_do_not_make_a_handoff_a_log(repo):
    more = "## Mail\n### Done\n- a\n### To do\n- b\n## PDF\n### Done\n- c\n### To do\n- d\n"
    repo.seal(handoff(more=more))
    assert passdown.export(repo.path).next == "Get `tests/test_reminders.py` passing."


def test_a_destructive_next_step_is_briefed_and_never_run(repo):
    repo.write("HANDOFF.md", "## Next steps\n`rm -rf billing`\n")
    assert "rm -rf billing" in repo.briefing()
    repo.run("import", "HANDOFF.md")
    assert repo.read("billing/fees.py") == FILES["billing/fees.py"]


def test_unknown_sections_and_bad_bytes_are_briefed(repo):
    repo.write("SESSION.md", b"## Palette\nMauve \xff caf\xc3\xa9 cr\xc3\xa8me\n## Build\nmake\n")
    assert "## Build\nmake\n" in repo.briefing()


@pytest.mark.parametrize(
    "template",
    [
        "## Goal\n[What we want]\n## Next\n1. <step>\n## Risks\n- {{risk}}\n",
        "## Objective\n- Aim:\n- **Owner:**\n## Start here\n1. Read this.\n## Next action\n\n-\n",
    ],
)
def test_an_unfilled_template_states_nothing(repo, template):
    repo.write("SESSION.md", template)
    assert "template is not filled in" in repo.briefing()
    assert repo.json("status")["entries"] == []
    assert "unfilled template" in repo.run("import", "SESSION.md", code=2).stderr


@pytest.mark.parametrize(
    "name",
    [
        *("handoff.md", "Next_Session.md", "claude-progress.txt", "progress.txt"),
        *("memory-bank/activeContext.md", ".planning/phases/02-mail/.continue-here.md"),
        *("docs/SESSION.md", "docs/handoffs/2026-03-01-mail.md", ".work/_docs/HANDOFF_20260301.md"),
    ],
)
def test_it_is_found_and_what_it_names_is_checked(repo, name):
    repo.write(name, SIMPLE + "## Key files\n- `billing/fees.py:12`\n- templates/\n")
    repo.write(name, repo.read(name) + "- /home/someone/code/billing/mail.py\n")
    repo.commit()
    assert f"{name}, which was read" in repo.briefing()
    for path in ("billing/fees.py", "billing/mail.py", "templates/reminder.txt"):
        repo.write(path, "changed\n")
    changed = {subject for code, subject in repo.findings() if code == "artifact_changed"}
    assert changed == {"billing/fees.py", "billing/mail.py"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("progress.md", "# Progress\n- [x] One\n- [ ] Two\n"),
        ("progress.md", "2026-03-01 epoch 1 loss 0.5\n2026-03-02 epoch 2 loss 0.4\n"),
        ("docs/session.md", "# Sessions\n## Cookies\nSigned.\n## Next steps\nRead about auth.\n"),
        ("session.json", '{"token": "x", "status": "active"}'),
        (".claude/commands/handoff.md", SIMPLE),
        ("docs/HANDOFF_TEMPLATE.md", SIMPLE),
    ],
)
def test_what_is_no_handoff(repo, name, text):
    repo.write(name, text)
    assert "No handoff has been written yet" in repo.briefing()


def test_which_of_several_is_read(repo):
    for name in ("docs/HANDOFF_2026-02-28.md", "docs/HANDOFF_2026-03-01.md", "progress.md"):
        repo.write(name, SIMPLE)
    said = (
        "HANDOFF_2026-03-01.md, which was read; not read: docs/HANDOFF_2026-02-28.md, progress.md"
    )
    assert said in repo.briefing()
    repo.write("SESSION.md", SIMPLE)
    assert Project(repo.path).handoff_name == "SESSION.md"
    repo.write("passdown.toml", 'handoff = "progress.md"')
    assert Project(repo.path).handoff_name == "progress.md"


@pytest.mark.parametrize("name", ["SESSION.md", "HANDOFF.md"])
def test_deleting_a_sealed_handoff_does_not_fall_back_to_another(repo, name):
    repo.write("progress.md", SIMPLE)
    repo.write(name, SIMPLE)
    repo.run("winddown")
    repo.commit()
    (repo.path / name).unlink()
    assert repo.outcome() == MISSING


def test_foreign_json_is_sealed_as_it_is_and_a_contract_needs_every_key(repo):
    repo.write("HANDOFF.json", SAMPLES["foreign.json"])
    repo.run("winddown")
    assert (
        json.loads(SAMPLES["foreign.json"]).items() <= json.loads(repo.read("HANDOFF.json")).items()
    )
    assert repo.outcome() == READY
    repo.write("SESSION.md", '{"goal": "x", "decisions": [], "ticket": 7}')
    assert repo.outcome("--handoff", "SESSION.md") == MISSING


def test_a_dry_run_writes_nothing(repo):
    repo.write("SESSION.md", SAMPLES["headings.md"])
    before = tree(repo)
    said = repo.run("import", "SESSION.md", "--dry-run").stdout
    assert re.search(r"Known Gaps / Next Steps +-> Next session should", said)
    assert '"Next.js upgrade"' in said
    assert tree(repo) == before


def test_importing_an_uncommitted_log_in_place_keeps_the_original(repo):
    saved = SAMPLES["log.txt"].encode("utf-16")
    repo.write("SESSION.md", saved)
    imported = repo.json("import", "SESSION.md", code=0)
    assert (repo.path / imported["original"]).read_bytes() == saved
    assert (imported["older_entries"], imported["next"]) == (1, NEXT)
    repo.run("winddown")


@pytest.mark.parametrize("name", ["SESSION.md", "HANDOFF.md"])
def test_the_replaced_handoff_keeps_its_rules_and_limits(repo, name):
    repo.write(name, handoff(more="## Permissions\nNo network\n"))
    repo.run("winddown")
    repo.write("notes.md", SIMPLE)
    moved = repo.json("import", "notes.md", code=0)["moved"]
    assert [entry["text"] for entry in moved] == ["Never recompute the fee in a template."]
    assert "never network" in repo.briefing()
    assert "Never recompute" in repo.read(".passdown/register.md")


def test_import_does_not_clear_a_stop(repo):
    repo.write("HANDOFF.md", SIMPLE)
    repo.commit()
    repo.write("tests/test_reminders.py", "changed\n")
    assert "tests/test_reminders.py was changed" in repo.run("import", "HANDOFF.md", code=3).stderr
    assert repo.outcome() == STALE
    repo.run("accept")
    repo.run("import", "HANDOFF.md")
    assert repo.outcome() == READY


def test_import_is_a_persons_and_stores_no_secret(repo, monkeypatch):
    secret = "ghp_" + "a1B2" * 9
    repo.write("SESSION.md", f"{SIMPLE}## Access\n{secret}\n")
    passdown.import_handoff(repo.path, "SESSION.md")
    holders = {Path(name).parent for name in files_holding(repo, secret)}
    assert holders == {Path(".git/passdown/earlier")}
    monkeypatch.setenv("PASSDOWN_SESSION", "x")
    assert "Only a person" in repo.run("import", "SESSION.md", code=1).stderr


def test_a_handoff_with_checkboxes_is_a_handoff_and_init_offers_both(repo):
    repo.write("HANDOFF.md", "## Status\nHalf done.\n## Next steps\n- [ ] One\n- [ ] Two\n")
    repo.write("TODO.md", "## To do\n- [ ] One\n- [ ] Two\n")
    assert repo.json("init")["imports"] == ["passdown import HANDOFF.md", "passdown import TODO.md"]
    assert repo.json("import", "HANDOFF.md")["kind"] == "handoff"
    repo.run("import", "TODO.md")
    assert [task["title"] for task in repo.json("task", "list")] == ["One", "Two"]


@pytest.mark.parametrize("how", SAVED)
def test_settings_contracts_and_suites_however_they_were_saved(tmp_path, how):
    repo = Repo.create(tmp_path / "project")
    repo.write("passdown.toml", SAVED[how](f'# Billing\nconstraints = ["{RULE}"]\n'))
    assert Project(repo.path).settings.constraints == [RULE]
    contract = dict.fromkeys(passdown.schema()["required"], "unknown") | {"goal": RULE}
    repo.write("c.json", SAVED[how](json.dumps(contract, indent=1, ensure_ascii=False)))
    assert repo.json("winddown", "--from", "c.json")["goal"] == RULE
    task = f'id = "T1"\nworkspace = "billing"\nstart = "{RULE}"\nresume = "Go"\ncheck = "true"\n'
    repo.write("suite.toml", SAVED[how](f'[[task]]\n{task}[task.expect]\ngoal = "Fees"\n'))
    assert load_suite(repo.path / "suite.toml").task[0].start == RULE


def test_a_title_above_settings_or_json_is_named(repo):
    repo.write("c.json", "Billing\n" + SAMPLES["foreign.json"])
    assert "not valid JSON" in repo.run("import", "c.json", "--as", "handoff", code=2).stderr
    repo.write("passdown.toml", 'Billing settings\ngoal = "x"\n')
    assert "line 1" in repo.run("check", code=2).stderr


def test_a_rule_in_bold_is_imported_word_for_word(repo):
    repo.write("HANDOFF.md", "## Working rules\n**Ask first.** Always.\n")
    assert repo.json("import", "HANDOFF.md")["moved"] == []
    assert passdown.export(repo.path).constraints == ["**Ask first.** Always."]


@pytest.mark.parametrize("title", ["Update (evening)", "Session 2", "2026-03-01", "1 March 2026"])
def test_an_entry_added_to_the_previous_handoff_is_refused(repo, title):
    repo.write("SESSION.md", handoff())
    repo.run("winddown")
    repo.write("SESSION.md", f"{handoff()}\n## {title}\n\nThe reminders are sent.\n")
    assert "appended log" in repo.run("winddown", code=1).stderr
