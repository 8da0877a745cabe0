//! Prediction intervals, and the tables `roc` and `calibration`.

use rand::RngExt;
use serde_json::Value;

use crate::support::{
    assert_close, csv, fails, file, mixed, normal, numbers, stream, succeeds, table,
};

/// Runs a command on `learning`, and returns its predictions of `new` and its messages.
fn predict(line: &str, learning: &str, new: &str) -> (Vec<Value>, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new.csv");
    std::fs::write(&path, new).unwrap();
    let outcome = succeeds(
        &format!("{line} --format json --predict {path:?}"),
        learning,
    );
    let mut report: Value = serde_json::from_str(&outcome.out).unwrap();
    (
        serde_json::from_value(report["new"].take()).unwrap(),
        outcome.err,
    )
}

/// The noise grows tenfold with x, which lies between 0 and 1.
fn fanning(rows: usize, seed: u64) -> String {
    let stream = &mut stream(seed);
    file("x,y,site,day", rows, |row| {
        let x: f64 = stream.random();
        let y = 30.0 * x + (0.3 + 2.7 * x) * normal(stream);
        format!("{x},{y},s{},{row}", row % 100)
    })
}

/// The expected ends follow equation 11 of Barber and others (2021). So few rows leave the errors unscaled.
#[test]
fn the_ends_are_those_of_cv_plus() {
    let y = |row: usize| (row * row % 17) as f64;
    let learning = file("x,y,fold", 40, |row| {
        format!("{row},{},{}", y(row), row % 4)
    });
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    for row in 0..40 {
        let training = (0..40).filter(|other| other % 4 != row % 4);
        let mean = training.map(y).sum::<f64>() / 30.0;
        lower.push(mean - (y(row) - mean).abs());
        upper.push(mean + (y(row) - mean).abs());
    }
    lower.sort_by(f64::total_cmp);
    upper.sort_by(f64::total_cmp);
    for (level, rank) in [(0.6, 25), (0.8, 33), (0.9, 37), (0.975, 40)] {
        let line = format!("cv -y y -x x -m knn --neighbors 30 --fold-column fold --level {level}");
        let (new, _) = predict(&line, &learning, "x\n3\n");
        assert_close(&numbers(&new, "lower"), &[lower[40 - rank]], 1e-9, &line);
        assert_close(&numbers(&new, "upper"), &[upper[rank - 1]], 1e-9, &line);
    }
}

#[test]
fn every_split_covers_each_third_of_a_fan() {
    let (learning, new) = (fanning(2000, 1), fanning(3000, 2));
    for command in [
        "cv",
        "cv -m knn",
        "cv -m boost",
        "cv --repeats 3",
        "cv --holdout 0.5",
        "cv --bootstrap -B 20",
        "cv --group site",
        "cv --fold-column site",
        "cv --time day",
        "cv --weights 1+x",
        "loocv",
        "select -m linear,knn",
    ] {
        let line = format!("{command} -y y -x x --level 0.9 --independent");
        let (rows, _) = predict(&line, &learning, &new);
        let mut covered = [const { Vec::new() }; 3];
        for row in rows {
            let [x, y] = ["x", "y"].map(|name| row[name].as_str().unwrap().parse::<f64>().unwrap());
            let [lower, upper] = ["lower", "upper"].map(|name| row[name].as_f64().unwrap());
            covered[(3.0 * x) as usize].push(f64::from(lower <= y && y <= upper));
        }
        for third in covered {
            let share = third.iter().sum::<f64>() / third.len() as f64;
            assert!((0.84..0.96).contains(&share), "{line}: {share}");
        }
    }
}

#[test]
fn too_few_rows_or_groups_leave_the_ends_null() {
    for (rows, options, note) in [
        (18, "", Some("19 held-out rows")),
        (19, "", None),
        (
            200,
            "--group site --level 0.995",
            Some("199 held-out groups"),
        ),
    ] {
        let line = format!("cv -y y -x x --independent {options}");
        let (new, messages) = predict(&line, &fanning(rows, 3), "x\n0.5\n");
        assert!(new[0]["predicted"].is_number());
        assert_eq!(new[0]["upper"].is_null(), note.is_some(), "{line}");
        assert!(messages.contains(note.unwrap_or_default()), "{messages}");
    }
}

/// The program always predicts 0, so the half-width is the 19th of the 20 targets.
#[cfg(unix)]
#[test]
fn a_program_has_intervals_from_the_predictions_it_already_made() {
    let learning = file("x,y", 20, |row| format!("{},{}", row % 3, row + 1));
    let line = r#"cv -y y --independent --level 0.9 --command 'sed "1d;s/.*/0/" "$RESAMP_TEST"'"#;
    let (new, _) = predict(line, &learning, "x\n1\n");
    assert_eq!(
        [numbers(&new, "lower"), numbers(&new, "upper")],
        [[-19.0], [19.0]]
    );
    let (new, messages) = predict(&format!("{line} --bootstrap -B 5"), &learning, "x\n1\n");
    assert!(new[0]["upper"].is_null() && messages.contains("use folds"));
}

#[test]
fn a_note_names_the_scale_of_an_expression() {
    let messages = |target| {
        succeeds(
            &format!("cv auto.csv -y {target} -x weight --predict auto.csv"),
            "",
        )
        .err
    };
    assert!(messages("'log(mpg)'").contains("on the scale of"));
    assert!(!messages("mpg").contains("on the scale of"));
}

#[test]
fn threads_do_not_change_the_intervals() {
    let ends = |threads| {
        let line = format!("cv -y y -x x -m boost --independent -j {threads}");
        predict(&line, &fanning(300, 4), &fanning(50, 5)).0
    };
    assert_eq!(ends(1), ends(3));
}

/// The expected rates are weighted counts of the table of predictions.
#[test]
fn the_roc_curve_counts_the_rows_above_each_threshold() {
    let records = mixed(90, 6);
    let text = csv(&records);
    let line = "cv -y two -x a,b -m tree --repeats 2 --weights b --independent";
    let held_out = table(line, "predictions", &text);
    let roc = table(line, "roc", &text);
    for point in &roc {
        let threshold = point["threshold"].as_f64().unwrap_or(-1.0);
        let mut counts = [[0.0; 2]; 2];
        for row in &held_out {
            let is_called = row["p_up"].as_f64().unwrap() > threshold;
            counts[usize::from(row["actual"] == "up")][usize::from(is_called)] +=
                records[row["line"].as_u64().unwrap() as usize - 2].x[1];
        }
        let [[rejections, false_alarms], [misses, hits]] = counts;
        let expected = [
            hits / (hits + misses),
            rejections / (rejections + false_alarms),
            hits / (hits + false_alarms),
        ];
        let rates = ["sensitivity", "specificity", "precision"]
            .map(|name| point[name].as_f64().unwrap_or(f64::NAN));
        assert_close(&rates, &expected, 1e-9, line);
    }
    let sensitivity = numbers(&roc, "sensitivity");
    assert_eq!((sensitivity[0], sensitivity[roc.len() - 1]), (1.0, 0.0));
}

/// The expected ends are the closed form of Wilson (1927).
#[test]
fn calibration_has_wilsons_interval_in_each_tenth() {
    let (line, text) = ("cv -y two -x a,b --independent", csv(&mixed(200, 7)));
    let mut held_out: Vec<(f64, f64)> = table(line, "predictions", &text)
        .iter()
        .map(|row| {
            (
                row["p_up"].as_f64().unwrap(),
                f64::from(row["actual"] == "up"),
            )
        })
        .collect();
    held_out.sort_by(|a, b| a.0.total_cmp(&b.0));
    let bins = table(line, "calibration", &text);
    assert_eq!(numbers(&bins, "n"), [20.0; 10]);
    let z_squared = 3.841458820694124;
    for (bin, rows) in bins.iter().zip(held_out.chunks(20)) {
        let predicted = rows.iter().map(|row| row.0).sum::<f64>() / 20.0;
        let events: f64 = rows.iter().map(|row| row.1).sum();
        let root = (z_squared * (events * (20.0 - events) / 20.0 + z_squared / 4.0)).sqrt();
        let [lower, upper] =
            [-root, root].map(|root| (events + z_squared / 2.0 + root) / (20.0 + z_squared));
        let values =
            ["predicted", "observed", "lower", "upper"].map(|name| bin[name].as_f64().unwrap());
        assert_close(
            &values,
            &[predicted, events / 20.0, lower, upper],
            1e-8,
            line,
        );
    }
}

#[test]
fn repeats_and_the_rows_of_a_group_do_not_narrow_calibration() {
    let records = mixed(400, 8);
    let width = |copies: usize, options: &str| {
        let text = file("a,b,two,id", 400 * copies, |row| {
            let record = &records[row % 400];
            format!(
                "{},{},{},g{}",
                record.x[0],
                record.x[1],
                record.two,
                row % 400
            )
        });
        let bins = table(&format!("cv -y two -x a,b {options}"), "calibration", text);
        let total = |name| numbers(&bins, name).iter().sum::<f64>();
        (total("upper") - total("lower")) / bins.len() as f64
    };
    let plain = width(1, "");
    assert_close(
        &[width(1, "--repeats 10"), width(8, "--group id")],
        &[plain; 2],
        0.03,
        "widths",
    );
}

#[test]
fn a_selection_describes_its_winner() {
    let (line, text) = (
        "select -y two -x a,b -m logistic,knn --independent",
        csv(&mixed(100, 9)),
    );
    let winner = table(line, "selected", &text).remove(0);
    for name in ["roc", "calibration"] {
        let rows = table(line, name, &text);
        assert!(
            rows.len() > 1
                && rows
                    .iter()
                    .all(|row| row["candidate"] == winner["candidate"])
        );
    }
}

#[test]
fn other_targets_have_no_roc_curve_or_calibration() {
    for name in ["roc", "calibration"] {
        for (line, words) in [
            ("cv iris.csv -y species", "has 3"),
            ("cv forty.csv -y y", "taken as numbers"),
            (
                "cv weekly.csv -y Direction -x Lag1 --independent --bootstrap",
                "use folds",
            ),
        ] {
            fails(&format!("{line} --table {name}"), "", 2, &[name, words]);
        }
    }
}
