//! Lags, calendar terms and the naive forecast.

use serde_json::Value;

use crate::support::{assert_close, fails, file, numbers, shell, succeeds, table};

const LAST_VALUE: &str = "for predicting the last value known";

/// The target is the square of the time, so its change over k steps is k(2t - k). The newest row comes first.
fn squares() -> String {
    file("t,y,x", 20, |row| {
        let t = 20 - row;
        format!("{t},{},{}", t * t, t * t % 7)
    })
}

/// Two shops' sales rise by 1 and by 3 at each time.
fn shops() -> String {
    file("t,shop,y", 40, |row| match (row / 2, row % 2) {
        (t, 0) => format!("{t},a,{t}"),
        (t, _) => format!("{t},b,{}", 100 + 3 * t),
    })
}

fn summary(line: &str, column: &str, input: &str) -> Vec<f64> {
    numbers(&table(line, "summary", input), column)
}

/// The values are from pandas' shift, diff and dt, with scikit-learn's LinearRegression on TimeSeriesSplit(5, gap=2).
/// The first two training sets lack some months, for which scikit-learn has no comparable rule.
#[test]
fn lags_and_calendar_terms_match_pandas() {
    let line = "cv series.csv -y y -x 'lag(y,3..5), diff(x), year(date), month(date), weekday(date)' --time date -k 5 --gap 2";
    assert_close(
        &numbers(&table(line, "folds", ""), "value")[2..],
        &[0.030172031833967, 0.018480059626034, 0.023053228508189],
        1e-8,
        "model",
    );
    assert_close(
        &summary(line, "naive", ""),
        &[0.0293464089587],
        1e-8,
        "naive",
    );
}

/// The held-out times are 19 and 20.
#[test]
fn the_naive_forecast_is_the_last_value_before_the_gap() {
    let line = "cv -y y -x x --time t --holdout 0.1 --metric mae";
    assert_close(
        &summary(line, "naive", &squares()),
        &[38.0],
        1e-12,
        "no gap",
    );
    let gapped = summary(&format!("{line} --gap 2"), "naive", &squares());
    assert_close(&gapped, &[108.0], 1e-12, "a gap of 2");
}

#[test]
fn each_series_has_its_own_past() {
    let line = "cv -y y -x 'lag(y,1) + shop' --time t --series shop -k 3";
    assert_close(&summary(line, "estimate", &shops()), &[0.0], 1e-9, "model");
    assert_close(&summary(line, "naive", &shops()), &[5.0], 1e-12, "naive");
    assert!(summary("cv -y y -x shop --time t -k 3", "naive", &shops())[0].is_nan());
}

/// Squares obey y(t) = 2 y(t-1) - y(t-2) + 2, which a lag that skipped a row would break.
#[test]
fn a_lag_never_skips_a_dropped_row() {
    let input = squares().replace("\n10,100,", "\n10,,");
    let line = "cv -y y -x 'lag(y,1..2)' --time t --holdout 0.2 --where 't != 15'";
    let coefficients = numbers(&table(line, "coefficients", &input), "estimate");
    assert_close(&coefficients, &[2.0, 2.0, -1.0], 1e-7, "recurrence");
    assert!(
        succeeds(line, &input)
            .err
            .contains("left out 4 rows whose lags")
    );
}

#[test]
fn a_lag_that_determines_the_target_is_no_leak() {
    let outcome = succeeds(
        "cv -y y -x 'lag(y,1), lag(diff(y),1)' --time t -k 2",
        squares(),
    );
    assert!(!outcome.err.contains("warning"), "{}", outcome.err);
}

#[test]
fn unsound_lags_are_refused() {
    for (options, words) in [
        ("-x 'lag(y,1)'", "--time"),
        ("-x 'lag(y,1..3)' --time t --gap 1", "lags of 2 or more"),
        ("-x 'log(lag(y,2))' --time t --gap 2", "lags of 3 or more"),
        ("-x 'lag(y,0)' --time t", "1 or more"),
        ("-x 'lag(y,0..2)' --time t", "1 or more"),
        ("-x 'lag(x,-1)' --time t", "1 or more"),
        ("-x 'lag(x,1.5)' --time t", "whole number"),
        ("-x 'diff(y)' --time t", "leak"),
        ("-x 'I(y - lag(y,1))' --time t", "leak"),
        ("-x x --series x", "without --time"),
    ] {
        fails(&format!("cv -y y {options}"), squares(), 2, &[words]);
    }
    fails("cv -y y -x 'lag(y,1)' --time t", shops(), 1, &["--series"]);
    fails(
        "cv -y y -x 'lag(y,20)' --time t",
        squares(),
        1,
        &["shorter"],
    );
}

#[test]
fn predictions_give_the_time_as_written() {
    let input = file("day,y,x", 20, |row| {
        format!("{} Jan 2024,{},{}", row + 1, row * row, row % 3)
    });
    let rows = table(
        "cv -y y -x x --time day --holdout 0.1",
        "predictions",
        input,
    );
    let times: Vec<&Value> = rows.iter().map(|row| &row["time"]).collect();
    assert_eq!(times, ["19 Jan 2024", "20 Jan 2024"]);
}

#[test]
fn the_finding_names_the_better_rival() {
    let finding = |line: &str, input: &str| {
        succeeds(&format!("{line} --format table"), input)
            .out
            .replace('\n', " ")
    };
    let line = "cv -y y -x x --time t -k 3";
    assert!(finding(line, &squares()).contains(LAST_VALUE));
    assert!(finding(&format!("{line} --metric r2"), &squares()).contains(LAST_VALUE));
    assert!(
        finding("select -y y -x x --degree 1,2 --time t -k 3", &squares()).contains(LAST_VALUE)
    );
    let zigzag = file("t,y,x", 40, |t| {
        format!("{t},{},{}", t % 2 * 20 + t % 11, t % 3)
    });
    assert!(finding(line, &zigzag).contains("for always predicting the mean"));
}

#[test]
fn lags_continue_into_other_files() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("shops.csv"), shops()).unwrap();
    let run = |option: &str, other: &str| {
        std::fs::write(folder.path().join("other.csv"), other).unwrap();
        let line =
            "resamp cv shops.csv -y y -x 'lag(y,1), lag(shop,1)' --time t --series shop -k 3";
        shell(
            &format!("{line} --format json {option} other.csv"),
            folder.path(),
        )
    };
    let assert_column =
        |option: &str, other: &str, [table, column]: [&str; 2], expected: &[f64]| {
            let outcome = run(option, other);
            let report: Value = serde_json::from_str(&outcome.out).expect(&outcome.err);
            assert_close(
                &numbers(report[table].as_array().unwrap(), column),
                expected,
                1e-8,
                other,
            );
        };
    let predicted = ["new", "predicted"];
    assert_column(
        "--predict",
        "t,shop\n21,b\n20,b\n20,a\n20,c\n",
        predicted,
        &[f64::NAN, 160.0, 20.0, f64::NAN],
    );
    assert_column(
        "--predict",
        "t,shop,y\n20,b,7\n21,b,\n",
        predicted,
        &[160.0, 10.0],
    );
    assert_column(
        "--test",
        "t,shop,y\n20,a,22\n21,a,23\n",
        ["summary", "test"],
        &[2.0],
    );
    for (other, words) in [
        ("t,shop\n19,a\n", "not later"),
        ("t,shop\n21,a\n", "times are missing"),
        ("t,y\n20,1\n", "lags need the column 'shop'"),
    ] {
        let outcome = run("--predict", other);
        assert!(
            outcome.code == Some(1) && outcome.err.contains(words),
            "{}",
            outcome.err
        );
    }
}

/// The first of January 2024 was a Monday, and the target is 5 on Saturdays.
#[test]
fn a_weekday_keeps_its_meaning_in_another_file() {
    let folder = tempfile::tempdir().unwrap();
    let days = file("d,y", 28, |row| {
        format!("2024-01-{:02},{}", row + 1, row % 7)
    });
    std::fs::write(folder.path().join("days.csv"), days).unwrap();
    let script = "printf 'd\\n2024-02-03\\n' > new.csv; resamp predict days.csv new.csv -y y -x 'weekday(d)' --format json";
    let report: Value = serde_json::from_str(&shell(script, folder.path()).out).unwrap();
    assert_close(
        &numbers(report["new"].as_array().unwrap(), "predicted"),
        &[5.0],
        1e-9,
        "Saturday",
    );
}
