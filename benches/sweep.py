"""Time every feature through the binary, on a small file, a large one and ten times that.

Usage: sweep.py BINARY [PATTERN]. It prints seconds, peak megabytes, and how both grow with tenfold rows.
"""

import argparse
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

SMALL = 400
FEATURES = {"tall": 8, "wide": 5000, "binary": 1000}
FOLDER = Path(tempfile.gettempdir(), "resamp-sweep")
X = "-x x1,x2,x3,x4,x5,x6,x7,x8"
Y, YES, KIND = f"-y y {X}", f"-y yes {X}", f"-y kind {X}"
MEAN = "--stat mean(y)"

# Each case: the shape of its file, the rows of the large one, and the arguments.
CASES: list[tuple[str, int, str]] = [
    ("tall", 100_000, f"cv {Y} --metric mse,mae,r2"),
    ("tall", 100_000, f"cv {Y} --repeats 10"),
    ("tall", 100_000, f"cv {Y} --degree 2 --interactions"),
    ("tall", 100_000, f"cv {Y} --holdout 0.2 --repeats 20"),
    ("tall", 100_000, f"cv {Y} --strata y"),
    ("tall", 100_000, f"cv {Y} --group cluster"),
    ("tall", 100_000, f"cv {Y} --time t --gap 5"),
    ("tall", 100_000, f"cv {Y} --bootstrap"),
    ("tall", 100_000, f"cv {Y} --test-share 0.2 --table coefficients"),
    ("tall", 100_000, f"cv {Y} --table predictions"),
    ("tall", 100_000, f"cv {YES} --table predictions --format json"),
    ("tall", 100_000, f"cv {Y} --predict FILE"),
    ("tall", 100_000, f"cv {Y} --plot PLOT"),
    ("tall", 100_000, "cv -y y -x x1,level"),
    ("tall", 100_000, "cv -y y -x x1,many"),
    ("tall", 100_000, "cv -y y -x x1,x2,gaps"),
    ("tall", 100_000, "cv -y y -x x1,x2,gaps --missing impute"),
    ("tall", 100_000, f"cv {YES} --metric auc,error,logloss,brier --format json"),
    ("tall", 100_000, f"cv {KIND}"),
    ("tall", 100_000, f"cv {KIND} -m lda,qda"),
    ("tall", 100_000, "cv -y y -x x1,x2,x3 -m knn"),
    ("tall", 100_000, "cv -y yes -x tied,level -m knn"),
    ("tall", 100_000, "cv -y y -x x1 -m loess"),
    ("tall", 100_000, "cv -y y -x tied -m loess"),
    ("tall", 10_000, "cv -y y -x x1 -m loess --robust"),
    ("tall", 2_000, "cv -y y -x x1,x2 -m loess"),
    ("tall", 100_000, f"loocv {Y} --table folds"),
    ("tall", 100_000, f"loocv {Y} --group cluster"),
    ("tall", 10_000, f"loocv {YES}"),
    ("tall", 1_000, f"loocv {KIND}"),
    ("tall", 10_000, f"loocv {KIND} -m lda,qda"),
    ("tall", 10_000, f"loocv {Y} -m ridge --lambda 0.1"),
    ("tall", 10_000, f"loocv {Y} -m lasso --lambda 0.01"),
    ("tall", 1_000, f"loocv {YES} -m ridge --lambda 0.01"),
    ("tall", 100_000, "loocv -y y -x x1,x2,x3 -m knn"),
    ("tall", 100_000, "loocv -y y -x x1 -m loess"),
    ("tall", 10_000, f"loocv {Y} --screen 3"),
    ("tall", 1_000, "loocv -y y -x x1,gaps --missing impute"),
    ("tall", 100_000, "select-degree -y y -x x1 --loo"),
    ("tall", 100_000, "select-degree -y yes -x x1 --max-degree 5"),
    ("tall", 100_000, f"select {Y} -m ridge,lasso"),
    ("tall", 10_000, f"select {Y} -m lasso --loo"),
    ("tall", 100_000, f"select {Y} -m linear,lasso --nested"),
    ("tall", 100_000, f"select {Y} --forward 1..8 --criterion bic"),
    ("tall", 10_000, f"select {YES} --forward 1..4"),
    ("tall", 10_000, f"select {YES} -m ridge,lasso"),
    ("tall", 10_000, f"select {KIND} -m lasso"),
    ("wide", 50, "cv -y y"),
    ("wide", 50, "cv -y y --screen 100 --show-leak"),
    ("wide", 50, "loocv -y y --screen 10"),
    ("wide", 50, "cv -y y -m knn"),
    ("wide", 50, "select -y y -m ridge,lasso"),
    ("wide", 50, "select -y y --forward 1..10"),
    ("wide", 50, "select -y y>0 -m lasso"),
    ("tall", 100_000, f"bootstrap {MEAN}"),
    ("tall", 100_000, "bootstrap --stat cor(x1,y) -B 999"),
    ("tall", 100_000, "bootstrap --stat median(y)"),
    ("tall", 100_000, "bootstrap --stat iqr(y) --stat mad(y) --stat trimmed_mean(y,0.1) -B 999"),
    ("tall", 100_000, "bootstrap --stat spearman(x1,y) -B 999"),
    ("tall", 10_000, "bootstrap --stat mean(abs(y-mean(y))) -B 999"),
    ("tall", 100_000, f"bootstrap {MEAN} --interval studentized,t,z,normal,basic,expanded -B 999"),
    ("tall", 100_000, f"bootstrap {MEAN} --group cluster"),
    ("tall", 100_000, "bootstrap --stat median(y) --group cluster -B 999"),
    ("tall", 100_000, f"bootstrap {MEAN} --strata level -B 999"),
    ("tall", 100_000, f"bootstrap {MEAN} --by level --baseline a -B 999"),
    ("tall", 10_000, f"bootstrap {MEAN} --by cluster -B 999"),
    ("tall", 100_000, f"bootstrap {MEAN} --by level --baseline a --group cluster -B 999"),
    ("tall", 100_000, f"bootstrap {MEAN} --time t -B 999"),
    ("tall", 100_000, f"bootstrap {MEAN} --scheme block --block-length 50 -B 999"),
    ("tall", 100_000, f"bootstrap {MEAN} --scheme parametric -B 999"),
    ("tall", 100_000, f"bootstrap {Y} -B 999 --table replicates"),
    ("tall", 100_000, f"bootstrap {Y} --group cluster -B 999"),
    ("tall", 100_000, f"bootstrap {Y} --scheme wild -B 999"),
    ("tall", 100_000, f"bootstrap {Y} --scheme residual -B 999"),
    ("tall", 1_000, f"bootstrap {Y} --interval studentized -B 999"),
    ("tall", 10_000, f"bootstrap {Y} -m lasso --lambda 0.01 -B 999"),
    ("tall", 10_000, f"bootstrap {YES} -B 999"),
    ("tall", 10_000, f"bootstrap {YES} -m ridge --lambda 0.01 -B 999"),
    ("tall", 10_000, "biasvar -y y -x x1 --degree 1..5"),
    ("tall", 10_000, "biasvar --truth sin(x1) --sigma 1 -x x1 --degree 1..5 --table points"),
    ("tall", 1_000, "biasvar --truth sin(x1) --sigma 1 -x x1 -m knn --neighbors 1,5,25"),
    ("tall", 1_000, "biasvar --truth sin(x1) --sigma 1 -x x1 -m loess --span 0.3,0.9"),
    ("none", 1_000, "biasvar --draw x=uniform(0,1) -n ROWS --truth sin(6*x) --sigma 1 --degree 1..9"),
    ("tall", 10_000, f"complexity {Y} --forward 1..4"),
    ("tall", 1_000, f"complexity {YES}"),
    ("none", 100_000, "simulate -n ROWS --draw x1..x10=normal(0,1)"),
    ("none", 10_000, "simulate -n ROWS --draw x=exponential(1) --stat median(x)"),
    ("tall", 100_000, "split -k 5"),
    ("tall", 10_000, f"cv {Y} -m forest"),
    ("tall", 10_000, f"cv {KIND} -m boost"),
    ("tall", 100_000, f"cv {Y} -m tree"),
    ("tall", 100_000, f"cv -y abs(tied) {X} -m poisson"),
    ("tall", 100_000, "cv -y y -x spline(x1,5),x2 --weights abs(x3)"),
    ("tall", 100_000, f"select {Y} --pca 1..8"),
    ("tall", 10_000, f"select {Y} -m all -o PAGE"),
    ("tall", 100_000, f"select {YES} --threshold 0.1..0.9:0.1 --metric f1"),
    ("tall", 100_000, f"cv {YES} --table roc,calibration --format json"),
    ("tall", 100_000, f"cv {Y} --table importance,learning --format json"),
    ("tall", 100_000, "cv -y y -x lag(y,1..7) --time t"),
    ("tall", 100_000, f"permute {MEAN} --by yes --baseline no -B 999"),
    ("tall", 100_000, f"permute {MEAN} --by level -B 999"),
    ("tall", 10_000, "permute --stat median(y) --by yes --baseline no --group cluster -B 999"),
    ("tall", 100_000, "permute --stat cor(x1,y) --shuffle y -B 999"),
    ("tall", 10_000, f"permute {Y}"),
    ("tall", 1_000, f"permute {YES}"),
    ("tall", 100_000, "cv -y y -x x1,factor(cluster)"),
    ("tall", 100_000, "loocv -y y -x x1,region,many"),
    ("tall", 100_000, "cv -y yes -x x1,region,many"),
    ("tall", 10_000, "select -y y -x x1,many -m ridge,lasso"),
    ("tall", 10_000, "select -y kind -x x1,many -m lasso"),
    ("tall", 100_000, "bootstrap --exclude t,cluster,gaps,tied -B 99"),
    ("binary", 2_000, "select -y y>0 -m lasso"),
    ("wide", 50, "select -y (y>1)+(y>0)+(y>-1) --task classification -m lasso"),
]


def write_data(shape: str, rows: int) -> Path:
    path = FOLDER / f"{shape}-{rows}.csv"
    if path.exists() or shape == "none":
        return path
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(rows, FEATURES[shape]))
    if shape == "binary":
        x = np.where(x > 1.9, 1.0, 0.0)
    truth = np.sin(x[:, 0]) + x[:, 1] - 0.5 * x[:, 2] + 0.2 * x[:, 3]
    columns: dict[str, object] = {f"x{j + 1}": x[:, j] for j in range(x.shape[1])}
    columns["y"] = truth + rng.normal(size=rows)
    if shape == "tall":
        many = rng.integers(min(rows // 20, 1000), size=rows)
        columns |= {
            "yes": np.where(rng.logistic(size=rows) < truth, "yes", "no"),
            "kind": np.array(list("pqr"))[np.argmax(x[:, :3] + rng.gumbel(size=(rows, 3)), axis=1)],
            "level": rng.choice(list("abcdef"), size=rows),
            "many": np.char.add("m", many.astype(str)),
            "region": np.char.add("r", (many // 10).astype(str)),
            "comment": np.char.add("the customer wrote to ask about order ", np.arange(rows).astype(str)),
            "cluster": rng.integers(rows // 20, size=rows),
            "tied": np.round(x[:, 0] * 3),
            "gaps": np.where(rng.random(rows) < 0.1, np.nan, x[:, 2]),
            # In rising order, this column would make every other case look like a time series.
            "t": rng.permutation(rows),
        }
    FOLDER.mkdir(exist_ok=True)
    pl.DataFrame(columns).write_csv(path, float_precision=6)
    return path


def measure(command: list[str], patience: float) -> tuple[float, float]:
    """Seconds and peak megabytes; infinite if the run outlasts our patience. A failed run stops the sweep."""
    start = time.perf_counter()
    # GNU time reports the child's own peak; a direct child would inherit this process's.
    with tempfile.NamedTemporaryFile("r") as peak:
        timed = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *command]
        child = subprocess.Popen(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True)
        try:
            _, message = child.communicate(timeout=patience)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGTERM)
            child.communicate()
            return np.inf, np.inf
        if child.returncode != 0:
            raise SystemExit(f"{shlex.join(command)}\n{message.decode()}")
        return time.perf_counter() - start, int(peak.read()) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("pattern", nargs="?", default="", help="run only the cases that match")
    parser.add_argument("--patience", type=float, default=60, help="seconds that one run may take")
    options = parser.parse_args()
    print(f"{'small':>7} {'rows':>7} {'large':>7} {'x10':>7} {'growth':>6} {'MB':>5} {'growth':>6}")
    for shape, rows, arguments in CASES:
        name = arguments.replace(X, "-x X") + (f" ({FEATURES[shape]} features)" if shape in ("wide", "binary") else "")
        if not re.search(options.pattern, name):
            continue
        runs = []
        for size in (20 if shape == "wide" else SMALL, rows, 10 * rows):
            path = str(write_data(shape, size))
            filled = arguments.replace("FILE", path).replace("ROWS", str(size)).replace("PLOT", f"{FOLDER}/plot.svg")
            filled = filled.replace("PAGE", f"{FOLDER}/page.html")
            command = [options.binary, *shlex.split(filled), *([] if shape == "none" else [path])]
            first = measure(command, options.patience)
            runs.append(min(first, measure(command, options.patience)) if first[0] < 1 else first)
        (small, _), (large, memory), (largest, most) = runs
        growth = f"{largest / large:6.1f} {most:5.0f} {most / memory:6.1f}"
        print(f"{small:7.3f} {rows:7} {large:7.3f} {largest:7.3f} {growth}  {name}", flush=True)


if __name__ == "__main__":
    main()
