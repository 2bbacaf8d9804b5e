"""`python -m benchmarks [NAME]...` prints each figure beside its target."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import peers
from benchmarks.measure import Bench

NAMES = ("hooks", "sessions", "peers", "growth", "harness")
_ISOLATED = ["unshare", "--net", "--map-root-user"]


def _measure(folder: str, names: list[str]) -> None:
    bench = Bench(Path(folder))
    fastest = min(bench.seconds(bench.baseline) for _ in range(20))
    print(f"python -c pass: {fastest * 1000:.1f} ms at best")
    for name in names:
        for row in import_module(f"benchmarks.{name}").measure(bench):
            missed = ", MISSED" if row.target and row.value > row.target else ""
            target = f"target {row.target:g}{missed}" if row.target else ""
            print(f"{row.what:<62}{row.value:>8.2f} {row.unit:<13}{target}", flush=True)


def _can_isolate() -> bool:
    return (
        subprocess.run(" ".join([*_ISOLATED, "true"]), shell=True, capture_output=True).returncode
        == 0
    )


def main(arguments: list[str]) -> int:
    """Install with the network, then measure without it."""
    if arguments[:1] == ["--in"]:
        _measure(arguments[1], arguments[2:])
        return 0
    names = arguments or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        print(f"No benchmark `{unknown[0]}`. Choose from: {', '.join(NAMES)}.", file=sys.stderr)
        return 2
    with tempfile.TemporaryDirectory(prefix="passdown-bench-") as folder:
        Bench(Path(folder)).install()
        if "peers" in names:
            peers.install()
        again = [sys.executable, "-m", "benchmarks", "--in", folder, *names]
        return subprocess.run([*(_ISOLATED if _can_isolate() else []), *again]).returncode


sys.exit(main(sys.argv[1:]))
