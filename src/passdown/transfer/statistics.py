"""The two formulas that the report uses."""

from __future__ import annotations

from collections.abc import Iterable
from math import comb, sqrt

from passdown.transfer.results import Arm, Paired, Rate

_Z = 1.959964


def rate_of(arms: Iterable[Arm]) -> Rate:
    outcomes = [arm.outcome for arm in arms]
    passed, errors = outcomes.count("pass"), outcomes.count("error")
    total = len(outcomes) - errors
    if not total:
        return Rate(0, 0, errors, 0.0, 1.0)
    middle = (passed + _Z**2 / 2) / (total + _Z**2)
    half = _Z * sqrt(passed * (total - passed) / total + _Z**2 / 4) / (total + _Z**2)
    return Rate(passed, total, errors, round(max(0.0, middle - half), 4), round(middle + half, 4))


def sign_test(differences: list[float]) -> Paired:
    better, worse = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
    tail = sum(comb(better + worse, k) for k in range(min(better, worse) + 1))
    p = min(1.0, 2 * tail / 2 ** (better + worse))
    return Paired(better, worse, len(differences) - better - worse, p)
