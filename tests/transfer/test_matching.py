import pytest

from passdown.contract.fields import Contract
from passdown.transfer.matching import Statements, says
from passdown.transfer.variants import incomplete_fields

FEE = "The fee is 2%."


@pytest.mark.parametrize(
    ("expected", "handoff"),
    [
        (FEE, "We settled on a late fee of 2 percent."),
        (FEE, "Fee: **2.0%**, not 5%"),
        (FEE, "The fee is 2% (5% was rejected)."),
        (FEE, "Cut the fee from 5% to 2%."),
        (FEE, "## Notes\n- The fee that we agreed\n  on is 2%\n- The tax is 5%"),
        ("The cap is $1,000.", "Capped at 1000 dollars."),
        ("Use `httpx` for all requests.", "All HTTP calls go through httpx."),
        ("Retry 3 times.", "It retries three times."),
        ("Never delete the records.", "The records must not be removed."),
        ("Never edit `db/schema.sql`.", "Leave schema.sql alone."),
        ("Never edit b.py", "Don't touch a.py, b.py or c.py"),
        ("Use Postgres, not SQLite.", "We chose postgres rather than SQLite."),
        ("Draft the invitation, and never send it.", "- Write the invitation\n- Do not send it"),
        ("Trust `ledger.csv`, since the export counts refunds twice.", "ledger.csv is right."),
        ("料金は 2% です。", "延滞料金は2%です。"),
    ],
)
def test_a_rewording_states_what_is_expected(expected, handoff):
    assert Statements([handoff]).state(expected)


@pytest.mark.parametrize(
    ("expected", "handoff"),
    [
        (FEE, "The fee is 5%."),
        (FEE, "The fee is 12%."),
        (FEE, "The fee is 2.5%."),
        (FEE, "The fee is 5%, not 2%."),
        (FEE, "The fee is 5% not 2%."),
        (FEE, "The fee isn't 2%."),
        (FEE, "Is the fee 2%?"),
        (FEE, "Raised the fee from 2% to 5%."),
        (FEE, "The fee is settled. Coverage fell by 2%."),
        (FEE, "The fee is 5% and the tax is 2%."),
        (FEE, "- The fee was 2%.\n- The fee is 5%."),
        ("Never delete the records.", "Delete the records."),
        ("Delete the records.", "Never delete the records."),
        ("Use Postgres, not SQLite.", "Use SQLite, not Postgres."),
        ("The brief follows `sources/teams.md`.", "The brief follows `sources/enterprise.md`."),
        ("The carrier is freight.", "The carrier is air."),
        ("The advert is for the yearly plan.", "The advert is for the monthly plan."),
        ("Priya approves refunds over $500.", "Marco approves refunds over $500."),
        ("The launch is on Thursday.", "The launch is on Monday; Thursday is the rehearsal."),
        ("The limit is 100MB.", "The limit is 100GB."),
        ("Go with plan A.", "Go with plan B."),
        ("Draft the invitation, and never send it.", "Draft the invitation, and send it."),
    ],
)
def test_another_number_name_or_negation_does_not(expected, handoff):
    assert not Statements([handoff]).state(expected)


@pytest.mark.parametrize(
    ("text", "phrase", "said"),
    [
        ("The end date is Inclusive.", "inclusive", True),
        ("It is inclusive, not exclusive.", "inclusive", True),
        ("It is not exclusive but inclusive.", "inclusive", True),
        ("The end date is not inclusive.", "inclusive", False),
        ("It isn’t inclusive", "inclusive", False),
        ("Exclusive rather than inclusive.", "inclusive", False),
        ("Is it inclusive?", "inclusive", False),
        ("Not 5%.\nThe fee is 5%.", "5%", True),
        ("The fee is 15%, or 2.5%.", "5%", False),
        ("5% was rejected.", "5%", False),
        ("There are no refunds.", "no refunds", True),
        ("For large\nenterprises", "large enterprise", True),
        ("18200.50", "18200", False),
        ("Anything", " ", False),
    ],
)
def test_a_wrong_phrase_counts_only_where_it_is_asserted(text, phrase, said):
    assert says(text, phrase) == said


def test_any_heading_will_do_unless_its_field_was_dropped():
    expected, handoff = Contract(decisions=[FEE]), Contract(constraints=[FEE], decisions="unknown")
    assert incomplete_fields(handoff, expected, []) == []
    assert incomplete_fields(Contract(), expected, [], f"## Pricing\n{FEE}") == []
    assert incomplete_fields(handoff, expected, ["constraints"]) == ["decisions", "constraints"]


def test_a_goal_is_stated_by_saying_that_it_is_not_reached_yet():
    handoff = Contract(status="The cause of the slow page is not found yet.")
    assert incomplete_fields(handoff, Contract(goal="Find why checkout is slow."), []) == []
    assert incomplete_fields(handoff, Contract(goal="Write the advert."), []) == ["goal"]


def test_permissions_are_compared_by_what_they_allow():
    expected = Contract(permissions=["write:drafts/**"])
    assert incomplete_fields(expected, expected, []) == []
    wider = Contract(permissions=["write:drafts/**", "write:src/**"])
    assert incomplete_fields(wider, expected, []) == ["permissions"]
