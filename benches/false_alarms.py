"""How often `permute` rejects at the 5% level when it should not. It prints a table of docs/coverage.md.

A design passes if its rate is at most 6.5%. With several tests in one
run, an alarm is raised by the least adjusted p-value.
"""

import argparse
import csv
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl
from numpy.random import Generator
from populations import Columns, Values, autoregression, cluster_labels, events, exponential, lognormal, named, normal

MOST_ALARMS = 6.5
Draw = Callable[[Generator], Columns]


def groups(*arms: Values) -> Draw:
    def draw(rng: Generator) -> Columns:
        values = [arm(rng) for arm in arms]
        return {"arm": np.repeat(list("abcd"[: len(arms)]), [len(y) for y in values]), "y": np.concatenate(values)}

    return draw


def skewed(rows: int, spread: float) -> Values:
    return lambda rng: spread * (rng.exponential(size=rows) - 1)


def pairs(rng: Generator) -> Columns:
    y = 3 * rng.normal(size=25) + rng.normal(size=(2, 25)) * [[1], [3]]
    return {"g": np.tile(np.arange(25), 2), "arm": np.repeat(["a", "b"], 25), "y": y.ravel()}


def clusters(rng: Generator) -> Columns:
    g = cluster_labels(rng, 20, 10, equal=False)
    return {"g": g, "arm": np.where(g % 2, "a", "b"), "y": rng.normal(size=20)[g] + rng.normal(size=len(g))}


def confounded(rng: Generator) -> Columns:
    site = np.repeat([0, 1], 60)
    is_treated = rng.random(120) < 0.2 + 0.5 * site
    return {"site": site, "arm": np.where(is_treated, "b", "a"), "y": 3 * site + rng.normal(size=120)}


def dependent(rng: Generator) -> Columns:
    x = rng.normal(size=100)
    return {"x": x, "y": x * rng.normal(size=100)}


def two_series(rng: Generator) -> Columns:
    return {"t": np.arange(200), "x": autoregression(0.8, 200)(rng), "y": autoregression(0.8, 200)(rng)}


def outcomes(rng: Generator) -> Columns:
    values = rng.normal(size=(60, 20)) + rng.normal(size=(60, 1))
    return {"arm": np.repeat(["a", "b"], 30)} | {f"y{j}": column for j, column in enumerate(values.T)}


def noise(rng: Generator) -> Columns:
    return named(rng.normal(size=(40, 50)), rng.normal(size=40))


TWO = "--by arm --baseline a"
MEAN, SHUFFLE = f"--stat mean(y) {TWO}", "--shuffle y"
DESIGNS: list[tuple[str, str, Draw]] = [
    ("equal groups, n=30", MEAN, groups(normal(30), normal(30))),
    ("80 rows, and 20 with three times the spread", MEAN, groups(normal(80), normal(20, 3))),
    ("the same, one-sided", f"{MEAN} --alternative greater", groups(normal(80), normal(20, 3))),
    ("the same, medians", f"--stat median(y) {TWO}", groups(normal(80), normal(20, 3))),
    ("lognormal, n=80 and 20", MEAN, groups(lognormal(80), lognormal(20))),
    ("lognormal, n=400 and 20", MEAN, groups(lognormal(400), lognormal(20))),
    ("exponential, n=80, and 20 with three times the spread", MEAN, groups(skewed(80, 1), skewed(20, 3))),
    ("shares of 0.05, n=400 and 100", MEAN, groups(events(0.05, 400), events(0.05, 100))),
    ("SDs of normal and exponential data, n=200", f"--stat sd(y) {TWO}", groups(normal(200), exponential(200))),
    ("three groups of unequal spread", "--stat mean(y) --by arm", groups(normal(60), normal(40), normal(20, 3))),
    ("the same, against a baseline", MEAN, groups(normal(60), normal(40), normal(20, 3))),
    ("25 pairs", f"{MEAN} --group g", pairs),
    ("20 unequal clusters", f"{MEAN} --group g", clusters),
    ("confounded strata", f"{MEAN} --strata site", confounded),
    ("uncorrelated but dependent columns", f"--stat cor(x,y) {SHUFFLE}", dependent),
    ("the same, a slope", f"--stat cov(x,y)/var(x) {SHUFFLE}", dependent),
    ("two AR(1) series at 0.8", f"--stat cor(x,y) {SHUFFLE} --time t", two_series),
    ("20 null outcomes", TWO, outcomes),
    ("a model with `--screen` on noise", "-y y --screen 1,5 -k 5 -B 19", noise),
]


def least_p_value(binary: str, args: str, draw: Draw, seed: int, index: int) -> float:
    command = [binary, "permute", *args.split(), "-j", "1", "--seed", str(index)]
    command += [] if "-B" in command else ["-B", "399"]
    data = pl.DataFrame(draw(np.random.default_rng([seed, index]))).write_csv()
    done = subprocess.run(command, input=data, capture_output=True, text=True, check=True)
    return min(float(row["p_adjusted"]) for row in csv.DictReader(done.stdout.splitlines()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("words", nargs="*", help="run only the designs whose names hold one of these")
    parser.add_argument("--sets", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    designs = [design for design in DESIGNS if any(word in design[0] for word in options.words or [""])]
    passed = 0
    print("| Design | False alarms |\n| --- | ---: |")
    for name, args, draw in designs:
        with ThreadPoolExecutor(3) as pool:
            p_values = pool.map(partial(least_p_value, options.binary, args, draw, options.seed), range(options.sets))
        rate = 100 * np.mean(np.array(list(p_values)) <= 0.05)
        is_good = bool(rate <= MOST_ALARMS)
        passed += is_good
        print(f"| {name} | {rate:.1f}{'' if is_good else ' TOO MANY'} |", flush=True)
    print(f"\n{passed} of {len(designs)} designs pass")
    return int(passed < len(designs))


if __name__ == "__main__":
    sys.exit(main())
