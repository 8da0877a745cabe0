//! A long column of text is judged from a sample only where all its cells would give the same verdict.

use resamp::diagnostics::Diagnostics;
use resamp::input::{Frame, ReadOptions, Source};

use crate::support::{fails, file, succeeds};

const ROWS: usize = 24_000;
const DISTINCT: &str = "text that is mostly distinct";

fn with_column(name: &str, cell: impl Fn(usize) -> String) -> String {
    file(&format!("{name},x,y"), ROWS, |row| {
        let x = (row as f64).sin();
        format!("{},{x},{}", cell(row), x + (row as f64 * 0.7).cos())
    })
}

fn is_judged_from_a_sample(text: &str) -> bool {
    let source = Source::from_bytes(
        text.into(),
        &ReadOptions::default(),
        &mut Diagnostics::default(),
    );
    Frame::read(source.unwrap(), &[])
        .unwrap()
        .distinct_text(0)
        .is_some()
}

#[track_caller]
fn assert_left_out(text: &str, reason: &str) {
    let err = succeeds("cv - -y y", text).err;
    assert!(err.contains(&format!("({reason})")), "{err}");
}

#[test]
fn distinct_text_is_left_out_on_the_evidence_of_a_sample() {
    let sentence = |row: usize| format!("\"Remark {row}, which has\na second line\"");
    let sometimes = |other: &'static str| {
        move |row: usize| {
            if row % 6 == 1 {
                other.into()
            } else {
                sentence(row)
            }
        }
    };
    for text in [
        with_column("remark", sentence),
        with_column("remark", sometimes("")),
        with_column("remark", sometimes("none")),
    ] {
        assert!(is_judged_from_a_sample(&text));
        assert_left_out(&text, DISTINCT);
    }
}

#[test]
fn a_sample_does_not_judge_text_that_only_begins_distinct() {
    let half = ROWS / 2;
    let cells: [&dyn Fn(usize) -> String; 5] = [
        &|row| format!("word {}", row % half),
        &|row| format!("{} {}", ["word", "WORD"][row / half], row % half),
        &|row| format!("word {}", row.min(half - 1)),
        &|row| {
            if row < 300 {
                format!("word {row}")
            } else {
                row.to_string()
            }
        },
        &|row| {
            if row < 300 {
                format!("word {row}")
            } else {
                String::new()
            }
        },
    ];
    for cell in cells {
        assert!(!is_judged_from_a_sample(&with_column("remark", cell)));
    }
    let sparse = |row: usize| {
        if row % 20 < 9 {
            format!("word {row}")
        } else {
            String::new()
        }
    };
    assert_left_out(&with_column("remark", sparse), "mostly missing");
}

#[test]
fn one_repeated_identifier_is_found_among_many() {
    let unique = |row: usize| format!("C{row}");
    let repeated = |row: usize| unique(row % (ROWS - 1));
    assert_left_out(&with_column("customer_id", unique), "row labels");
    assert_left_out(&with_column("order_id", repeated), DISTINCT);
    fails(
        "cv - -y y",
        with_column("customer_id", repeated),
        1,
        &["values repeat"],
    );
}
