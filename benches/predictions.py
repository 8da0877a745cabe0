"""How often 90% prediction intervals hold new rows. It prints a table of docs/coverage.md.

A design passes if its intervals hold 88 to 96% of the new rows, and at least 85% in each third of the range of the
true mean. An undefined end is a miss.
"""

import argparse
import io
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

NEW_ROWS = 1000
GROUP_SIZE = 10
LEAST_COVERAGE, MOST_COVERAGE, LEAST_IN_A_THIRD = 88, 96, 85


def even(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """The mean runs from 0 to 30 with `a`, and the noise is standard normal."""
    a, b = rng.random((2, rows))
    order = np.arange(rows)
    return pl.DataFrame({"a": a, "b": b, "mean": 30 * a, "noise": rng.normal(size=rows), "time": order})


def fanning(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """The noise grows tenfold with the mean."""
    return even(rng, rows).with_columns(pl.col("noise") * (0.3 + 2.7 * pl.col("a")))


def skewed(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    return even(rng, rows).with_columns(noise=rng.exponential(size=rows) - 1)


def grouped(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """The rows of a group share a shift, and a value of `b` that gives the group away."""
    group = np.arange(rows) // GROUP_SIZE
    shift, b = rng.normal(size=(2, group[-1] + 1))[:, group]
    return even(rng, rows).with_columns(pl.col("noise") + 2 * pl.Series(shift), group=group, b=b)


def serial(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    """The noise is autoregressive, with coefficient 0.7."""
    noise = rng.normal(size=rows)
    for time in range(1, rows):
        noise[time] += 0.7 * noise[time - 1]
    return even(rng, rows).with_columns(noise=noise)


@dataclass(frozen=True)
class Design:
    draw: Callable[[np.random.Generator, int], pl.DataFrame]
    rows: int
    args: str

    @property
    def name(self) -> str:
        return f"{self.draw.__name__}, {self.rows} rows, `{self.args}`"


DESIGNS = [
    *(
        Design(draw, rows, f"cv -m {model}")
        for draw, rows in [(even, 100), (fanning, 100), (fanning, 500)]
        for model in ["linear", "knn", "boost"]
    ),
    Design(skewed, 200, "cv"),
    Design(fanning, 500, "loocv"),
    Design(fanning, 500, "cv --holdout 0.3"),
    Design(fanning, 500, "cv --bootstrap -B 20"),
    Design(fanning, 500, "select -m linear,knn"),
    Design(grouped, 400, "cv -m knn --group group"),
    Design(serial, 300, "cv --time time"),
]


def run_once(binary: str, design: Design, seed: int, index: int, folder: Path) -> pl.DataFrame:
    """Whether each new row is covered, and in which third it lies. The new rows follow the learning rows."""
    data = design.draw(np.random.default_rng([seed, index]), design.rows + NEW_ROWS)
    data = data.with_columns(y=pl.col("mean") + pl.col("noise"))
    data.tail(NEW_ROWS).write_csv(folder / "new.csv")
    command = [binary, *design.args.split(), "-y", "y", "-x", "a,b", "--level", "0.9", "--seed", str(index)]
    command += ["-j", "1", "--independent", "--predict", str(folder / "new.csv")]
    done = subprocess.run(command, input=data.head(design.rows).write_csv(), capture_output=True, text=True, check=True)
    new = pl.read_csv(io.StringIO(done.stdout), schema_overrides={"lower": pl.Float64, "upper": pl.Float64})
    return new.select(covered=pl.col("y").is_between("lower", "upper").fill_null(False), third=pl.col("mean") // 10)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("words", nargs="*", help="run only the designs whose names hold one of these")
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    designs = [design for design in DESIGNS if any(word in design.name for word in options.words or [""])]
    passed = 0
    print("| Design | Covers | Low third | Middle | High third |\n| --- | ---: | ---: | ---: | ---: |")
    for design in designs:
        with tempfile.TemporaryDirectory() as folder:
            runs = [run_once(options.binary, design, options.seed, i, Path(folder)) for i in range(options.sets)]
        rows = pl.concat(runs)
        coverage = 100 * rows["covered"].to_numpy().mean()
        thirds = 100 * rows.group_by("third").mean().sort("third")["covered"].to_numpy()
        is_good = bool(LEAST_COVERAGE <= coverage <= MOST_COVERAGE and thirds.min() >= LEAST_IN_A_THIRD)
        passed += is_good
        figures = " | ".join(f"{share:.1f}" for share in [coverage, *thirds])
        print(f"| {design.name}{'' if is_good else ' FAILS'} | {figures} |", flush=True)
    print(f"\n{passed} of {len(designs)} designs pass")
    return int(passed < len(designs))


if __name__ == "__main__":
    sys.exit(main())
