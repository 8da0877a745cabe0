//! Permutation importance and the learning curve.

use serde_json::Value;

use crate::support::{
    assert_close, csv, fails, file, mixed, normal, numbers, stream, succeeds, table,
};

/// This program predicts twice the first column.
const TWICE: &str = r#"--command 'awk -F, "NR>1{printf \"%.17g\\n\", 2*\$1}" "$RESAMP_TEST"'"#;
/// This program predicts the mean of the training targets.
const MEAN: &str = r#"--command 'awk -F, "FNR==1{next} NR==FNR{s+=\$NF;n++;next} {print s/n}" "$RESAMP_TRAIN" "$RESAMP_TEST"'"#;

/// Draws y = 2a + b + noise, where all of a, b, c and the noise are standard normal.
fn straight(rows: usize) -> String {
    let stream = &mut stream(1);
    file("a,b,c,y", rows, |_| {
        let [a, b, c, noise] = [(); 4].map(|()| normal(stream));
        format!("{a},{b},{c},{}", 2.0 * a + b + noise)
    })
}

fn features(rows: &[Value]) -> Vec<&str> {
    rows.iter()
        .map(|row| row["feature"].as_str().unwrap())
        .collect()
}

/// In closed form, shuffling a feature of variance 1 and coefficient β adds 2β² to the mean squared error.
#[test]
fn importance_is_twice_the_variance_that_a_feature_explains() {
    let data = straight(3000);
    for line in [
        "cv",
        "loocv",
        "cv --holdout 0.5 --repeats 3",
        "select --degree 1,2",
        "cv -x a,a^2,I(a^3),b,c",
    ] {
        let rows = table(&format!("{line} -y y"), "importance", &data);
        assert_eq!(features(&rows), ["a", "b", "c"], "{line}");
        assert_close(&numbers(&rows, "estimate"), &[8.0, 2.0, 0.0], 0.08, line);
        assert!(
            numbers(&rows, "lower")[2] <= 0.0 && numbers(&rows, "upper")[2] >= 0.0,
            "{line}"
        );
    }
}

/// Without noise, the importance is 2β² times the sample variance of a normal feature, whose standard error is
/// √(2/n). The recipients' losses alone would give an interval of 0.6 times that width.
#[test]
fn the_interval_allows_for_the_rows_that_give_their_values() {
    let rows = table("cv -y 2*a+0*b -x a", "importance", straight(3000));
    let half_width = numbers(&rows, "upper")[0] - numbers(&rows, "estimate")[0];
    let ratio = half_width / (1.96 * 8.0 * (2.0_f64 / 3000.0).sqrt());
    assert!((0.95..1.35).contains(&ratio), "{ratio}");
}

/// The target is twice a feature that is 0 in one group and 1 in the other, so a swap costs 4, and half of all
/// donors lie in the other kind of group.
#[test]
fn a_feature_that_is_constant_in_each_held_out_group_counts() {
    let data = file("x,site,y", 1200, |row| {
        format!("{},s{},{}", row % 2, row % 12, 2 * (row % 2))
    });
    let rows = table(
        "loocv -y y -x x --group site --task regression",
        "importance",
        data,
    );
    assert_close(&numbers(&rows, "estimate"), &[2.0], 0.03, "groups");
}

#[test]
fn a_program_gets_the_shuffled_values() {
    let data = file("x,day,y", 40, |row| {
        format!("{},{row},{}", row * 7 % 40, row * 7 % 40 * 2)
    });
    for line in ["cv -k 3 --independent", "cv --time day -k 2"] {
        let [own, built_in] = [TWICE, ""].map(|model| {
            numbers(
                &table(&format!("{line} -y y -x x {model}"), "importance", &data),
                "estimate",
            )
        });
        assert!(own[0] > 100.0);
        assert_close(&own, &built_in, 1e-9, line);
    }
}

#[test]
fn worse_is_positive_for_every_metric_whatever_the_threads() {
    let data = csv(&mixed(300, 2));
    for options in [
        "-y y --metric r2",
        "-y y --metric rmse -m forest",
        "-y y -m knn",
        "-y two --metric auc",
        "-y two --metric accuracy",
        "-y three --metric brier",
    ] {
        for name in ["importance", "learning"] {
            let [one, three] = [1, 3].map(|threads| {
                table(
                    &format!("cv -x a,b,level --independent {options} --threads {threads}"),
                    name,
                    &data,
                )
            });
            assert_eq!(one, three, "{options}");
            assert!(
                numbers(&one, "estimate")[0] > 0.0 || name == "learning",
                "{options}"
            );
        }
    }
}

#[test]
fn kept_is_the_share_of_training_sets_that_select_a_feature() {
    let data = straight(200);
    for model in ["--screen 2", "--forward 2", "-m lasso --lambda 0.4"] {
        let rows = table(&format!("cv -y y {model}"), "importance", &data);
        assert_eq!(numbers(&rows, "kept"), [1.0, 1.0, 0.0], "{model}");
        assert_close(&numbers(&rows, "estimate")[2..], &[0.0], 1e-12, model);
    }
    assert!(table("cv -y y", "importance", &data)[0]["kept"].is_null());
}

#[test]
fn related_features_are_pointed_out() {
    let line = "cv auto.csv -y mpg -x weight,displacement,year --table importance --independent";
    let warned = succeeds(line, "").err;
    assert!(
        warned.contains("share their importance") && !warned.contains("'year'"),
        "{warned}"
    );
    let rows = table("cv -y y -x c,a,I(a*b)", "importance", straight(100));
    assert_eq!(features(&rows), ["a, b", "c"]);
}

/// Least squares on p normal features and n rows has the expected error (1 + 1/n)(n − 2)/(n − p − 2).
#[test]
fn the_learning_curve_falls_as_theory_says_and_ends_at_the_estimate() {
    let (line, data) = ("cv -y y -k 5 --repeats 40", straight(200));
    let rows = table(line, "learning", &data);
    let (sizes, estimates) = (numbers(&rows, "n_train"), numbers(&rows, "estimate"));
    assert_eq!(sizes, [16.0, 32.0, 48.0, 64.0, 80.0, 104.0, 128.0, 160.0]);
    let expected = |n: f64| (1.0 + 1.0 / n) * (n - 2.0) / (n - 5.0);
    let found: Vec<f64> = estimates.iter().map(|value| value / estimates[7]).collect();
    let theory: Vec<f64> = sizes
        .iter()
        .map(|&n| expected(n) / expected(160.0))
        .collect();
    assert_close(&found, &theory, 0.04, line);
    let summary = table(line, "summary", &data);
    for column in ["estimate", "lower", "upper"] {
        assert_eq!(rows[7][column], summary[0][column]);
    }
}

/// The target is the time, so the mean of the latest m of 80 times misses those from 80 to 99 by 10 + m/2 on average,
/// and their variance is 399/12.
#[test]
fn the_learning_curve_takes_the_latest_times() {
    let data = file("x,day,y", 100, |row| format!("{},{row},{row}", row % 3));
    let rows = table(
        &format!("cv -y y -x x --time day --holdout 0.2 {MEAN}"),
        "learning",
        data,
    );
    let error = |size: &f64| (10.0 + size / 2.0).powi(2) + 399.0 / 12.0;
    let expected: Vec<f64> = numbers(&rows, "n_train").iter().map(error).collect();
    assert_close(&numbers(&rows, "estimate"), &expected, 1e-12, "times");
}

#[test]
fn the_learning_curve_keeps_whole_groups_and_every_class() {
    let data = file("x,site,y", 175, |row| {
        format!("{},s{},{}", row % 11, row % 25, row % 13)
    });
    let rows = table("cv -y y -x x --group site -k 5", "learning", data);
    assert!(
        numbers(&rows, "n_train")
            .iter()
            .all(|size| size % 7.0 == 0.0)
    );
    // One row in ten is rare, so the class shares of every subsample score 0.1 · 0.9.
    let data = file("x,y", 500, |row| {
        format!("{},{}", row * 7 % 501, row % 10 == 0)
    });
    let rows = table(
        "cv -y y -x 1 -k 5 --metric brier --independent",
        "learning",
        data,
    );
    assert_close(&numbers(&rows, "estimate"), &[0.09; 8], 1e-6, "strata");
}

#[test]
fn the_sentence_says_whether_more_data_would_help() {
    for (model, verdict) in [
        ("", "would do little"),
        ("-m knn --neighbors 100", "would probably help"),
    ] {
        let line = format!("cv -y y {model} --table learning --format table");
        let shown = succeeds(&line, straight(1000)).out;
        assert!(shown.contains(verdict), "{shown}");
    }
}

#[test]
fn what_cannot_be_answered_is_refused() {
    let data = straight(2001);
    fails(
        "cv -y y --bootstrap --table importance",
        &data,
        2,
        &["needs folds"],
    );
    fails(
        "cv -y y --interval corrected-t --table learning",
        &data,
        2,
        &["drop --interval"],
    );
    fails("loocv -y y --table learning", &data, 2, &["-k 10"]);
    fails("cv -y y -x 1 --table importance", &data, 2, &["no feature"]);
}

/// No probability reaches the threshold, so no shuffle can change a call.
#[test]
fn importance_follows_the_threshold() {
    let line = "cv weekly.csv -y Direction -x Lag1,Lag2 --independent --threshold 0.999 --metric balanced-accuracy";
    assert_close(
        &numbers(&table(line, "importance", ""), "estimate"),
        &[0.0; 2],
        1e-12,
        line,
    );
}

#[test]
fn each_lag_is_a_feature() {
    let rows = table(
        "cv series.csv -y y -x 'lag(y,1), lag(y,9)' --time date",
        "importance",
        "",
    );
    assert!(
        rows[0]["feature"] == "lag(y,1)" && rows[1]["feature"] == "lag(y,9)",
        "{rows:?}"
    );
}

/// Least squares with an intercept cannot fit its own rows worse than their mean does.
#[test]
fn the_training_r2_of_each_size_lies_between_0_and_1() {
    for seed in 1..6 {
        let line = format!("cv -y y -x c --metric r2 --seed {seed}");
        let train = numbers(&table(&line, "learning", straight(200)), "train");
        assert!(train.iter().all(|r2| (0.0..1.0).contains(r2)), "{train:?}");
    }
}
