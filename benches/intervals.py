"""How often resamp's 95% intervals cover the truth, on seeded data sets.

Usage: intervals.py BINARY [statistics|others|validation...]. It prints the tables of docs/coverage.md.
"""

import argparse
import io
import math
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit

Array = NDArray[np.float64]
Columns = dict[str, Array]
Draw = Callable[[np.random.Generator, int], Columns]
SIZES = (3, 5, 8, 10, 13, 20, 30, 49, 50, 100, 200)


def normal(rng: np.random.Generator, n: int) -> Columns:
    x = rng.normal(size=n)
    return {"x": x, "y": 0.5 * x + math.sqrt(0.75) * rng.normal(size=n)}


def skewed(rng: np.random.Generator, n: int) -> Columns:
    x = rng.exponential(size=n)
    return {"x": x, "y": 0.5 * x + math.sqrt(0.75) * rng.exponential(size=n)}


def clustered(rng: np.random.Generator, n: int) -> Columns:
    """n clusters of 2 to 8 rows, with half of the variance between them."""
    cluster = np.repeat(np.arange(n), rng.integers(2, 9, size=n))
    return {"x": rng.normal(size=n)[cluster] + rng.normal(size=len(cluster)), "cluster": cluster.astype(float)}


def autoregressive(rng: np.random.Generator, n: int) -> Columns:
    x = rng.normal(size=n)
    x[0] /= math.sqrt(0.75)
    for t in range(1, n):
        x[t] += 0.5 * x[t - 1]
    return {"x": x}


def two_groups(draw: Draw) -> Draw:
    """n rows in each group, of which the second has twice the spread."""
    return lambda rng, n: {"x": draw(rng, 2 * n)["x"] * np.repeat([1, 2], n), "arm": np.repeat([0.0, 1.0], n)}


@dataclass
class Case:
    name: str
    draw: Draw
    arguments: str
    truth: float
    least: int = 3


STATISTICS = [
    Case("mean, normal", normal, "--stat mean(x)", 0),
    Case("mean, exponential", skewed, "--stat mean(x)", 1),
    Case("median, normal", normal, "--stat median(x)", 0),
    Case("median, exponential", skewed, "--stat median(x)", math.log(2)),
    Case("SD, normal", normal, "--stat sd(x)", 1),
    Case("SD, exponential", skewed, "--stat sd(x)", 1),
    Case("correlation, normal", normal, "--stat cor(x,y)", 0.5),
    Case("correlation, skewed", skewed, "--stat cor(x,y)", 0.5),
    Case("ratio of means, skewed", skewed, "--stat mean(x)/mean(y)", 1 / (0.5 + math.sqrt(0.75))),
    Case("slope, normal", normal, "-y y -x x", 0.5, 5),
    Case("slope, skewed", skewed, "-y y -x x", 0.5, 5),
    Case("mean, n clusters", clustered, "--stat mean(x) --group cluster", 0),
    Case("mean, AR(1) at 0.5", autoregressive, "--stat mean(x) --scheme stationary", 0, 10),
    Case("difference, normal", two_groups(normal), "--stat mean(x) --by arm --baseline 0.0", 0),
    Case("difference, exponential", two_groups(skewed), "--stat mean(x) --by arm --baseline 0.0", 1),
]
OTHERS = ["auto", "percentile", "bca", "expanded", "studentized", "t"]


@dataclass
class Study:
    binary: str
    count: int

    def run(self, arguments: str, data: pl.DataFrame) -> pl.DataFrame:
        command = [self.binary, *arguments.split()]
        done = subprocess.run(command, input=data.write_csv(), capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{arguments}: {done.stderr}")
        return pl.read_csv(io.StringIO(done.stdout), infer_schema_length=None)

    def each(self, arguments: str, sets: list[Columns]) -> list[pl.DataFrame]:
        with ThreadPoolExecutor(4) as pool:
            runs = [pool.submit(self.run, f"{arguments} -j 1 --seed {i}", pl.DataFrame(s)) for i, s in enumerate(sets)]
            return [run.result() for run in runs]

    def intervals(self, case: Case, n: int, methods: list[str]) -> list[pl.DataFrame]:
        """For each method, a row for each data set."""
        rng = np.random.default_rng(n)
        sets = [case.draw(rng, n) for _ in range(self.count)]
        arguments = f"bootstrap {case.arguments} -B 1999 --interval {','.join(methods)}"
        if "--by" in arguments:
            found = pl.concat(self.each(arguments, sets), how="vertical_relaxed").filter(contrast="difference")
        else:
            for index, columns in enumerate(sets):
                columns["set"] = np.full(len(columns["x"]), index)
                if "cluster" in columns:
                    columns["cluster"] += index * n
            data = pl.DataFrame({name: np.concatenate([columns[name] for columns in sets]) for name in sets[0]})
            found = self.run(f"{arguments} --by set", data).filter(pl.col("statistic") != "(intercept)")
        return [found.gather_every(len(methods), place) for place in range(len(methods))]

    def statistics(self) -> None:
        print_row("n", *SIZES, is_header=True)
        for case in STATISTICS:
            cells = [
                covered(self.intervals(case, n, ["auto"])[0], case.truth) if n >= case.least else "" for n in SIZES
            ]
            print_row(case.name, *cells)
        for case in STATISTICS[:2]:
            widths = [
                [(f["upper"] - f["lower"]).to_numpy() for f in self.intervals(case, n, ["auto", "t"])] for n in SIZES
            ]
            print_row(f"width over t's: {case.name}", *(f"{np.median(auto) / np.median(t):.2f}" for auto, t in widths))

    def others(self, sizes: tuple[int, ...] = (5, 10, 30)) -> None:
        print_row(f"at n = {', '.join(map(str, sizes))}", *OTHERS, is_header=True)
        for case in (case for case in STATISTICS if "stationary" not in case.arguments):
            by_size = [[covered(found, case.truth) for found in self.intervals(case, n, OTHERS)] for n in sizes]
            print_row(case.name, *(" ".join(cells) for cells in zip(*by_size, strict=True)))

    def validation(self) -> None:
        print_row("design", "n", "cv", "width", "--repeats 10", "width", is_header=True)
        for name, features in [("normal", 1), ("normal", 10), ("normal", 20), ("skewed", 10), ("classes", 10)]:
            for n in (50, 200):
                sets = self.regressions(name, features, n)
                truth = np.array(
                    [true_error(name, features, f) for f in self.each("cv -y y --table coefficients", sets)]
                )
                cells: list[str] = []
                for repeats in (1, 10):
                    found = pl.concat(self.each(f"cv -y y --repeats {repeats}", sets), how="vertical_relaxed")
                    cells += [covered(found, truth), f"{np.median((found['upper'] - found['lower']) / truth):.2f}"]
                print_row(f"{name}, {features} features", n, *cells)
        print()
        print_row("--forward 1..10 of 20", "true mse", "best cv", "nested", "nested interval", is_header=True)
        for n in (50, 200):
            sets, select = self.regressions("normal", 20, n), "select -y y --forward 1..10"
            fits = self.each(f"{select} --table coefficients", sets)
            truth = np.array([true_error("normal", 20, fit.filter("selected")) for fit in fits])
            found = pl.concat(self.each(f"{select} --nested --table selected", sets), how="vertical_relaxed")
            means = [
                f"{np.mean(values):.3f}" for values in (truth, found["estimate"].to_numpy(), found["nested"].to_numpy())
            ]
            print_row(f"n = {n}", *means, covered(found.select(lower="nested_lower", upper="nested_upper"), truth))

    def regressions(self, kind: str, features: int, n: int) -> list[Columns]:
        rng = np.random.default_rng(n + features)
        sets: list[Columns] = []
        for _ in range(self.count):
            x = rng.normal(size=(n, features))
            noise = {
                "normal": rng.normal(size=n),
                "skewed": rng.exponential(size=n) - 1,
                "classes": rng.logistic(size=n),
            }
            y = x @ slopes(features) + noise[kind]
            sets.append(
                {f"x{j}": x[:, j] for j in range(features)} | {"y": (y > 0).astype(float) if kind == "classes" else y}
            )
        return sets


def slopes(features: int) -> Array:
    return 1 / np.arange(1.0, features + 1)


def true_error(kind: str, features: int, fit: pl.DataFrame) -> float:
    """The fitted model's error on new rows, whose features are independent and standard normal."""
    found = dict(zip(fit["term"], fit["estimate"], strict=True))
    intercept, own = found["(intercept)"], np.array([found.get(f"x{j}", 0) for j in range(features)])
    true = slopes(features)
    if kind != "classes":
        return float(1 + intercept**2 + np.sum((own - true) ** 2))
    # The fitted score and the true one are jointly normal, so a grid over two axes integrates the error.
    along = np.linspace(-6, 6, 1201)[:, None]
    across = np.linspace(-6, 6, 41)[None, :]
    shared = own @ true / np.linalg.norm(own)
    chance = expit(shared * along + math.sqrt(max(true @ true - shared**2, 0)) * across)
    wrong = np.where(intercept + np.linalg.norm(own) * along > 0, 1 - chance, chance)
    return float(np.average(wrong, weights=np.exp(-(along**2 + across**2) / 2)))


def covered(found: pl.DataFrame, truth: float | Array) -> str:
    """In percent. An undefined interval counts as a miss."""
    lower, upper = (found[end].cast(pl.Float64).to_numpy() for end in ("lower", "upper"))
    return f"{100 * np.mean((lower <= truth) & (truth <= upper)):.1f}"


def print_row(*cells: object, is_header: bool = False) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if is_header:
        print("| --- |" + " ---: |" * (len(cells) - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("parts", nargs="*", default=["statistics", "others", "validation"])
    parser.add_argument("--sets", type=int, default=2000, help="data sets for each figure")
    options = parser.parse_args()
    study = Study(options.binary, options.sets)
    for part in options.parts:
        {"statistics": study.statistics, "others": study.others, "validation": study.validation}[part]()
        print()


if __name__ == "__main__":
    main()
