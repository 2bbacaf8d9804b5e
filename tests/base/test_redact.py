import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passdown.base.redact import Secret, find_secrets, redact, scrub

quick = settings(derandomize=True, deadline=None, max_examples=50, database=None)
BODY = "aB3dE6gH9j" * 4
WORD = "hunter" + "2"
BEGIN = "-----BEGIN RSA " + "PRIVATE KEY-----"
TOKENS = [
    ("AWS access key", "AKIA" + BODY[:16].upper()),
    ("GitHub token", "ghp_" + BODY),
    ("GitLab token", "glpat-" + BODY),
    ("Anthropic key", "sk-ant-" + BODY),
    ("OpenAI key", "sk-proj-" + BODY),
    ("Slack token", "xoxb-" + "1234-" + BODY),
    ("Stripe key", "sk_live_" + BODY),
    ("Google key", "AIza" + BODY[:35]),
    ("npm token", "npm_" + BODY),
    ("PyPI token", "pypi-Ag" + BODY),
    ("Hugging Face token", "hf_" + BODY),
    ("xAI key", "xai-" + BODY * 2),
    ("Shopify token", "shpat_" + "0a1b" * 8),
    ("Vault token", "hvs." + BODY),
    ("Discord webhook", "discord.com/api/webhooks/" + "12" * 9 + "/" + BODY),
    ("JWT", f"eyJ{BODY}.eyJ{BODY}.{BODY}"),
    ("private key", f"{BEGIN}\n{BODY}\nab==\n{BEGIN.replace('BEGIN', 'END')}"),
    ("private key", f"{BEGIN}\n{BODY}"),
]
SETTINGS = [
    ("aws_secret_access_key = %s", BODY),
    ("Authorization: Basic %s", BODY[:12]),
    ("send Bearer %s.", BODY),
    ("postgres://app:%s@db/main", "p@" + WORD),
    ("login --password %s --yes", "sword" + "fish"),
    ("DB_PASSWORD=%s", "sword" + "fish"),
    ("**Password:** `%s`", WORD),
    ("API_KEY: %s", BODY),
    ('{"password": "%s", "user": "a"}', WORD + " x"),
    ("/x?token=abc&password=%s&page=2", WORD),
]
DOUBTFUL = [
    ("the password is %s and it expires soon", "sword" + "fish"),
    ("creds: dana@example.com:%s", WORD),
    ("SIGNING_SECRET=%s", "not-so-very-random"),
    ("try again with %s please", BODY),
]
HARMLESS = [
    "http://localhost:3000?to=dana@example.com",
    "token: the lexer's unit",
    "password: never log it",
    "API_KEY=$API_KEY",
    "max_tokens=4096",
    "API_KEY=<your key>",
    "API_KEY=your-key-here",
    "password = os.environ['DB_PASSWORD']",
    "connect(password=password)",
    "secret: config/secrets.yaml",
    "the --password flag is gone",
    "Bearer authentication/authorization",
    "postgres://app:${PASSWORD}@db:5432/main",
    "commit " + "3f9a1c07" * 5,
    "123e4567-e89b-12d3-a456-426614174000",
    f"It starts with {BEGIN} and goes on.",
]


@pytest.mark.parametrize(("kind", "secret"), TOKENS)
def test_known_formats(kind, secret):
    assert redact(f"Use {secret} for now.") == ("Use [redacted] for now.", [kind])


@pytest.mark.parametrize(("template", "secret"), SETTINGS)
def test_secrets_known_by_their_place(template, secret):
    assert redact(template % secret)[0] == template % "[redacted]"


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_is_kept(text):
    assert find_secrets(text) == []
    assert scrub(text) == text


@pytest.mark.parametrize(("template", "secret"), DOUBTFUL)
def test_a_doubtful_secret_is_only_scrubbed(template, secret):
    text = template % secret
    assert redact(text) == (text, [])
    assert scrub(text) == template % "[redacted]"


def test_each_secret_is_found_once_with_its_line():
    text = f"Fine.\nGH_TOKEN=ghp_{BODY}\n\nThe password is {WORD}.\n"
    assert find_secrets(text) == [Secret(2, "GitHub token", True), Secret(4, "password", False)]


@pytest.mark.parametrize("unit", ["eyJ-", "token=", "://a:", BEGIN, 'password="', "--a"])
def test_long_repetitive_text_finishes(unit):
    assert scrub(unit * (100_000 // len(unit)))


PIECES = [s for _, s in TOKENS] + [t % s for t, s in SETTINGS] + HARMLESS + [" ", "\n", '"', "="]


@quick
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_idempotent(text):
    once, _ = redact(text)
    assert redact(once) == (once, [])
