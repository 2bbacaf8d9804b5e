"""Take secrets out of text that is about to be committed.

Every pattern starts at a word's edge and never rescans a long run, which keeps the work linear.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial

MASK = "[redacted]"

_TOKENS = {
    "AWS access key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}",
    "GitLab token": r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,}(?:\.\w{2}\.\w{9})?",
    "Anthropic key": r"sk-ant-[\w-]{20,}",
    "OpenAI key": r"sk-(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{20,}",
    "Slack token": r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{9,}",
    "Slack webhook": r"hooks\.slack\.com/services/T\w{5,20}/B\w{5,20}/\w{16,}",
    "Stripe key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}",
    "Google key": r"AIza[\w-]{35,}|GOCSPX-[\w-]{20,}|ya29\.[\w-]{20,}",
    "npm token": r"npm_[A-Za-z0-9]{30,}",
    "PyPI token": r"pypi-Ag[\w-]{30,}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{30,}",
    "SendGrid key": r"SG\.[\w-]{16,32}\.[\w-]{30,}",
    "DigitalOcean token": r"do[opr]_v1_[a-f0-9]{64}",
    "Docker token": r"dckr_pat_[\w-]{20,}",
    "Groq key": r"gsk_[A-Za-z0-9]{40,}",
    "JWT": r"eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]*",
}

# Every match holds one of these. Most text has none, and is spared the patterns' compilation.
_HINTS = (
    *("pass", "pwd", "secret", "token", "key", "://", "authorization", "bearer"),
    *("akia", "asia", "abia", "acca", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
    *("glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", "sk-", "xox", "xapp-", "hooks.slack.com"),
    *("k_live_", "k_test_", "whsec_", "aiza", "gocspx-", "ya29.", "npm_", "pypi-", "hf_", "sg."),
    *("_v1_", "dckr_pat_", "gsk_", "eyj"),
)

# Without its last line a key ends where the base64 does, so that the prose after it is kept.
_PRIVATE_KEY = r"""(?x)(?P<secret>-----BEGIN[A-Z0-9 ]{1,20}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: (?:[\s>A-Za-z0-9+/=\\:,.]|-(?!-)){16,}+-----END[A-Z0-9 ]{1,20}PRIVATE\ KEY(?:\ BLOCK)?-----
      | (?:(?:[\s>]|\\[rn])*+(?:[A-Za-z0-9+/=]{20,}+|(?:Proc-Type|DEK-Info):\ \S{1,80}))++ ))"""
_VALUE = r"""(?:(?P<quote>["'`])(?P<quoted>[^\n]{1,300}?)(?<!\\)(?P=quote)
    | ["'`]?(?P<secret>[^\s"'`]++))"""
_NAME = r"""(?:pass(?:word|wd|phrase)|[_-](?:pass|pwd)|secret|token
    |(?:api|access|secret|private|auth|account|signing|encryption|master)[_-]?key)"""
_PLACEHOLDER = r"""(?ix) [$%][{(a-z_] | [<{\[(] | \*\* | .*(?:xxxx|\.\.\.|…|\*\*\*|\[redacted\])
    | (?:your|my|some|example|dummy|fake|sample|test|placeholder)[_-][a-z_-]*$
    | (?:change_?me|example|placeholder|redacted|password|passwd|pass|secret|token|none|null|nil
        |true|false|str|string|bytes|required|optional|undefined|hidden|todo|unset|env)$"""
_REFERENCE = r"""(?x) [A-Za-z_][\w.:]*[(\[] | [A-Za-z_]+(?:\.[A-Za-z_]+)+$ | [A-Z]+(?:_[A-Z0-9]+)+$
    | (?:~|\.{1,2})/ | /[a-z._-]+/ | [a-z]+:// | [\w./-]+\.[a-z]{2,4}(?::\d+)?$
    | [a-z._-]+(?:/[a-z._-]+)+$"""

_Span = tuple[int, int]
_Judge = Callable[[re.Match[str]], _Span | None]


def redact(text: str) -> tuple[str, list[str]]:
    """Return the text with each secret replaced by `[redacted]`, and the kinds found, once each."""
    kinds: list[str] = []
    lowered = re.sub(r"pass(?:ing|es|ed|down)", "", text.lower())
    if not any(hint in lowered for hint in _HINTS):
        return text, kinds

    def mask(kind: str, judge: _Judge, match: re.Match[str]) -> str:
        span = judge(match)
        if span is None:
            return match[0]
        if kind not in kinds:
            kinds.append(kind)
        return match.string[match.start() : span[0]] + MASK + match.string[span[1] : match.end()]

    # A mask can put a word's edge in front of a second secret, so look again.
    for _ in range(4):
        before = text
        for kind, pattern, judge in _rules():
            text = pattern.sub(partial(mask, kind, judge), text)
        if text == before:
            break
    return text, kinds


def scrub(text: str) -> str:
    """Remove doubtful secrets too: for text that passdown keeps or shows by itself."""
    return redact(text)[0]


@cache
def _rules() -> list[tuple[str, re.Pattern[str], _Judge]]:
    """The most specific first, so that a secret is reported under its provider's name."""
    edge = r"(?:(?<![\w-])|(?<=\\n))"
    assign = r"""(?:\\?["']|\*\*|`)?[ \t]{0,20}(?::=|=>|=(?!=)|:(?!:))(?:\*\*)?[ \t]{0,20}"""
    rules: list[tuple[str, str, _Judge]] = [
        ("private key", _PRIVATE_KEY, lambda match: match.span()),
        *((kind, f"{edge}(?P<secret>{body})", _token) for kind, body in _TOKENS.items()),
        (
            "AWS secret key",
            rf"""(?i)(?:aws_?secret(?:_key)?|secret[_ ]?access[_ ]?key)(?:{assign}| )["'`]?"""
            r"(?P<secret>[A-Za-z0-9/+]{40})(?![\w/+])",
            _token,
        ),
        ("password in a URL", r"://[^\s:/@]{0,200}+:(?P<secret>[^\s/\"`]{1,300})@", _stated),
        (
            "authorization header",
            rf"""(?i)authorization{assign}["']?(?:bearer|basic|token) +"""
            r"(?P<secret>[\w.~+/=-]{8,})",
            _credential,
        ),
        ("bearer token", r"(?i)\bbearer (?=[\w.~+/=-]{16})(?P<secret>[\w.~+/=-]+)", _credential),
        ("secret option", rf"(?ix)(?<![\w-])--[a-z-]{{0,30}}?{_NAME}\ +(?!-){_VALUE}", _value),
        # In a query or connection string the value ends at a separator: the last rule takes those.
        (
            "secret assignment",
            rf"(?ix){_NAME}{assign}(?![^\s&;,=]{{0,40}}+[&;,]\w+=){_VALUE}",
            _value,
        ),
        ("secret assignment", rf"(?ix){_NAME}=(?P<secret>[^\s&;,\"'`]++)", _value),
    ]
    return [(kind, re.compile(pattern, re.ASCII), judge) for kind, pattern, judge in rules]


def _token(match: re.Match[str]) -> _Span | None:
    return None if re.search(r"(?i)[_-]x{16,}$", match["secret"][-64:]) else match.span("secret")


def _stated(match: re.Match[str]) -> _Span | None:
    return None if re.match(_PLACEHOLDER, match["secret"]) else match.span("secret")


def _credential(match: re.Match[str]) -> _Span | None:
    value = match["secret"].rstrip(".")
    if re.match(_PLACEHOLDER, value) or re.fullmatch(r"[A-Z]?[a-z/_-]*|[A-Z_]+", value):
        return None
    return match.start("secret"), match.start("secret") + len(value)


def _value(match: re.Match[str]) -> _Span | None:
    """Judge what follows a telling name: it is as often prose, code or a placeholder."""
    group = "quoted" if match.groupdict().get("quoted") else "secret"
    start = match.start(group)
    value = match[group] if group == "quoted" else match[group].rstrip(".,;:)]}\\")
    lead = match.string[match.start() : start].lower()
    literal = group == "quoted" and match["quote"] != "`"
    if len(value) < 4 or re.match(_PLACEHOLDER, value) or "[redacted" in value:
        return None
    if re.match(_REFERENCE, value) and not (literal and "(" in value):
        return None
    is_password = "pass" in lead or "pwd" in lead
    if not value.isascii() and not literal and not re.search(r"\d", value):
        return None
    if is_password:
        found = literal or not _is_wordy(value) or _is_set(match, lead, value)
        found = found and not (" " in value and "phrase" not in lead and _is_wordy(value))
    else:
        found = len(value) >= 8 and " " not in value and _is_random(value)
    return (start, start + len(value)) if found else None


def _is_wordy(value: str) -> bool:
    return re.fullmatch(r"[A-Za-z][A-Za-z'’/ _-]*[.!?]?", value) is not None


def _is_random(value: str) -> bool:
    if re.search(r"\d", value):
        return len(value) >= 16 or re.search(r"[A-Za-z]", value) is not None
    return len(value) >= 20 and (
        value.isalpha() and (value.islower() or len(re.findall(r"[A-Z]", value)) > len(value) / 4)
    )


def _is_set(match: re.Match[str], lead: str, value: str) -> bool:
    """Whether a plain word is given as a password, as in `password=word`, and not talked about."""
    if re.search(r"(?i)pass(?:word|wd)$|pwd|_", value):
        return False
    if lead.startswith("--"):
        prose = "flag option argument switch from with when instead must should will does that"
        return value.lower() not in prose.split()
    return lead.endswith("=") and " " not in lead
