"""How often the default 95% intervals hold the truth. It prints the table of docs/coverage.md.

A design passes if its coverage reaches its floor, less two standard errors of this simulation, and its width is under
its cap. Width is the median length of the interval over the central 95% range of the estimate's real errors, so 1 is
ideal. An undefined end is a miss, except in a design where the data cannot bound that end.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from designs import DESIGNS, Design
from populations import Array


def run_once(binary: str, design: Design, seed: int, index: int, folder: Path) -> list[float]:
    """The estimate, the two ends and the truth, on one data set."""
    data = design.draw(np.random.default_rng([seed, index]))
    command = [binary, *design.args.split(), "-j", "1", "--seed", str(index)]
    if design.args.startswith("bootstrap"):
        command += ["-B", "1999"]
    if data.test:
        pl.DataFrame(data.test).write_csv(folder / f"{index}.csv")
        command += ["--test", str(folder / f"{index}.csv")]
    if design.population:
        command += ["--test", str(folder / "population.csv")]
    done = subprocess.run(command, input=pl.DataFrame(data.columns).write_csv(), capture_output=True, text=True)
    if done.returncode:
        return [np.nan, np.nan, np.nan, data.truth]
    rows = [row for row in csv.DictReader(done.stdout.splitlines()) if design.row.items() <= row.items()]
    estimate, lower, upper = (float(rows[0][name] or "nan") for name in design.ends)
    if design.ends[0] == "diff" and estimate == 0:
        # The first candidate was the best, so the second row holds the same difference, turned around.
        estimate, upper, lower = (-float(rows[1][name] or "nan") for name in design.ends)
    if design.may_be_open and np.isnan(upper):
        upper = np.inf
    return [estimate, lower, upper, float(rows[0]["test"]) if design.population else data.truth]


def run_all(binary: str, design: Design, sets: int, seed: int) -> Array:
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(3) as pool:
        folder = Path(name)
        if design.population:
            columns = design.population(np.random.default_rng(0)).columns
            pl.DataFrame(columns).write_csv(folder / "population.csv", float_precision=4)
        return np.array(list(pool.map(lambda index: run_once(binary, design, seed, index, folder), range(sets)))).T


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("words", nargs="*", help="run only the designs whose names hold one of these")
    parser.add_argument("--sets", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    designs = [design for design in DESIGNS if any(word in design.name for word in options.words or [""])]
    passed = 0
    print("| Design | Covers | Width |\n| --- | ---: | ---: |")
    for design in designs:
        estimate, lower, upper, truth = run_all(options.binary, design, options.sets, options.seed)
        coverage = 100 * np.mean((lower <= truth) & (truth <= upper))
        width = np.nanmedian(upper - lower) / np.ptp(np.nanquantile(estimate - truth, [0.025, 0.975]))
        is_short = coverage < design.floor - 2 * (design.floor * (100 - design.floor) / options.sets) ** 0.5
        is_wide = not width <= design.cap * (1 + 2 / options.sets**0.5)
        passed += not (is_short or is_wide)
        print(
            f"| {design.name} | {coverage:.1f}{' SHORT' * int(is_short)} | {width:.2f}{' WIDE' * is_wide} |", flush=True
        )
    print(f"\n{passed} of {len(designs)} designs pass")
    return int(passed < len(designs))


if __name__ == "__main__":
    sys.exit(main())
