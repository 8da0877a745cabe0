//! Thresholds, the metrics of two classes, and the bootstrap's correction for optimism.

use serde_json::Value;

use crate::support::{assert_close, csv, fails, file, mixed, numbers, succeeds, table};

const CARS: &str = "auto.csv -y 'mpg > 30' -x horsepower,acceleration";
const METRICS: &str = "sensitivity,specificity,precision,f1,balanced-accuracy,mcc,average-precision,calibration-slope";

fn estimates(line: &str) -> Vec<f64> {
    numbers(&table(line, "summary", ""), "estimate")
}

/// The values are scikit-learn's, on the predictions of statsmodels' GLM, which also gives the slope.
#[test]
fn the_metrics_agree_with_scikit_learn_with_and_without_weights() {
    let line = format!("cv {CARS} --fold-column origin --threshold 0.3 --metric {METRICS}");
    let plain = [
        0.78313253,
        0.841423948,
        0.570175439,
        0.659898477,
        0.812278239,
        0.561843266,
        0.658300363,
        0.735200868,
    ];
    let weighted = [
        0.793510324,
        0.877076412,
        0.547861507,
        0.648192771,
        0.835293368,
        0.582244216,
        0.653527343,
        0.797683164,
    ];
    assert_close(&estimates(&line), &plain, 1e-6, "plain");
    assert_close(
        &estimates(&format!("{line} --weights cylinders")),
        &weighted,
        1e-6,
        "weighted",
    );
    assert_eq!(
        numbers(&table(&line, "confusion", ""), "count"),
        [260.0, 49.0, 18.0, 65.0]
    );
}

#[test]
fn a_list_of_thresholds_gives_what_each_gives_alone() {
    for split in [
        "-k 5 --repeats 2",
        "--loo",
        "--holdout 0.3",
        "--bootstrap -B 10",
    ] {
        let at = |list: &str| {
            estimates(&format!(
                "cv {CARS} {split} -m logistic,knn --metric error,f1,brier --threshold {list}"
            ))
        };
        let (both, low, high) = (at("0.2,0.6"), at("0.2"), at("0.6"));
        let half = low.len() / 2;
        let alone = [&low[..half], &high[..half], &low[half..], &high[half..]].concat();
        assert_close(&both, &alone, 1e-12, split);
        assert_ne!(low, high);
    }
}

#[test]
fn a_row_is_called_positive_above_its_candidates_threshold() {
    let is_positive = |row: &Value| row["predicted"] == "up";
    let line = "cv -y two -x a,b -m knn --neighbors 5 --threshold 0.2,0.6";
    for row in table(line, "predictions", csv(&mixed(80, 1))) {
        let [probability, threshold] =
            ["p_up", "threshold"].map(|name| row[name].as_f64().unwrap());
        assert_eq!(is_positive(&row), probability > threshold + 1e-6, "{row}");
    }
    for command in [
        "predict weekly.csv weekly.csv",
        "cv weekly.csv --predict weekly.csv",
    ] {
        for row in table(
            &format!("{command} -y Direction -x Lag2 --threshold 0.56"),
            "new",
            "",
        ) {
            assert_eq!(
                row["predicted"] == "Up",
                row["p_Up"].as_f64().unwrap() > 0.56
            );
        }
    }
}

#[test]
fn nesting_one_threshold_gives_its_plain_estimate() {
    for split in ["-k 5", "--loo", "--bootstrap -B 10"] {
        let line =
            format!("select -y two -x a,b {split} --threshold 0.3 --metric f1,error --nested");
        let rows = table(&line, "selected", csv(&mixed(60, 2)));
        assert_close(
            &numbers(&rows, "nested"),
            &numbers(&rows, "estimate"),
            1e-9,
            split,
        );
    }
}

#[test]
fn select_takes_the_greatest_f1_and_the_slope_nearest_one() {
    let winner_has_least = |options: &str, badness: fn(f64) -> f64| {
        let rows = table(&format!("select {CARS} {options}"), "curve", "");
        let values: Vec<f64> = numbers(&rows, "estimate")
            .into_iter()
            .map(badness)
            .collect();
        let winner = rows.iter().position(|row| row["selected"] == true).unwrap();
        assert!(
            values.iter().all(|&value| value >= values[winner]),
            "{options}"
        );
    };
    winner_has_least("--metric f1 --threshold 0.1..0.9:0.1", |f1| -f1);
    winner_has_least("--metric calibration-slope -m ridge", |slope| {
        (slope - 1.0).abs()
    });
}

#[cfg(unix)]
#[test]
fn a_program_takes_thresholds() {
    let at = |model: &str| {
        estimates(&format!(
            "cv weekly.csv -y Direction -x Lag2 -k 3 --threshold 0.5,0.56 --metric mcc {model}"
        ))
    };
    let program = format!("--command '{} predict'", crate::support::BINARY);
    assert_close(&at(&program), &at(""), 1e-9, "mcc");
}

/// Clopper and Pearson's interval for n successes in n trials starts at 0.025^(1/n).
#[test]
fn a_perfect_score_has_the_doubt_of_the_rows_or_groups_behind_it() {
    let data = file("x,g,y", 200, |row| {
        format!(
            "{},{},{}",
            f64::from(row < 20) * 9.0 + (row as f64).sin(),
            row / 4,
            u8::from(row < 20)
        )
    });
    let lower = |options: &str| {
        let line = format!(
            "cv -y y -x x -m lda -k 5 --metric sensitivity,specificity,precision,f1 {options}"
        );
        numbers(&table(&line, "summary", &data), "lower")
    };
    let expected = |positives: f64, negatives: f64| {
        let [few, many] = [positives, negatives].map(|trials| 0.025_f64.powf(trials.recip()));
        [few, many, few, 2.0 * few / (1.0 + few)]
    };
    assert_close(
        &lower("--independent"),
        &expected(20.0, 180.0),
        1e-6,
        "rows",
    );
    assert_close(&lower("--group g"), &expected(5.0, 45.0), 1e-6, "groups");
}

/// One neighbour reproduces its training rows, so its optimism is its whole error on all the rows.
#[test]
fn the_optimism_of_one_neighbour_is_its_naive_error() {
    let line =
        "cv -y two -x a,b -m knn --neighbors 1 --bootstrap -B 30 --metric error,sensitivity,auc";
    for rows in table(line, "summary", csv(&mixed(80, 3))).chunks(5) {
        assert_eq!(
            [&rows[0]["estimator"], &rows[4]["estimator"]],
            ["naive", "optimism"]
        );
        let values = numbers(rows, "estimate");
        assert_close(&values[4..], &values[..1], 1e-9, "optimism");
    }
}

#[test]
fn the_bootstrap_takes_every_metric_whatever_the_threads() {
    let line = format!("cv {CARS} --bootstrap -B 30 --metric auc,{METRICS}");
    for row in table(&line, "summary", "")
        .iter()
        .filter(|row| row["estimator"] != "naive")
    {
        let [lower, estimate, upper] =
            ["lower", "estimate", "upper"].map(|name| row[name].as_f64().unwrap());
        assert!(lower < estimate && estimate < upper, "{row}");
    }
    let [one, three] =
        [1, 3].map(|threads| succeeds(&format!("{line} --threads {threads}"), "").out);
    assert_eq!(one, three);
}

#[test]
fn requests_that_make_no_sense_are_refused() {
    for (line, words) in [
        (
            "cv iris.csv -y species --threshold 0.3",
            "needs two classes",
        ),
        ("cv iris.csv -y species --metric f1", "needs two classes"),
        ("cv wave.csv -y y --threshold 0.3", "taken as numbers"),
        (
            &format!("select {CARS} --threshold 0.3,0.5"),
            "same at every threshold",
        ),
        (
            &format!("cv {CARS} --metric f1 --interval corrected-t"),
            "pools",
        ),
        (
            &format!("loocv {CARS} --metric average-precision"),
            "one row at a time",
        ),
    ] {
        fails(line, "", 2, &[words]);
    }
    let outcome = succeeds(
        &format!("cv {CARS} --threshold 0.5,0.9999 --metric precision"),
        "",
    );
    assert!(
        outcome.err.contains("no row is called positive"),
        "{}",
        outcome.err
    );
}
