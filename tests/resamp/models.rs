//! The cases that trip other tools.

use crate::support::{assert_close, csv, fails, file, mixed, numbers, succeeds, table};

/// The other levels' means are 1 (three rows) and 5 (one row), so their training-weighted mean is 2.
#[test]
fn a_level_seen_once_predicts_the_mean_effect() {
    for once in ["a", "z"] {
        let rows = table(
            "loocv -y y -x factor(g)",
            "predictions",
            format!("g,y\n{once},9\nm,0\nm,1\nm,2\nn,5\n"),
        );
        assert_close(&numbers(&rows, "predicted")[..1], &[2.0], 1e-12, once);
    }
}

#[test]
fn a_class_that_training_lacks_keeps_its_column() {
    let mut records = mixed(60, 1);
    records[0].three = "lone";
    for model in [
        "logistic",
        "lda",
        "knn",
        "ridge --lambda 0.1",
        "lasso --lambda 0.01",
    ] {
        let line = format!("loocv -y three -x a,b --metric logloss -m {model}");
        let first = &table(&line, "predictions", csv(&records))[..1];
        assert_eq!(numbers(first, "p_lone"), [0.0], "{model}");
        assert_close(
            &[["p_low", "p_mid", "p_top"]
                .iter()
                .map(|class| numbers(first, class)[0])
                .sum()],
            &[1.0],
            1e-12,
            model,
        );
        assert!(numbers(&table(&line, "summary", csv(&records)), "estimate")[0].is_finite());
    }
}

#[test]
fn a_candidate_that_cannot_be_fitted_never_wins() {
    let line = "select -y y -x a -m knn --neighbors 3,19 -k 2 --independent";
    let curve = table(line, "curve", csv(&mixed(30, 1)));
    assert!(curve[1]["estimate"].is_null() && curve[0]["selected"] == true);
    assert!(
        succeeds(line, csv(&mixed(30, 1)))
            .err
            .contains("'knn neighbors=19' cannot be fitted")
    );
    fails(
        "cv reference/pure-noise.csv -y y -m lda",
        "",
        1,
        &["cannot be fitted", "--screen"],
    );
}

#[test]
fn loess_survives_ties_and_residuals_that_are_mostly_zero() {
    let tied: String = (0..60)
        .map(|row| format!("{},{}\n", row % 3, 10 * (row % 3)))
        .collect();
    assert_close(
        &numbers(
            &table(
                "cv -y y -m loess --span 0.2,0.5,0.9",
                "summary",
                format!("x,y\n{tied}"),
            ),
            "estimate",
        ),
        &[0.0; 3],
        1e-12,
        "tied",
    );
    let line: String = (0..60)
        .map(|x| format!("{x},{}\n", if x == 30 { 500 } else { 2 * x }))
        .collect();
    let predicted = numbers(
        &table(
            "loocv -y y -m loess --robust",
            "predictions",
            format!("x,y\n{line}"),
        ),
        "predicted",
    );
    assert_close(
        &predicted,
        &(0..60).map(|x| f64::from(2 * x)).collect::<Vec<_>>(),
        1e-6,
        "a line with one outlier",
    );
    fails("cv forty.csv -y y -m loess --span 0.02", "", 1, &["--span"]);
}

#[test]
fn tied_classes_count_as_partly_wrong() {
    let rows = table(
        "cv -y y -m knn --neighbors 3 --fold-column f",
        "summary",
        "x,y,f\n1,a,1\n1,b,1\n1,c,1\n1,a,2\n1,b,2\n1,c,2\n",
    );
    assert_close(&numbers(&rows, "estimate"), &[2.0 / 3.0], 1e-12, "1 − 1/t");
}

#[test]
fn screening_noise_on_all_rows_is_exposed() {
    let data = succeeds(
        "simulate -n 50 --draw x1..x5000=normal(0,1) --draw y=bernoulli(0.5)",
        "",
    )
    .out;
    let summary = table(
        "cv -y y --screen 100 --show-leak -k 5 --repeats 10",
        "summary",
        data,
    );
    assert!(
        (0.3..0.7).contains(&numbers(&summary, "estimate")[0])
            && numbers(&summary, "leaky")[0] < 0.05,
        "{summary:?}"
    );
}

/// From R: AIC and BIC of glm(Direction ~ Lag1 + Lag2, binomial).
#[test]
fn logistic_criteria_are_those_of_r() {
    let selected = table(
        "select weekly.csv -y Direction -x Lag1,Lag2 --criterion aic",
        "selected",
        "",
    );
    assert_close(
        &[numbers(&selected, "aic")[0], numbers(&selected, "bic")[0]],
        &[1494.22035204254, 1509.19939741134],
        1e-9,
        "criteria",
    );
}

/// From scikit-learn's roc_auc_score(multi_class="ovr") on the probabilities of its LinearDiscriminantAnalysis.
#[test]
fn auc_of_several_classes_is_the_mean_against_the_rest() {
    let summary = table(
        "cv iris.csv -y species -x sepal_width -m lda --metric auc",
        "summary",
        "",
    );
    assert_close(
        &numbers(&summary, "train"),
        &[0.7708666666666666],
        1e-12,
        "auc",
    );
}

#[test]
fn a_default_feature_that_gives_the_target_away_is_named() {
    assert!(
        succeeds("cv weekly.csv -y Direction", "")
            .err
            .contains("given away by 'Today'")
    );
}

/// Brute force: on a line, a row's nearest neighbour is one of the two beside it. A tree this large is searched in bulk.
#[test]
fn a_large_tree_finds_the_nearest_neighbour() {
    let place = |rank: usize| rank as f64 + 0.3 * (rank % 2) as f64;
    let ranks: Vec<usize> = (0..60_000).map(|row| row * 7919 % 60_000).collect();
    let data: String = ranks
        .iter()
        .map(|&rank| format!("{},{rank}\n", place(rank)))
        .collect();
    let nearest = |&rank: &usize| if rank == 0 || rank % 2 == 1 && rank < 59_999 { rank + 1 } else { rank - 1 } as f64;
    let line = "loocv -y y -x x -m knn --neighbors 1";
    assert_eq!(
        numbers(
            &table(line, "predictions", format!("x,y\n{data}")),
            "predicted"
        ),
        ranks.iter().map(nearest).collect::<Vec<_>>()
    );
    assert_eq!(
        numbers(&table(line, "summary", format!("x,y\n{data}")), "train"),
        [0.0]
    );
}

/// Closed form: with one categorical feature, a held-out row is predicted by the training mean of its level.
#[test]
fn hundreds_of_levels_give_the_levels_means() {
    let value = |row: usize| 1e6 + (row as f64).sin();
    let data: String = (0..1800)
        .map(|row| format!("g{},{},{}\n", row / 9, value(row), row % 3))
        .collect();
    let rows = table(
        "cv -y y -x g --fold-column f",
        "predictions",
        format!("g,y,f\n{data}"),
    );
    let expected = |row: usize| {
        (row / 9 * 9..row / 9 * 9 + 9)
            .filter(|other| other % 3 != row % 3)
            .map(value)
            .sum::<f64>()
            / 6.0
    };
    assert_close(
        &numbers(&rows, "predicted"),
        &numbers(&rows, "line")
            .iter()
            .map(|&line| expected(line as usize - 2))
            .collect::<Vec<_>>(),
        1e-14,
        "means",
    );
}

/// Closed form: the target is 1 + x + … + x⁵ exactly, on a design whose raw powers are badly conditioned.
#[test]
fn coefficients_keep_their_digits() {
    let data: String = (0..=20_u64)
        .map(|x| format!("{x},{}\n", (0..=5).map(|power| x.pow(power)).sum::<u64>()))
        .collect();
    assert_close(
        &numbers(
            &table(
                "loocv -y y --degree 5",
                "coefficients",
                format!("x,y\n{data}"),
            ),
            "estimate",
        ),
        &[1.0; 6],
        1e-8,
        "powers",
    );
}

/// The odd rows are predicted with certainty, so the fit is that of the others.
#[test]
fn huge_values_do_not_stall_logistic_regression() {
    let ordinary = file("a,b,y", 300, |row| {
        let [a, b, noise] = [1.0, 2.3, 3.7].map(|rate| (rate * row as f64).sin());
        format!("{a},{b},{}", u8::from(a - b + 2.0 * noise > 0.0))
    });
    let coefficients = |data: &str| numbers(&table("cv -y y", "coefficients", data), "estimate");
    for odd in ["1e9,0,1\n", "-1e15,0,0\n", "1e8,0,1\n0,1e12,0\n1e20,0,1\n"] {
        let data = ordinary.clone() + odd;
        assert_close(&coefficients(&data), &coefficients(&ordinary), 1e-7, odd);
        assert!(
            !succeeds("cv -y y", &data).err.contains("separated"),
            "{odd}"
        );
    }
}

/// Such a feature is constant without its one odd row, which must then be predicted as if it were exactly so.
#[test]
fn a_feature_that_is_constant_but_for_rounding_is_constant() {
    let data = |rounded: &'static str| {
        file("x,c,y", 40, move |row| {
            let c = if row == 0 {
                "0.31"
            } else {
                ["0.3", rounded][row % 2]
            };
            format!(
                "{},{c},{}",
                (row as f64).sin(),
                (row as f64).sin() + (3.7 * row as f64).cos()
            )
        })
    };
    for model in [
        "linear",
        "ridge --lambda 0.1",
        "lasso --lambda 0.001",
        "knn",
        "loess -x c",
        "linear -x x*c",
    ] {
        let [exact, noisy] = ["0.3", "0.30000000000000004"].map(|rounded| {
            numbers(
                &table(
                    &format!("loocv -y y -m {model}"),
                    "predictions",
                    data(rounded),
                ),
                "predicted",
            )
        });
        assert_close(&noisy[..1], &exact[..1], 1e-8, model);
    }
}

/// Every score is thousands of units from 0, and in the order of the classes.
#[test]
fn auc_ranks_by_the_score_where_probabilities_round_to_one() {
    let learning = file("x,y", 100, |row| {
        format!("{},{}", (row % 2) as f64 + (row as f64).sin(), row % 2)
    });
    let folder = tempfile::tempdir().unwrap();
    let test = folder.path().join("test.csv");
    std::fs::write(
        &test,
        file("x,y", 20, |row| format!("{},{}", 5000 + row, row / 10)),
    )
    .unwrap();
    let line = format!(
        "cv -y y -m logistic,lda,ridge --lambda 0.1 --metric auc --test {}",
        test.display()
    );
    assert_eq!(
        numbers(&table(&line, "summary", learning), "test"),
        [1.0; 3]
    );
}
