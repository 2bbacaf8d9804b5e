"""`python -m benchmarks [NAME]...` prints each figure beside its target."""

from __future__ import annotations

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.measure import Bench

NAMES = ("hooks", "sessions", "harness")

with tempfile.TemporaryDirectory(prefix="passdown-bench-") as folder:
    bench = Bench(Path(folder))
    print(f"python -c pass: {min(bench.seconds(bench.baseline) for _ in range(20)) * 1000:.1f} ms")
    for name in sys.argv[1:] or NAMES:
        for row in import_module(f"benchmarks.{name}").measure(bench):
            met = row.target is not None and row.value <= row.target
            target = (
                "" if row.target is None else f"target {row.target:g}{'' if met else ', MISSED'}"
            )
            print(f"{row.what:<62}{row.value:>8.2f} {row.unit:<13}{target}", flush=True)
