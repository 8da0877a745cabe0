"""The designs of the coverage study: a population, a command, and what its interval must achieve."""

from dataclasses import dataclass, field

import numpy as np
from populations import (
    Draw,
    arms,
    autoregression,
    classes,
    clustered,
    clustered_values,
    correlated,
    events,
    explained,
    exponential,
    given_scores,
    learning_point,
    lognormal,
    normal,
    paired_events,
    regression,
    reliance,
    revenue,
    sample,
    series,
    two_models,
    with_test_set,
)
from scipy.special import ndtr


@dataclass
class Design:
    name: str
    args: str
    draw: Draw
    floor: float = 93
    cap: float = 1.35
    # These cells pick the row of the result.
    row: dict[str, str] = field(default_factory=dict)
    ends: tuple[str, str, str] = ("estimate", "lower", "upper")
    may_be_open: bool = False
    # Where the truth has no formula, it is the final fit's score on these many new rows.
    population: Draw | None = None


def ends_of(name: str) -> tuple[str, str, str]:
    return name, f"{name}_lower", f"{name}_upper"


def stat(text: str) -> str:
    return f"bootstrap --stat {text}"


MEAN, BY_ARM, RUNS, CV = stat("mean(x)"), " --by arm --baseline a", " --scheme stationary", "cv -y y"
DIFFERENCE, RATIO, SLOPE = {"contrast": "difference"}, {"contrast": "ratio"}, {"statistic": "x"}
NEW_ROWS, NEW_CLASSES = regression(10_000, 5), classes(10_000, 5, "error")

# fmt: off
SHARES = [
    *(Design(f"share {p}, n={n}", MEAN, sample(events(p, n), p), cap=2.2)
      for p, n in ((0.02, 50), (0.02, 100), (0.1, 20), (0.95, 40))),
    Design("shares 0.02 and 0.12, n=30", MEAN + BY_ARM, arms(events(0.02, 30), events(0.12, 30), 0.1), cap=1.7, row=DIFFERENCE),
    Design("ratio of shares, n=200", MEAN + BY_ARM, arms(events(0.1, 200), events(0.2, 200), 2), row=RATIO),
    Design("paired shares, n=40", MEAN + BY_ARM + " --group g", paired_events(40), row=DIFFERENCE),
    Design("share, 30 unequal clusters", stat("mean(x>1)") + " --group g", clustered_values(30, 10, ndtr(-1))),
    Design("share, AR(1) at 0.7, n=300", stat("mean(x>0)") + RUNS, sample(autoregression(0.7, 300), 0.5)),
]
STATISTICS = [
    Design("revenue A/A, n=2000", MEAN + BY_ARM, arms(revenue(2000), revenue(2000), 0), row=DIFFERENCE),
    Design("revenue A/B, n=2000", MEAN + BY_ARM, arms(revenue(2000), revenue(2000, 1.3), 0.009 * np.exp(4.125)), row=DIFFERENCE),
    Design("revenue A/A, n=1000 and 4000", MEAN + BY_ARM, arms(revenue(1000), revenue(4000), 0), row=DIFFERENCE),
    Design("revenue A/B, n=1000 and 4000", MEAN + BY_ARM, arms(revenue(1000), revenue(4000, 1.3), 0.009 * np.exp(4.125)), row=DIFFERENCE),
    Design("revenue ratio, n=2000", MEAN + BY_ARM, arms(revenue(2000), revenue(2000, 1.3), 1.3), row=RATIO),
    Design("difference, exponential, n=15", MEAN + BY_ARM, arms(exponential(15), exponential(15, 2), 1), row=DIFFERENCE),
    *(Design(f"mean, normal, n={n}", MEAN, sample(normal(n), 0), 94, 1.15) for n in (20, 200)),
    Design("mean, exponential, n=10", MEAN, sample(exponential(10), 1), cap=1.6),
    *(Design(f"mean, lognormal, n={n}", MEAN, sample(lognormal(n), np.exp(0.5))) for n in (50, 500)),
    Design("mean, 20 unequal clusters", MEAN + " --group g", clustered_values(20, 10, 0)),
    Design("sd, normal, n=30", stat("sd(x)"), sample(normal(30), 1)),
    *(Design(f"sd, exponential, n={n}", stat("sd(x)"), sample(exponential(n), 1), 92, 1.6) for n in (50, 200, 1000)),
    Design("correlation, normal, n=15", stat("cor(x,y)"), correlated(normal(15))),
    *(Design(f"correlation, skewed, n={n}", stat("cor(x,y)"), correlated(exponential(n))) for n in (50, 100)),
    Design("ratio of means, skewed, n=30", stat("mean(y)/mean(x)"), correlated(exponential(30), 0.5 + 0.75**0.5)),
    *(Design(f"slope, skewed, n={n}", "bootstrap -y y -x x", correlated(exponential(n)), row=SLOPE) for n in (50, 200)),
]
QUANTILES = [
    Design("median, exponential, n=60", stat("median(x)"), sample(exponential(60), np.log(2))),
    Design("quantile 0.99, n=100", stat("quantile(x,0.99)"), sample(exponential(100), np.log(100)), cap=np.inf, may_be_open=True),
    Design("median, 30 unequal clusters", stat("median(x)") + " --group g", clustered_values(30, 10, 0)),
    Design("median, AR(1) at 0.7, n=300", stat("median(x)") + RUNS, sample(autoregression(0.7, 300), 0)),
    Design("difference of medians, n=40", stat("median(x)") + BY_ARM, arms(exponential(40), exponential(40, 2), np.log(2)), row=DIFFERENCE),
    Design("iqr, exponential, n=60", stat("iqr(x)"), sample(exponential(60), np.log(3))),
]
SERIES = [
    *(Design(f"mean, AR(1) at {rho}, n={n}", MEAN + RUNS, sample(autoregression(rho, n), 0), floor, cap)
      for rho, n, floor, cap in ((0.5, 30, 93, 1.6), (0.5, 100, 93, 1.3), (0.8, 100, 92, 1.3), (0.9, 1000, 93, 1.2))),
    Design("sd, AR(1) at 0.6, n=200", stat("sd(x)") + RUNS, sample(autoregression(0.6, 200), 1.25)),
    Design("slope, AR(1) at 0.7, n=200", "bootstrap -y y -x x" + RUNS, correlated(autoregression(0.7, 200)), row=SLOPE),
]
VALIDATION = [
    *(Design(f"cv, {p} features, n={n}", CV, regression(n, p), cap=cap)
      for n, p, cap in ((50, 1, 1.35), (200, 1, 1.25), (200, 10, 1.25), (50, 20, 1.35))),
    Design("cv, skewed, n=200", CV, regression(200, 10, skewed=True)),
    Design("cv, repeated, n=200", CV + " --repeats 10", regression(200, 10), cap=1.25),
    Design("cv, 2 folds, n=100", CV + " -k 2", regression(100, 10)),
    Design("cv, n=6000", CV, regression(6000, 2), cap=1.25),
    Design("loocv, 10 features, n=60", "loocv -y y", regression(60, 10)),
    Design("cv, holdout, n=200", CV + " --holdout 0.3", regression(200, 10)),
    Design("cv, holdout, 20 features, n=80", CV + " --holdout 0.3", regression(80, 20)),
    Design("cv, 20 holdouts, n=200", CV + " --holdout 0.2 --repeats 20", regression(200, 10)),
    Design("cv, .632+, n=100", CV + " --bootstrap", regression(100, 10), row={"estimator": ".632+"}),
    *(Design(f"cv, r2 with slope {slope}, n=100", CV + " --metric r2", explained(100, slope)) for slope in (0.5, 3)),
    Design("cv, mae, n=100", CV + " --metric mae", regression(100, 5), population=NEW_ROWS),
    *(Design(f"cv, {k}-NN, n=150", f"{CV} -m knn --neighbors {k}", regression(150, 5), cap=cap, population=NEW_ROWS)
      for k, cap in ((1, 1.6), (10, 1.35))),
    Design("cv, 5-NN, error, n=150", CV + " -m knn", classes(150, 5, "error"), population=NEW_CLASSES),
    Design("cv, lasso, 40 features, n=60", CV + " -m lasso --lambda 0.15", regression(60, 40), population=regression(5000, 40)),
    Design("cv, nested, 20 features, n=80", "select -y y --forward 1..8 --nested --table selected", regression(80, 20),
           ends=ends_of("nested"), population=regression(5000, 20)),
    Design("cv, difference of two models, n=200", "select -y y --first 1,2", two_models(200, [1, 0.6]), ends=ends_of("diff")),
    Design("cv, difference by 5 idle features, n=200", "select -y y --first 1,6", two_models(200, [1, 0, 0, 0, 0, 0]), ends=ends_of("diff")),
    *(Design(f"cv, {metric}, n=200", f"{CV} --metric {metric}", classes(200, 5, metric), cap=1.25) for metric in ("error", "auc", "brier")),
    *(Design(f"cv, {metric}, rare class, n=1000", f"{CV} --metric {metric}", classes(1000, 1, metric, -3, 0.7))
      for metric in ("error", "logloss", "auc")),
    *(Design(f"cv, {metric}, clear classes, n=150", f"{CV} --metric {metric}", classes(150, 2, metric, 0, 5), cap=1.6)
      for metric in ("error", "auc", "brier")),
    Design("cv, 60 groups", CV + " --group g", clustered(60, 20)),
    Design("cv, 40 unequal groups", CV + " --group g", clustered(40, 15, equal=False)),
    Design("loocv, 25 unequal groups", "loocv -y y --group g", clustered(25, 15, equal=False)),
    Design("cv, holdout of 18 groups", CV + " --group g --holdout 0.3", clustered(60, 20), 92),
    Design("cv, .632+, 40 groups", CV + " --group g --bootstrap", clustered(40, 10), row={"estimator": ".632+"}),
    Design("cv, time, n=1000", CV + " --time t", series(1000, 0.8)),
    Design("cv, time, n=200", CV + " --time t -k 5", series(200, 0.5)),
    Design("cv, holdout of time, n=1000", CV + " --time t --holdout 0.3", series(1000, 0.8), 92),
]
TEST_SETS = [
    Design("test set, 60 rows", CV, with_test_set(regression(100, 5), regression(60, 5)), ends=ends_of("test")),
    Design("test set, auc, 100 rows", CV + " --metric auc", with_test_set(classes(200, 5, "auc"), classes(100, 5, "auc")), ends=ends_of("test")),
    Design("test set, 25 groups", CV + " --group g", with_test_set(clustered(40, 10), clustered(25, 10)), 92, ends=ends_of("test")),
    Design("test set, 300 times", CV + " --time t", with_test_set(series(300, 0.7), series(300, 0.7)), 92, ends=ends_of("test")),
]
COUNTED = ("sensitivity", "specificity", "precision", "f1", "balanced-accuracy", "mcc")
DECISIONS = [
    *(Design(f"decide, {metric}, n=200", f"{CV} --metric {metric}", classes(200, 5, metric))
      for metric in (*COUNTED, "average-precision")),
    *(Design(f"decide, {metric}, rare class, n=1000", f"{CV} --metric {metric} --threshold 0.1", classes(1000, 2, metric, -3, threshold=0.1))
      for metric in COUNTED),
    Design("decide, average-precision, rare class, n=1000", CV + " --metric average-precision", classes(1000, 2, "average-precision", -3), cap=1.6),
    *(Design(f"decide, calibration-slope, n={n}", CV + " --metric calibration-slope", classes(n, 5, "calibration-slope"), cap=np.inf)
      for n in (200, 1000)),
    Design("decide, auc less optimism, n=200", CV + " --bootstrap --metric auc", classes(200, 5, "auc"), row={"estimator": "optimism"}),
    *(Design(f"decide, auc of given scores, {k} positives", stat("auc(y,x)"), given_scores(k, 100, 1.5)) for k in (10, 100)),
    *(Design(f"decide, importance of {name} feature, n=200", CV + " --table importance", reliance(200, 5, j), cap=cap, row={"feature": f"x{j}"})
      for name, j, cap in (("a strong", 1, 1.6), ("a weak", 4, 2.2), ("an idle", 5, np.inf))),
    Design("decide, learning curve at 54 rows, n=200", CV + " --table learning", learning_point(200, 10, 54), row={"n_train": "54"}),
]
# fmt: on
DESIGNS = SHARES + STATISTICS + QUANTILES + SERIES + VALIDATION + TEST_SETS + DECISIONS
