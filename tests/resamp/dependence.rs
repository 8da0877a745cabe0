//! Rows that belong together are never shuffled apart by default, and ordinary data raise no alarm.

use std::collections::HashMap;

use crate::support::{fails, file, normal, numbers, stream, succeeds, table};

fn panel(units: usize, header: &str) -> String {
    file(header, units * 5, |row| {
        format!("u{},{},{}", row / 5, row % 5, (row as f64).sin())
    })
}

#[test]
fn only_a_decision_about_the_rows_settles_their_dependence() {
    let data = panel(10, "subject,dose,y");
    for options in [
        "--exclude subject",
        "--strata subject",
        "--where \"subject != 'u1'\"",
        "-x dose",
        "",
    ] {
        fails(
            &format!("cv -y y {options}"),
            &data,
            1,
            &["--group 'subject'"],
        );
    }
    for options in [
        "--group subject",
        "--independent",
        "-x subject,dose",
        "-x factor(subject)",
        "--fold-column dose",
    ] {
        succeeds(&format!("cv -y y {options}"), &data);
    }
    succeeds("bootstrap --stat mean(y) --by subject -B 99", &data);
}

#[test]
fn a_panel_is_known_by_its_shape() {
    for options in ["", "-x year", "-x factor(year)"] {
        fails(
            &format!("cv -y y {options}"),
            panel(300, "country,year,y"),
            1,
            &["--group 'country'"],
        );
    }
    succeeds("cv -y y -x country,year", panel(30, "country,year,y"));
    succeeds("cv -y y", panel(7, "country,year,y"));
}

#[test]
fn numbered_times_are_a_series_unless_they_are_the_response() {
    let rising = file("week,y", 20, |row| format!("{row},{}", (row as f64).sin()));
    let falling = file("Year,y", 20, |row| {
        format!("{},{}", 2020 - row, (row as f64).sin())
    });
    fails("cv -y y", &rising, 1, &["--time 'week'"]);
    fails("bootstrap --stat mean(y)", &falling, 1, &["--time 'Year'"]);
    succeeds("bootstrap --stat median(week)", &rising);
}

#[test]
fn copies_stay_in_one_fold_and_chance_repeats_do_not() {
    let copies = file("a,b,y", 90, |row| {
        let original = row.min(60 + row % 5) as f64;
        format!(
            "{},{},{}",
            original.sin(),
            (3.0 * original).cos(),
            u8::from(row >= 60)
        )
    });
    let mut folds = HashMap::new();
    for row in table("split -y y", "rows", &copies) {
        assert_eq!(
            folds
                .entry(row["a"].to_string())
                .or_insert_with(|| row["fold"].clone()),
            &row["fold"]
        );
    }
    assert!(
        succeeds("cv -y y", &copies)
            .err
            .contains("25 of the 90 rows are exact copies")
    );
    let stream = &mut stream(1);
    let by_city = file("north,east,size,y", 900, |row| {
        let city = (row % 30) as f64;
        format!(
            "{},{},{},{}",
            city.sin(),
            city.cos(),
            city.sqrt(),
            u8::from(normal(stream) > 1.8)
        )
    });
    assert!(!succeeds("cv -y y", by_city).err.contains("copies"));
    assert!(
        !succeeds("cv iris.csv -y species", "")
            .err
            .contains("copies")
    );
}

#[test]
fn a_target_that_features_reproduce_is_reported() {
    let data = file("a,b,c,sum,steep", 100, |row| {
        let [a, b, c] = [1.0, 2.3, 3.7].map(|rate| (rate * row as f64).sin());
        format!("{a},{b},{c},{},{}", a - 2.0 * b, (40.0 * c).exp())
    });
    let said = |line: &str| succeeds(line, &data).err;
    assert!(said("cv -y sum -x a,b,c -m knn").contains("given away by 'a', 'b'; "));
    assert!(said("cv -y steep").contains("given away by 'c'; "));
    assert!(!said("cv -y sum -x a,c").contains("given away"));
}

#[test]
fn the_textbook_data_raise_no_alarm() {
    for line in [
        "cv auto.csv -y mpg",
        "cv hitters.csv -y Salary",
        "cv iris.csv -y petal_width",
    ] {
        assert!(numbers(&table(line, "summary", ""), "upper")[0].is_finite());
        assert!(!succeeds(line, "").err.contains("warning"), "{line}");
    }
}

#[test]
fn a_panel_is_found_despite_a_repeated_row() {
    let data = panel(20, "country,wave,y") + "u3,2,0.5\n";
    fails("cv -y y -x wave", &data, 1, &["--group 'country'"]);
    let monthly = file("year,month,y", 120, |row| {
        format!(
            "{},{},{}",
            2000 + row / 12,
            row % 12 + 1,
            (row as f64).sin()
        )
    });
    fails("cv -y y -x month", &monthly, 1, &["--time"]);
}

#[test]
fn a_test_file_must_not_repeat_the_learning_rows_or_precede_them_unnoticed() {
    let rows = |first: usize| {
        file("when,x,y", 60, |row| {
            format!(
                "{},{},{}",
                first + row,
                row % 7,
                ((first + row) as f64).sin()
            )
        })
    };
    let folder = tempfile::tempdir().unwrap();
    let learning = folder.path().join("learning.csv");
    std::fs::write(&learning, rows(100)).unwrap();
    let line = format!("cv '{}' -y y -x when --test -", learning.display());
    fails(&line, rows(130), 1, &["30 of", "--independent"]);
    succeeds(&format!("{line} --independent"), rows(130));
    for (first, is_earlier) in [(0, true), (160, false)] {
        let warnings = succeeds(&format!("{line} --time when"), rows(first)).err;
        assert_eq!(
            warnings.contains("seen their future"),
            is_earlier,
            "{warnings}"
        );
    }
}
