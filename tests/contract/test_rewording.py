import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passdown.contract.rewording import is_rewording, normal_form

quick = settings(derandomize=True, deadline=None, max_examples=50, database=None)
FEE = "Never recompute the fee in a template."


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (FEE, "Do not recompute the fee in templates"),
        (FEE, "The fee must never be recomputed inside a template"),
        (FEE, "Don't ever recompute the late fee in a template"),
        (FEE, "**NEVER** recalculate fees in templates!"),
        ("Never edit a shipped migration", "Shipped migrations must not be modified."),
        ("Use uv instead of pip", "Always use `uv` rather than pip"),
        ("The fee is rounded half up.", "Round fees half up"),
        ("不要修改迁移。", "不要修改迁移"),
    ],
)
def test_rewordings(old, new):
    assert is_rewording(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (FEE, "Recompute the fee in a template"),
        (FEE, "Never recompute the fee"),
        (FEE, "Never recompute the fee in a template unless asked"),
        (FEE, "Never recompute the fee in an email template"),
        (FEE, "Never recompute the other fee in a template"),
        (FEE, "Do not always recompute the fee in a template"),
        ("Never log in billing", "Never log in auth"),
        ("Keep rule A", "Keep rule B"),
        ("Keep rule A intact", "Keep rule intact"),
        ("Fees are rounded half up", "Fees are rounded half down"),
        ("Wait 5 s", "Wait 5 ms"),
        ("Keep n < 5", "Keep n <= 5"),
        ("Set it to -1", "Set it to 1"),
        ("Tests must pass", "Tests may pass"),
        ("Use A instead of B", "Use B instead of A"),
        ("Copy from prod to staging", "Copy to prod from staging"),
        ("Do not push, commit", "Push, do not commit"),
        ("Never edit `user`", "Never edit `users`"),
        ("Never edit src/a.py", "Never edit src/b.py"),
        ("Note the fee", "Not the fee"),
        ("不要修改迁移", "要修改迁移"),
    ],
)
def test_changes(old, new):
    assert not is_rewording(old, new)
    assert not is_rewording(new, old)


def test_normal_form():
    assert normal_form(" **Never**  edit\n`a_b.py`, _ever_. ") == "never edit a_b.py, ever"
    for kept in ("a * b != -1", "*.py and *.md", "__init__.py", "git add .", "src/**"):
        assert normal_form(kept) == kept


@quick
@given(st.text())
def test_any_text_rewords_itself(text):
    assert is_rewording(text, f" {text}\n")


@quick
@given(st.integers(), st.integers())
def test_numbers_count(a, b):
    assert is_rewording(f"Never retry {a} times", f"Do not retry {b} times") == (a == b)
