"""An interactive session's turns and tokens, as counted from its host's transcript."""

from msgspec import Struct
from msgspec.structs import asdict

from passdown.records.transcript import count_on


class TokenCount(Struct, frozen=True, omit_defaults=True):
    turns: int = 0  # answers of the model
    tokens: int = 0
    offset: int = 0  # the transcript up to here is counted
    last: tuple[str, int] = ("", 0)  # the newest answer's id and tokens
    context: int = 0  # tokens in use now: the newest answer's input, cached ones included
    first_context: int = 0
    limit_used: float = 0  # percent of the usage limit, where the host says


def tallied(path: str, so_far: TokenCount) -> TokenCount:
    return TokenCount(**count_on(path, asdict(so_far)))
