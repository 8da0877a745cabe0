//! Parquet files and workbooks give the results of their CSV twins.

use std::path::Path;

use rand::RngExt;
use resamp::diagnostics::Diagnostics;
use resamp::error::Result;
use resamp::input::{DecimalMark, Frame, ReadOptions, Source};

use crate::support::{FIXTURES, assert_close, fails, file, run, stream, succeeds, table};

const TWINS: [&str; 7] = [
    "twin-snappy.parquet",
    "twin-zstd.parquet",
    "twin-gzip.parquet",
    "twin-lz4.parquet",
    "twin.xlsx",
    "twin.xls",
    "twin.ods",
];
const NAN: f64 = f64::NAN;
/// The first of January 2000 is 30 years and 7 leap days after that of 1970.
const YEAR_2000: f64 = 30.0 * 365.0 + 7.0;

fn open(path: &Path, options: &ReadOptions) -> Result<Frame> {
    Frame::read(
        Source::open(Some(path), options, &mut Diagnostics::default())?,
        &[],
    )
}

fn fixture(name: &str, options: &ReadOptions) -> Frame {
    open(&Path::new(FIXTURES).join("formats").join(name), options).unwrap()
}

fn types() -> Frame {
    fixture("types.parquet", &ReadOptions::default())
}

fn sheet(name: &str, decimal: Option<DecimalMark>) -> Frame {
    fixture(
        "cells.xlsx",
        &ReadOptions {
            sheet: Some(name.into()),
            decimal,
            ..ReadOptions::default()
        },
    )
}

fn bytes_of(name: &str) -> Vec<u8> {
    std::fs::read(format!("{FIXTURES}/formats/{name}")).unwrap()
}

#[track_caller]
fn assert_numbers(frame: &mut Frame, name: &str, expected: &[f64]) {
    let values = frame.numbers(frame.names().find(name).unwrap()).unwrap();
    assert_close(&values, expected, 0.0, name);
}

#[track_caller]
fn assert_refused(frame: &mut Frame, name: &str, words: &str) {
    let error = frame
        .numbers(frame.names().find(name).unwrap())
        .err()
        .unwrap();
    assert!(error.to_string().contains(words), "{error}");
}

/// Runs `cv` on these bytes under this name, and expects a refusal.
#[track_caller]
fn assert_file_refused(name: &str, bytes: &[u8], words: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    fails(&format!("cv '{}' -y y", path.display()), "", 1, words);
}

#[track_caller]
fn assert_twins_agree(line: &str, name: &str) {
    let result = |file: &str| table(&line.replace("FILE", &format!("formats/{file}")), name, "");
    let expected = result("twin.csv");
    assert!(!expected.is_empty());
    for twin in TWINS {
        assert_eq!(result(twin), expected, "{twin}");
    }
}

#[test]
fn every_format_learns_as_its_twin_does() {
    assert_twins_agree("loocv FILE -y y -x day,site,open,dose", "summary");
}

#[test]
fn dates_order_and_filter_the_rows() {
    assert_twins_agree(
        "cv FILE -y y -x dose -k 2 --time day --where \"day > '2024-01-26'\"",
        "summary",
    );
}

#[test]
fn every_format_serves_as_a_test_file() {
    let folder = tempfile::tempdir().unwrap();
    let learning = folder.path().join("learning.csv");
    let row = |row: usize| {
        format!(
            "{},{},{row},{}",
            ["north", "south", "café"][row % 3],
            row % 4 < 2,
            row * row % 7
        )
    };
    std::fs::write(&learning, file("site,open,dose,y", 20, row)).unwrap();
    assert_twins_agree(
        &format!(
            "cv '{}' -y y -x site,open,dose -k 3 --test FILE",
            learning.display()
        ),
        "summary",
    );
}

#[test]
fn cells_are_passed_on_as_the_twin_has_them() {
    let cells = |name: &str| {
        let rows = fixture(name, &ReadOptions::default()).raw_rows().unwrap();
        let row = |row| rows.cells(row).collect::<Vec<_>>().join(",").to_lowercase();
        [row(1), row(2), row(8)]
    };
    for twin in TWINS {
        assert_eq!(cells(twin), cells("twin.csv"), "{twin}");
    }
}

#[test]
fn lines_are_the_rows_of_the_file_or_sheet() {
    for twin in TWINS {
        // Each sheet has a title, blank rows, names and units in its first five rows, and totals in its last.
        let first = if twin.ends_with("parquet") { 1 } else { 6 };
        let lines = fixture(twin, &ReadOptions::default()).lines();
        assert_eq!(lines, Vec::from_iter(first..first + 12), "{twin}");
    }
}

#[test]
fn parquet_numbers_of_every_width_are_read() {
    let mut frame = types();
    for name in
        "int8 int16 int32 int64 int128 uint8 uint16 uint32 uint64 float16 float32 float64 nan"
            .split(' ')
    {
        assert_numbers(&mut frame, name, &[1.0, 2.0, NAN, 100.0]);
    }
    assert_numbers(&mut frame, "decimal", &[-0.05, 12.3, NAN, 100.0]);
    assert_numbers(&mut frame, "text", &[1.5, 2.25, NAN, 1000.5]);
    assert_numbers(&mut frame, "null", &[NAN; 4]);
}

#[test]
fn parquet_times_are_days_since_1970() {
    let mut frame = types();
    assert_numbers(&mut frame, "date", &[-1.0, 1.0, NAN, YEAR_2000]);
    assert_numbers(&mut frame, "clock", &[0.25, 0.5, NAN, 0.75]);
    for name in ["ms", "ns", "zoned"] {
        assert_numbers(&mut frame, name, &[-0.25, 1.5, NAN, YEAR_2000]);
    }
}

#[test]
fn parquet_labels_are_exact() {
    let mut frame = types();
    let mut counts = |name| {
        frame
            .factor(frame.names().find(name).unwrap())
            .unwrap()
            .counts()
    };
    // These are 2^53 and its two successors, which floating point cannot tell apart.
    assert_eq!(counts("id"), [1, 2, 1]);
    assert_eq!(counts("level"), [1, 2]);
}

#[test]
fn infinity_is_refused_unless_it_means_missing() {
    assert_refused(
        &mut types(),
        "infinite",
        "line 2, column 'infinite': 'inf' is infinite",
    );
    let options = ReadOptions {
        missing_tokens: vec!["inf".into()],
        decimal: Some(DecimalMark::Comma),
        ..ReadOptions::default()
    };
    assert_numbers(
        &mut fixture("types.parquet", &options),
        "infinite",
        &[1.5, NAN, 2.0, 3.0],
    );
}

#[test]
fn a_nested_column_matters_only_if_it_is_used() {
    assert_refused(&mut types(), "list", "holds lists or records");
    assert_refused(&mut types(), "record", "holds lists or records");
    let rows = succeeds("split formats/types.parquet -k 2 --independent", "").out;
    assert!(rows.contains("\"[1, 2]\""), "{rows}");
}

#[test]
fn stored_numbers_keep_their_value_beside_german_text() {
    for decimal in [None, Some(DecimalMark::Comma)] {
        let mut frame = sheet("german", decimal);
        assert_numbers(&mut frame, "stored", &[1.234, 2.125, 3.375]);
        assert_numbers(&mut frame, "text", &[1234.5, 2.25, 1000.0]);
        assert_numbers(&mut frame, "mixed", &[1.125, 2.5, 3.0]);
    }
}

#[test]
fn stored_numbers_do_not_settle_the_decimal_mark_of_text() {
    assert_refused(&mut sheet("Doubtful", None), "text", "--decimal");
    assert_numbers(
        &mut sheet("Doubtful", Some(DecimalMark::Comma)),
        "text",
        &[1.234, 2.345],
    );
}

#[test]
fn workbook_times_are_days_since_1970() {
    // This workbook counts its days from 1904.
    let mut frame = sheet("Times", None);
    assert_numbers(&mut frame, "when", &[1.5, YEAR_2000, -0.25]);
    assert_numbers(&mut frame, "clock", &[0.25, 0.75, 0.5]);
}

#[test]
fn a_line_break_in_a_cell_does_not_shift_the_rows() {
    assert_refused(&mut sheet("Times", None), "y", "line 4, column 'y': 'oops'");
}

#[test]
fn one_of_several_sheets_must_be_named() {
    fails(
        "cv formats/cells.xlsx -y y",
        "",
        1,
        &["--sheet", "'German'", "'Times'"],
    );
    fails(
        "cv formats/cells.xlsx -y y --sheet Tims",
        "",
        1,
        &["no sheet 'Tims'", "'Times'"],
    );
}

#[test]
fn an_unread_compression_is_named() {
    fails(
        "cv formats/twin-brotli.parquet -y y",
        "",
        1,
        &["Brotli", "zstd"],
    );
}

#[test]
fn a_file_under_the_wrong_extension_is_to_be_renamed() {
    for (name, source, extension) in [
        ("data.csv", "twin-zstd.parquet", ".parquet"),
        ("data.csv", "twin.xlsx", ".xlsx"),
        ("data.csv", "twin.xls", ".xls"),
        ("data.parquet", "twin.xlsx", ".xlsx"),
        ("data.parquet", "twin.csv", ".csv"),
        ("data.xlsx", "twin-zstd.parquet", ".parquet"),
        ("data.xls", "twin.csv", ".csv"),
    ] {
        assert_file_refused(name, &bytes_of(source), &["rename", extension]);
    }
}

#[test]
fn a_truncated_file_is_refused() {
    for twin in TWINS {
        let bytes = bytes_of(twin);
        assert_file_refused(twin, &bytes[..bytes.len() / 2], &["cut short"]);
    }
}

/// Parquet has no checksums as a rule, so a flipped byte may also give other values.
#[test]
fn flipped_bytes_give_a_result_or_one_plain_error() {
    let folder = tempfile::tempdir().unwrap();
    let stream = &mut stream(1);
    for name in TWINS.into_iter().chain(["types.parquet"]) {
        let (path, whole) = (folder.path().join(name), bytes_of(name));
        let mut refusals = 0;
        for _ in 0..40 {
            let mut bytes = whole.clone();
            for _ in 0..3 {
                bytes[stream.random_range(0..whole.len())] ^= stream.random_range(1..=u8::MAX);
            }
            std::fs::write(&path, bytes).unwrap();
            let outcome = run(
                &format!("split '{}' -k 2 --independent -q", path.display()),
                "",
            );
            let is_plain =
                |line: &str| line.starts_with("error: ") || line.starts_with("warning: ");
            assert!(
                matches!(outcome.code, Some(0 | 1)) && outcome.err.lines().all(is_plain),
                "{name}: {}",
                outcome.err
            );
            refusals += usize::from(outcome.err.contains("is damaged"));
        }
        assert!(refusals > 0, "{name}");
    }
}

#[test]
fn columns_in_memory_make_a_frame() {
    let columns = vec![vec![0.1, NAN, 3.0].into(), vec![2.0, 10.0, 2.0].into()];
    let source = Source::from_columns(vec!["x".into(), "group".into()], columns);
    let mut frame = Frame::read(source, &[]).unwrap();
    assert_numbers(&mut frame, "x", &[0.1, NAN, 3.0]);
    assert_eq!(*frame.factor(1).unwrap().levels, ["2", "10"]);
    assert_eq!(frame.lines(), [1, 2, 3]);
}
