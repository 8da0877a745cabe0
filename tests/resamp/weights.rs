//! `--weights` gives the fits and scores of copies, and whatever cannot follow it refuses it.

use resamp::data::Task;
use resamp::model::MODELS;

use crate::support::{
    assert_close, csv, fails, file, mixed, normal, numbers, stream, succeeds, table,
};

/// Adds a column `w` of whole weights to a file, and also makes the file of that many copies.
fn weighted_and_copied(text: &str) -> (String, String) {
    let lines: Vec<&str> = text.lines().collect();
    let header = format!("{},w", lines[0]);
    let weight = |row: usize| 1 + row * row % 7;
    let line = |row: usize| format!("{},{}", lines[row + 1], weight(row));
    let copies = |row: usize| vec![line(row); weight(row)].join("\n");
    (
        file(&header, lines.len() - 1, line),
        file(&header, lines.len() - 1, copies),
    )
}

/// Each pair in `outputs` names a table and its column that must agree.
#[track_caller]
fn assert_like_copies(line: &str, text: &str, outputs: &[(&str, &str)]) {
    let (weighted, copied) = weighted_and_copied(text);
    let line = format!("{line} --fold-column fold");
    for (name, column) in outputs {
        assert_close(
            &numbers(
                &table(&format!("{line} --weights w"), name, &weighted),
                column,
            ),
            &numbers(&table(&line, name, &copied), column),
            1e-6,
            &format!("{line}: {name}.{column}"),
        );
    }
}

const FITS: [(&str, &str); 2] = [("folds", "value"), ("coefficients", "estimate")];

#[test]
fn whole_weights_give_every_model_the_fit_of_copies() {
    let text = csv(&mixed(120, 1));
    let targets = [
        ("'abs(y)'", Task::Regression, "mse,mae,r2"),
        ("two", Task::Classification, "error,logloss,brier,auc"),
        ("three", Task::Classification, "logloss,auc"),
    ];
    for model in MODELS
        .iter()
        .filter(|model| model.takes_weights && model.has_coefficients())
    {
        for (target, task, metrics) in targets {
            if model.only_task.is_some_and(|only| only != task) {
                continue;
            }
            for options in [
                "-x a,b,tied,level",
                "-x a,gaps,level --missing impute",
                "-x a,b,tied,day --screen 2",
                "-x a,b,tied,day --forward 2",
            ] {
                let line = format!("cv -y {target} -m {model} --metric {metrics} {options}");
                assert_like_copies(&line, &text, &FITS);
            }
        }
    }
}

#[test]
fn summaries_and_choices_are_those_of_copies() {
    let text = csv(&mixed(120, 2));
    let summary = ["estimate", "pooled", "train", "baseline"].map(|column| ("summary", column));
    assert_like_copies("cv -y y -x a,b --metric r2,mae", &text, &summary);
    assert_like_copies("cv -y two -x a,b --metric auc,brier", &text, &summary);
    assert_like_copies("cv -y three -x a,b", &text, &[("confusion", "count")]);
    let choice = [("selected", "lambda"), ("selected", "nested")];
    assert_like_copies("select -y y -x a,b,tied -m lasso --nested", &text, &choice);
}

#[test]
fn wide_and_sparse_designs_give_the_fit_of_copies() {
    let stream = &mut stream(3);
    let names: Vec<String> = (0..140).map(|column| format!("x{column}")).collect();
    let wide = file(&format!("y,fold,{}", names.join(",")), 24, |row| {
        let cells: Vec<String> = names.iter().map(|_| normal(stream).to_string()).collect();
        format!("{},{},{}", normal(stream), row % 3, cells.join(","))
    });
    for model in ["linear", "ridge --lambda 0.1", "lasso --lambda 0.1"] {
        assert_like_copies(&format!("cv -y y --exclude w -m {model}"), &wide, &FITS);
    }
    for model in ["ridge", "lasso"] {
        assert_like_copies(
            &format!("cv -y 'y > 0' --exclude w -m {model} --lambda 0.05"),
            &wide,
            &FITS,
        );
    }
    let sparse = file("y,x,level,fold", 960, |row| {
        format!(
            "{},{},l{},{}",
            normal(stream),
            normal(stream),
            row % 160,
            row % 3
        )
    });
    assert_like_copies("cv -y y -x x,level", &sparse, &FITS);
}

/// Makes 60 rows whose weights are not whole.
fn fractional() -> String {
    file("a,b,w,fold,y", 60, |row| {
        let [a, b, step, noise] =
            [row * 7 % 13, row * 5 % 11, row * 3 % 7, row * row % 17].map(|value| value as f64);
        format!(
            "{a},{b},{},{},{}",
            0.25 + step / 2.0,
            row % 3,
            a - b / 2.0 + noise
        )
    })
}

#[test]
fn fractional_weights_agree_with_statsmodels_and_scikit_learn() {
    let check = |options: &str, (name, column): (&str, &str), expected: [f64; 3]| {
        let line = format!("cv --weights w --fold-column fold {options}");
        assert_close(
            &numbers(&table(&line, name, fractional()), column),
            &expected,
            1e-7,
            &line,
        );
    };
    let [scores, coefficients] = FITS;
    // These come from statsmodels' WLS, and from its binomial GLM with var_weights.
    check(
        "-y y",
        coefficients,
        [8.752991041, 0.8701712288, -0.4868594675],
    );
    check(
        "-y 'y > 11'",
        coefficients,
        [-0.9792454865, 0.207465414, -0.02025708278],
    );
    // These come from scikit-learn's StandardScaler and Lasso, r2_score and roc_auc_score, each with sample_weight.
    check(
        "-y y -m lasso --lambda 0.5",
        coefficients,
        [8.776701424, 0.7753065384, -0.3786929781],
    );
    check(
        "-y y --metric r2",
        scores,
        [0.3349695008, 0.04957606483, 0.418850548],
    );
    check(
        "-y 'y > 11' --metric auc",
        scores,
        [0.7189082104, 0.6641366224, 0.7123287671],
    );
}

#[test]
fn leaving_one_out_equals_plain_refits() {
    let text = fractional();
    let lines: Vec<&str> = text.lines().collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("row.csv");
    // The second weights let one row outweigh all the others, which the shortcuts must notice.
    for weights in ["w", "'w + 1e9*(a == 0 and b == 0)'"] {
        for model in [
            "linear --degree 2",
            "ridge --lambda 0.1",
            "lasso --lambda 0.1",
        ] {
            let options = format!("-y y -x a,b -m {model} --weights {weights} --independent");
            let held_out = numbers(
                &table(&format!("loocv {options}"), "predictions", &text),
                "predicted",
            );
            for row in [0, 17, 59] {
                let mut rest = lines.clone();
                std::fs::write(&path, format!("{}\n{}\n", lines[0], rest.remove(row + 1))).unwrap();
                let line = format!("cv {options} --predict '{}'", path.display());
                let refitted = numbers(&table(&line, "new", rest.join("\n")), "predicted");
                assert_close(&held_out[row..=row], &refitted, 1e-7, &line);
            }
        }
    }
}

#[test]
fn leaving_one_out_has_the_mean_and_standard_error_of_a_ratio_estimator() {
    let line = "loocv -y y -x a,b --weights w --independent";
    let losses = numbers(&table(line, "folds", fractional()), "value");
    let weights: Vec<f64> = (0..60)
        .map(|row| 0.25 + f64::from(row * 3 % 7) / 2.0)
        .collect();
    let total: f64 = weights.iter().sum();
    let pairs = || weights.iter().zip(&losses);
    let mean = pairs().map(|(weight, loss)| weight * loss).sum::<f64>() / total;
    let squares: f64 = pairs()
        .map(|(weight, loss)| (weight * (loss - mean)).powi(2))
        .sum();
    let summary = table(line, "summary", fractional());
    let found = ["estimate", "pooled", "se"].map(|column| numbers(&summary, column)[0]);
    assert_close(
        &found,
        &[mean, mean, (squares * 60.0 / 59.0).sqrt() / total],
        1e-10,
        line,
    );
}

#[test]
fn the_scale_of_the_weights_changes_no_estimate_and_no_interval() {
    for (line, columns) in [
        (
            "cv -y y --test-share 0.3",
            &["estimate", "lower", "upper", "test_upper"][..],
        ),
        (
            "cv -y 'y > 11' -k 3 --test-share 0.3 --metric error,auc",
            &["lower", "upper", "test_upper"],
        ),
        (
            "bootstrap -y y -B 199 --interval bca,studentized",
            &["estimate", "se", "lower", "upper"],
        ),
    ] {
        let summary = |weights: &str| {
            table(
                &format!("{line} -x a,b --independent --weights {weights}"),
                "summary",
                fractional(),
            )
        };
        for scaled in ["w*1e12", "w/1e12"].map(summary) {
            for column in columns {
                assert_close(
                    &numbers(&scaled, column),
                    &numbers(&summary("w"), column),
                    1e-7,
                    line,
                );
            }
        }
    }
}

#[test]
fn the_bootstrap_shortcuts_equal_plain_weighted_refits() {
    // A missing cell that is imputed turns the shortcuts off, and in a row of negligible weight it changes no fit.
    let summary = |cell: &str| {
        let line = "bootstrap -y y -x a,b --weights w -B 199 --interval bca --missing impute --independent";
        table(
            line,
            "summary",
            format!("{}{cell},1,1e-12,0,1\n", fractional()),
        )
    };
    let (fast, plain) = (summary("1"), summary(""));
    for column in ["estimate", "se", "lower", "upper"] {
        assert_close(
            &numbers(&fast, column),
            &numbers(&plain, column),
            1e-7,
            column,
        );
    }
}

#[test]
fn rows_of_zero_or_missing_weight_are_dropped() {
    let line = "cv -y y --weights w --fold-column fold --missing impute";
    let outcome = succeeds(line, fractional() + "1,2,0,0,900\n1,2,,1,900\n");
    assert_eq!(outcome.out, succeeds(line, fractional()).out);
    assert!(
        outcome.err.contains("1 row whose weight"),
        "{}",
        outcome.err
    );
    fails(
        "cv -y y --weights w --fold-column fold --missing error",
        fractional() + "1,2,,1,9\n",
        1,
        &["line 62", "missing"],
    );
}

#[test]
fn bad_weights_are_refused() {
    let line = "cv -y y -x a --fold-column fold --weights";
    for (weights, words) in [
        ("'w - 1'", "negative"),
        ("0*w", "zero in every row"),
        ("w/a", "not a finite number"),
        ("w*1e200", "too large"),
    ] {
        fails(&format!("{line} {weights}"), fractional(), 1, &[words]);
    }
    fails(
        &format!("{line} w"),
        fractional() + "1,2,inf,1,9\n",
        1,
        &["line 62"],
    );
    fails(
        &format!("{line} level"),
        csv(&mixed(30, 4)),
        1,
        &["--weights", "text"],
    );
}

#[test]
fn a_test_file_needs_the_weights_and_a_file_to_predict_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("other.csv");
    let line = |option: &str| {
        format!(
            "cv -y y --weights w --fold-column fold --metric mae {option} '{}'",
            path.display()
        )
    };
    std::fs::write(&path, "a,b,y\n1,2,0\n3,4,0\n").unwrap();
    fails(&line("--test"), fractional(), 1, &["--weights"]);
    let predicted = numbers(&table(&line("--predict"), "new", fractional()), "predicted");
    std::fs::write(&path, "a,b,y,w\n1,2,0,3\n3,4,0,1\n5,6,0,0\n").unwrap();
    let score = numbers(&table(&line("--test"), "summary", fractional()), "test");
    assert_close(
        &score,
        &[(3.0 * predicted[0].abs() + predicted[1].abs()) / 4.0],
        1e-10,
        "the test score",
    );
}

#[test]
fn whatever_would_ignore_the_weights_refuses_them() {
    let models = MODELS
        .iter()
        .filter(|model| !model.takes_weights)
        .map(|model| format!("cv -y y -m {model}"));
    let others = [
        "cv -y y --command true",
        "cv -y y --bootstrap",
        "select -y y --criterion aic",
        "bootstrap --stat 'mean(y)'",
        "bootstrap -y y --scheme wild",
        "biasvar -y y",
        "complexity -y y",
        "split -y y",
    ];
    for line in models.chain(others.map(String::from)) {
        fails(
            &format!("{line} --weights w"),
            fractional(),
            2,
            &["--weights"],
        );
    }
}
