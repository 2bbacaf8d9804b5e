"""Secrets that have a fixed form: providers' tokens, keys, addresses, headers and commands."""

from __future__ import annotations

import re
from collections.abc import Iterator

from passdown.base.secrets import values
from passdown.base.secrets.values import Span

# The kind, the hints (one is in every match), and the pattern.
_TOKENS = (
    ("AWS access key", "akia asia abia acca", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b"),
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"gh[pousr]_[A-Za-z0-9]{30,}"),
    ("GitHub token", "github_pat_", r"github_pat_\w{30,}"),
    (
        "GitLab token",
        "glpat- gldt- glrt- glptt- glcbt-",
        r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,}(?:\.\w{2}\.\w{9})?",
    ),
    ("Anthropic key", "sk-ant-", r"sk-ant-[\w-]{20,}"),
    ("OpenAI key", "sk-", r"sk-(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{20,}"),
    ("xAI key", "xai-", r"xai-[A-Za-z0-9]{30,}\w*"),
    ("Groq key", "gsk_", r"gsk_[A-Za-z0-9]{40,}"),
    ("Perplexity key", "pplx-", r"pplx-[A-Za-z0-9]{40,}"),
    ("Replicate token", "r8_", r"r8_[A-Za-z0-9]{35,}"),
    ("NVIDIA key", "nvapi-", r"nvapi-[\w-]{50,}"),
    ("LangSmith key", "lsv2_", r"lsv2_(?:pt|sk)_\w{32,}"),
    ("Hugging Face token", "hf_", r"hf_[A-Za-z0-9]{30,}"),
    ("Slack token", "xox xapp-", r"(?:xox[abceprs]|xapp)-\d[A-Za-z0-9-]{9,}"),
    ("Slack webhook", "hooks.slack", r"hooks\.slack\.com/services/T\w{5,20}/B\w{5,20}/\w{16,}"),
    (
        "Discord webhook",
        "/api/webhooks/",
        r"discord(?:app)?\.com/api/webhooks/\d{5,25}/[\w-]{20,}",
    ),
    ("Telegram token", ":aa", r"(?:bot)?\d{8,12}:AA[\w-]{30,}"),
    ("Stripe key", "k_live_ k_test_", r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    ("Stripe key", "whsec_", r"whsec_[A-Za-z0-9]{24,}"),
    ("Shopify token", "shpat_ shpca_ shppa_ shpss_", r"shp(?:at|ca|pa|ss)_[A-Za-z0-9]{30,}"),
    ("Square token", "sq0", r"sq0(?:atp|csp)-[\w-]{22,}"),
    ("Google key", "aiza gocspx- ya29.", r"AIza[\w-]{35,}|GOCSPX-[\w-]{20,}|ya29\.[\w-]{20,}"),
    ("npm token", "npm_", r"npm_[A-Za-z0-9]{30,}"),
    ("PyPI token", "pypi-ag", r"pypi-Ag[\w-]{30,}"),
    ("RubyGems key", "rubygems_", r"rubygems_[a-f0-9]{48}"),
    ("SendGrid key", "sg.", r"SG\.[\w-]{16,32}\.[\w-]{30,}"),
    ("DigitalOcean token", "_v1_", r"do[opr]_v1_[a-f0-9]{64}"),
    ("Docker token", "dckr_pat_", r"dckr_pat_[\w-]{20,}"),
    ("Vault token", "hvs. hvb. hvr.", r"hv[sbr]\.[\w-]{24,}"),
    ("Doppler token", "dp.", r"dp\.(?:pt|st|sa|ct)\.(?:[\w-]{1,35}\.)?[A-Za-z0-9]{40,}"),
    ("Databricks token", "dapi", r"dapi[a-f0-9]{32}(?:-\d)?"),
    ("Supabase key", "sbp_ sb_secret_", r"sbp_[a-f0-9]{40}|sb_secret_[\w-]{22,}"),
    ("Grafana token", "glsa_ glc_", r"glsa_\w{32,}|glc_[A-Za-z0-9+/]{32,}={0,2}"),
    ("Sentry token", "sntry", r"sntry[su]_[\w+/=]{40,}"),
    ("Linear key", "lin_api_", r"lin_api_[A-Za-z0-9]{30,}"),
    ("Notion token", "ntn_", r"ntn_[A-Za-z0-9]{40,}"),
    ("Atlassian token", "atatt3", r"ATATT3[\w=-]{40,}"),
    ("Postman key", "pmak-", r"PMAK-[a-f0-9]{24}-[a-f0-9]{34}"),
    ("Tailscale key", "tskey-", r"tskey-[a-z]{3,10}-[A-Za-z0-9]{8,20}-[A-Za-z0-9]{20,}"),
    ("age key", "age-secret-key-1", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    ("JWT", "eyj", r"eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]*"),
)
_HINTED = [(hint, token) for token in _TOKENS for hint in token[1].split()]
_EDGE = r"(?:(?<![\w-])|(?<=\\n))"

# Without its last line a key ends where the base64 does, so that the prose after it is kept.
_PRIVATE_KEY = r"""(?x)-----BEGIN[A-Z0-9 ]{1,20}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: (?:[\s>A-Za-z0-9+/=\\:,.]|-(?!-)){16,}+-----END[A-Z0-9 ]{1,20}PRIVATE\ KEY(?:\ BLOCK)?-----
      | (?:(?:[\s>]|\\[rn])*+(?:[A-Za-z0-9+/=]{20,}+|(?:Proc-Type|DEK-Info):\ \S{1,80}))++ )"""
_URL_LOGIN = r"://(?P<user>[^\s:/@]{0,200}+)(?::(?P<secret>[^\s/\"`]{1,300}))?@(?!sha\d+:)"
_AUTHORIZATION = r"""(?ix) (?: authorization[\\"'*`]{0,3}\ ?[:=][\s\\"'*`]{0,5}(?:basic|token|bot)
    | \bbearer )\ +(?P<secret>[\w.~+/=-]{8,}+)"""
_COOKIES = r"(?i)cookie[\"']?:[^\n]++"

# The programs, and what comes before the password among their arguments.
_COMMANDS = (
    ("mysql mariadb", r"-p"),
    ("sshpass", r"-p ?"),
    ("redis-cli valkey-cli", r"-a "),
    ("mongo login", r"-p "),
    ("sqlcmd zip", r"-P ?"),
    ("ldap", r"-w "),
    ("curl", r"(?:-u ?|--user[ =])[\"']?[^\s:]{0,80}:"),
    ("openssl", r"(?:-pass(?:in|out)? pass:|-k )"),
)


def find(text: str, lowered: str) -> Iterator[Span]:
    if "private key" in lowered:
        for match in re.finditer(_PRIVATE_KEY, text, re.ASCII):
            yield Span(*match.span(), "private key", True)
    yield from tokens(text, lowered)
    if "://" in text and "@" in text:
        yield from _url_logins(text)
    if "authorization" in lowered or "bearer" in lowered:
        yield from _authorizations(text)
    if "cookie" in lowered:
        yield from _cookies(text)
    yield from _command_arguments(text)


def tokens(text: str, lowered: str) -> Iterator[Span]:
    hinted = [token for hint, token in _HINTED if hint in lowered]
    for kind, _, pattern in dict.fromkeys(hinted):
        for match in re.finditer(f"{_EDGE}(?:{pattern})", text, re.ASCII):
            if not re.search(r"(?i)[_.-]x{16,}$|[_-]here$", match[0][-100:]):
                yield Span(*match.span(), kind, True)


def _url_logins(text: str) -> Iterator[Span]:
    for match in re.finditer(_URL_LOGIN, text):
        user = match["user"]
        password = match["secret"]
        if password and re.match(r"\d+[?#]", password):  # a port, then an address in the query
            continue
        if password and password != user and not values.is_placeholder(password):
            yield Span(*match.span("secret"), "password in a URL", True)
        certain = values.is_generated(user, 20)
        if password in (None, "x-oauth-basic") and (certain or values.could_be_generated(user)):
            yield Span(*match.span("user"), "token in a URL", certain)


def _authorizations(text: str) -> Iterator[Span]:
    for match in re.finditer(_AUTHORIZATION, text, re.ASCII):
        value = match["secret"].rstrip(".")
        if values.is_placeholder(value) or re.fullmatch(r"[A-Z]?[a-z/_-]*|[A-Z_]+", value):
            continue
        is_prose = re.fullmatch(r"(?:[A-Za-z]+\d{0,3}-)+[A-Za-z]+\d?", value) is not None
        if is_prose:
            continue
        before = text[max(0, match.start() - 20) : match.start("secret")]
        certain = "authorization" in before.lower() and not values.is_reference(value)
        certain = certain or values.is_generated(value)
        if certain or values.could_be_password(value):
            start = match.start("secret")
            yield Span(start, start + len(value), "authorization header", certain)


def _cookies(text: str) -> Iterator[Span]:
    for header in re.finditer(_COOKIES, text):
        for cookie in re.finditer(r"=([^\s;\"'`\\]++)", header[0]):
            certain = values.is_generated(cookie[1])
            if certain or values.could_be_generated(cookie[1]):
                start = header.start() + cookie.start(1)
                yield Span(start, start + len(cookie[1]), "cookie", certain)


def _command_arguments(text: str) -> Iterator[Span]:
    for programs, option in _COMMANDS:
        names = [name for name in programs.split() if name in text]
        if not names or " -" not in text:
            continue
        pattern = rf"""(?:{"|".join(names)})(?P<between>[^\n|;&`]{{0,160}}?) {option}"""
        pattern += r"""(?P<quote>["'])?(?P<secret>(?(quote)[^\n"']{1,200}+|[^\s"'`]++))"""
        for match in re.finditer(pattern, text):
            value = match["secret"].rstrip(".,;)\\")
            is_port = re.fullmatch(r"\d{1,5}(?:[:.]\d+)*", value) is not None
            if len(value) < 4 or value.startswith("-") or is_port or values.is_placeholder(value):
                continue
            if values.is_reference(value) and not values.is_dotted_password(value):
                continue
            # With prose in between, the option may be another program's.
            is_command = re.search(r"[,:] |(?: [a-z]+){3}", match["between"]) is None
            is_password = values.could_be_password(value) or values.is_generated(value)
            if is_command or is_password:
                start = match.start("secret")
                certain = is_command and is_password
                yield Span(start, start + len(value), "password in a command", certain)
