"""Populations whose truth is known, for the coverage study. Each function returns a way to draw one data set."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import signal, special

Array = NDArray[Any]
Columns = dict[str, Array]
Values = Callable[[Generator], Array]


@dataclass
class DataSet:
    columns: Columns
    truth: float
    test: Columns | None = None


Draw = Callable[[Generator], DataSet]


def sample(values: Values, truth: float) -> Draw:
    return lambda rng: DataSet({"x": values(rng)}, truth)


def normal(n: int, sd: float = 1) -> Values:
    return lambda rng: rng.normal(0, sd, n)


def exponential(n: int, mean: float = 1) -> Values:
    return lambda rng: rng.exponential(mean, n)


def lognormal(n: int) -> Values:
    return lambda rng: rng.lognormal(size=n)


def events(share: float, n: int) -> Values:
    return lambda rng: 1 * (rng.random(n) < share)


def revenue(n: int, scale: float = 1) -> Values:
    """Three customers in a hundred buy, and what they spend is lognormal."""
    return lambda rng: scale * (rng.random(n) < 0.03) * rng.lognormal(3, 1.5, n).round(2)


def autoregression(rho: float, n: int) -> Values:
    return lambda rng: signal.lfilter([1], [1, -rho], rng.normal(size=n + 200))[200:]


def arms(first: Values, second: Values, truth: float) -> Draw:
    def draw(rng: Generator) -> DataSet:
        a, b = first(rng), second(rng)
        return DataSet({"arm": np.repeat(["a", "b"], [len(a), len(b)]), "x": np.r_[a, b]}, truth)

    return draw


def paired_events(n: int) -> Draw:
    """Each unit is seen in both arms, whose shares are 0.1 and 0.2."""

    def draw(rng: Generator) -> DataSet:
        risk = special.ndtr(0.8 * rng.normal(size=n) + 0.6 * rng.normal(size=(2, n)))
        x = 1 * (risk < [[0.1], [0.2]])
        return DataSet({"g": np.tile(np.arange(n), 2), "arm": np.repeat(["a", "b"], n), "x": x.ravel()}, 0.1)

    return draw


def correlated(values: Values, truth: float = 0.5) -> Draw:
    """Both the correlation and the slope of y on x are 0.5."""

    def draw(rng: Generator) -> DataSet:
        x = values(rng)
        return DataSet({"x": x, "y": 0.5 * x + 0.75**0.5 * values(rng)}, truth)

    return draw


def cluster_labels(rng: Generator, groups: int, size: int, equal: bool) -> Array:
    sizes = np.full(groups, size) if equal else np.ceil(size * rng.lognormal(-0.5, 1, groups)).astype(int)
    return np.repeat(np.arange(groups), sizes)


def clustered_values(groups: int, size: int, truth: float) -> Draw:
    """Standard normal values in clusters of lognormal sizes, with half of the variance between the clusters."""

    def draw(rng: Generator) -> DataSet:
        g = cluster_labels(rng, groups, size, equal=False)
        return DataSet({"g": g, "x": (rng.normal(size=groups)[g] + rng.normal(size=len(g))) / 2**0.5}, truth)

    return draw


def named(features: Array, y: Array) -> Columns:
    return {f"x{j + 1}": column for j, column in enumerate(features.T)} | {"y": y}


def least_squares_error(columns: Columns, used: int, slopes: Array, noise: float) -> float:
    """The error on new rows of the fit to the first features, which are independent and standard normal."""
    design = np.column_stack([np.ones(len(columns["y"])), *(columns[f"x{j + 1}"] for j in range(used))])
    fit = np.linalg.lstsq(design, columns["y"], rcond=None)[0]
    return float(noise + fit[0] ** 2 + np.sum((fit[1:] - slopes[:used]) ** 2) + np.sum(slopes[used:] ** 2))


def regression(n: int, p: int, skewed: bool = False) -> Draw:
    def draw(rng: Generator) -> DataSet:
        features, slopes = rng.normal(size=(n, p)), 1 / np.arange(1, p + 1)
        columns = named(features, features @ slopes + (rng.exponential(size=n) - 1 if skewed else rng.normal(size=n)))
        return DataSet(columns, least_squares_error(columns, p, slopes, 1))

    return draw


def explained(n: int, slope: float) -> Draw:
    """The truth is the share of the variance that the fit explains on new rows."""

    def draw(rng: Generator) -> DataSet:
        features = rng.normal(size=(n, 1))
        columns = named(features, slope * features[:, 0] + rng.normal(size=n))
        return DataSet(columns, 1 - least_squares_error(columns, 1, np.array([slope]), 1) / (1 + slope**2))

    return draw


def two_models(n: int, slopes: list[float]) -> Draw:
    """The truth is what it costs to use the first feature alone."""

    def draw(rng: Generator) -> DataSet:
        features = rng.normal(size=(n, len(slopes)))
        columns = named(features, features @ slopes + rng.normal(size=n))
        small, large = (least_squares_error(columns, used, np.array(slopes), 1) for used in (1, len(slopes)))
        return DataSet(columns, small - large)

    return draw


def logistic_fit(features: Array, y: Array) -> Array:
    design = np.c_[np.ones(len(y)), features]
    fit = np.zeros(design.shape[1])
    for _ in range(12):
        q = special.expit(design @ fit)
        fit += np.linalg.solve((design.T * (q * (1 - q))) @ design + 1e-6 * np.eye(len(fit)), design.T @ (y - q))
    return fit


def given_scores(positives: int, negatives: int, shift: float) -> Draw:
    """Normal scores that are higher by `shift` in the positive class. The truth is their AUC."""

    def draw(rng: Generator) -> DataSet:
        y = np.repeat([1, 0], [positives, negatives])
        return DataSet({"y": y, "x": rng.normal(size=len(y)) + shift * y}, special.ndtr(shift / 2**0.5))

    return draw


def reliance(n: int, p: int, feature: int) -> Draw:
    """The truth is how much shuffling one feature raises the error of the least-squares fit on new rows."""

    def draw(rng: Generator) -> DataSet:
        features, slopes = rng.normal(size=(n, p)), np.r_[1 / np.arange(1, p), 0]
        y = features @ slopes + rng.normal(size=n)
        fit = np.linalg.lstsq(np.c_[np.ones(n), features], y, rcond=None)[0]
        return DataSet(named(features, y), 2 * fit[feature] * slopes[feature - 1])

    return draw


def learning_point(n: int, p: int, size: int) -> Draw:
    """The truth is the mean error of least squares on `size` rows of normal features."""
    rows = regression(n, p)
    return lambda rng: DataSet(rows(rng).columns, (1 + 1 / size) * (size - 2) / (size - p - 2))


def classes(n: int, p: int, metric: str, intercept: float = 0, strength: float = 1, threshold: float = 0.5) -> Draw:
    """The truth is the score of the logistic fit on 20,000 new rows, averaged over their possible classes."""
    slopes = strength / np.arange(1, p + 1)
    new = np.c_[np.ones(20_000), np.random.default_rng(0).normal(size=(20_000, p))]
    chance = special.expit(new @ np.r_[intercept, slopes])

    def draw(rng: Generator) -> DataSet:
        features = rng.normal(size=(n, p))
        y = 1 * (rng.logistic(size=n) < intercept + features @ slopes)
        fit = logistic_fit(features, y)
        return DataSet(named(features, y), expected_score(metric, special.expit(new @ fit), chance, threshold))

    return draw


def counted_scores(called: Array, chance: Array) -> dict[str, float]:
    """The metrics that follow from the expected table of true and called classes."""
    tp, fp, fn, tn = (float(weight @ calls) + 1e-9 for calls in (called, 1 - called) for weight in (chance, 1 - chance))
    return {
        "sensitivity": tp / (tp + fn),
        "specificity": tn / (tn + fp),
        "precision": tp / (tp + fp),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "balanced-accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
        "mcc": (tp * tn - fp * fn) / ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5,
    }


def expected_score(metric: str, predicted: Array, chance: Array, threshold: float) -> float:
    q = predicted.clip(1e-15, 1 - 1e-15)
    counted = counted_scores(1 * (q > threshold), chance)
    if metric in counted:
        return counted[metric]
    if metric == "calibration-slope":
        return float(logistic_fit(special.logit(q), chance)[1])
    if metric == "average-precision":
        ranked = chance[np.argsort(-q)]
        return float(ranked @ (np.cumsum(ranked) / np.arange(1, len(q) + 1)) / ranked.sum())
    if metric == "auc":
        ranked = chance[np.argsort(q)]
        return float(ranked @ np.cumsum(1 - ranked) / ranked.sum() / (1 - ranked).sum())
    losses = {"error": (q <= 0.5, q > 0.5), "logloss": (-np.log(q), -np.log(1 - q)), "brier": ((1 - q) ** 2, q**2)}
    if_positive, if_negative = losses[metric]
    return float(np.mean(chance * if_positive + (1 - chance) * if_negative))


def clustered(groups: int, size: int, equal: bool = True) -> Draw:
    def draw(rng: Generator) -> DataSet:
        g = cluster_labels(rng, groups, size, equal)
        features = rng.normal(size=(len(g), 1))
        columns = named(features, features[:, 0] + 2 * rng.normal(size=groups)[g] + 0.5 * rng.normal(size=len(g)))
        return DataSet(columns | {"g": g}, least_squares_error(columns, 1, np.ones(1), 4.25))

    return draw


def series(n: int, rho: float) -> Draw:
    def draw(rng: Generator) -> DataSet:
        features = rng.normal(size=(n, 1))
        columns = named(features, features[:, 0] + autoregression(rho, n)(rng))
        return DataSet(columns | {"t": np.arange(n)}, least_squares_error(columns, 1, np.ones(1), 1 / (1 - rho**2)))

    return draw


def with_test_set(learning: Draw, test: Draw) -> Draw:
    """The test set's groups and times come after those of the learning rows."""

    def draw(rng: Generator) -> DataSet:
        data, columns = learning(rng), test(rng).columns
        data.test = {name: values + 10**6 * (name in "gt") for name, values in columns.items()}
        return data

    return draw
