//! Files as people save them. The reference cases hold further kinds.

use std::io::Write;

use rand::RngExt;
use rand::seq::IndexedRandom;
use resamp::diagnostics::Diagnostics;
use resamp::input::{Column, Frame, ReadOptions, Reading, Source};

use crate::support::{assert_close, fails, normal, numbers, stream, succeeds, table};

fn read(bytes: impl Into<Vec<u8>>) -> Frame {
    Frame::read(
        Source::from_bytes(
            bytes.into(),
            &ReadOptions::default(),
            &mut Diagnostics::default(),
        )
        .unwrap(),
        &[],
    )
    .unwrap()
}

/// The cells as the one column of a file, beside a row number.
fn column_of(cells: &[&str]) -> String {
    cells
        .iter()
        .enumerate()
        .fold("n\tx\n".into(), |text, (row, cell)| {
            format!("{text}{row}\t{cell}\n")
        })
}

#[test]
fn numbers_in_any_spelling() {
    let cases: [(&[&str], &[f64]); 10] = [
        (&["－１８．５", "١٢٫٥", "७\0"], &[-18.5, 12.5, 7.0]),
        (&["1 234,5", "−2,25", "3"], &[1234.5, -2.25, 3.0]),
        (&["1'234.5", "2"], &[1234.5, 2.0]),
        (&["12,34,567.5", "1"], &[1_234_567.5, 1.0]),
        (&["$1,200", "($35.50)", "-$2"], &[1200.0, -35.5, -2.0]),
        (&["1.234,50 €", "7,00 €"], &[1234.5, 7.0]),
        (&["5%", "12.5 %"], &[5.0, 12.5]),
        (&["1E+03", "+.5", "2.e-1"], &[1000.0, 0.5, 0.2]),
        (&["TRUE", "false", "Yes", "no"], &[1.0, 0.0, 1.0, 0.0]),
        (
            &["1", "n/a", "#DIV/0!", "NULL", "?"],
            &[1.0, f64::NAN, f64::NAN, f64::NAN, f64::NAN],
        ),
    ];
    for (cells, expected) in cases {
        assert_close(
            &read(column_of(cells)).numbers(1).unwrap(),
            expected,
            0.0,
            cells[0],
        );
    }
}

#[test]
fn what_reads_two_ways_is_refused_with_the_option_that_settles_it() {
    fails(
        "bootstrap --stat mean(x)",
        column_of(&["1,234", "5,678"]),
        1,
        &["line 2", "'1,234'", "--decimal"],
    );
    assert_eq!(
        numbers(
            &table(
                "bootstrap --stat sum(x) --decimal .",
                "summary",
                column_of(&["1,234", "5,678"])
            ),
            "estimate"
        ),
        [6912.0]
    );
    fails(
        "bootstrap --stat mean(x)",
        column_of(&["$5", "€6", "$7"]),
        1,
        &["line 3", "unit"],
    );
    fails("bootstrap", "1,2\n3,4\n5,6\n", 1, &["--no-header"]);
    fails(
        "split --time x -k 2",
        column_of(&["01/02/2024", "02/01/2024", "03/01/2024"]),
        1,
        &["--date-format"],
    );
}

#[test]
fn dates_in_any_spelling() {
    // 19,753 days after 1970 is 31 January 2024.
    let cases: [(&[&str], [f64; 2]); 7] = [
        (&["2024-01-31", "2024-02-01"], [0.0, 1.0]),
        (
            &["2024-01-31T06:00:00Z", "2024-01-31 14:00:00+02:00"],
            [0.25, 0.5],
        ),
        (&["31/01/2024", "01/02/2024"], [0.0, 1.0]),
        (&["1/31/2024 6:00 PM", "2/1/2024 12:00 AM"], [0.75, 1.0]),
        (&["Jan 31, 2024", "February 1st, 2024"], [0.0, 1.0]),
        (&["31. Januar 2024", "1. März 2024"], [0.0, 30.0]),
        (&["2024年1月31日", "2024年2月1日"], [0.0, 1.0]),
    ];
    for (cells, days) in cases {
        assert_close(
            &read(column_of(cells)).times(1).unwrap(),
            &days.map(|days| 19_753.0 + days),
            1e-14,
            cells[0],
        );
    }
}

#[test]
fn labels_that_differ_only_in_case_or_form_are_one_class() {
    let data = "x,y\n1,Café\n2,CAFE\u{301}\n3,thé\n4,THÉ \n5,café\n6,thé\n";
    assert_eq!(
        table("loocv -y y -m knn --neighbors 1", "confusion", data).len(),
        4
    );
    assert!(
        succeeds("loocv -y y -m knn --neighbors 1", data)
            .err
            .contains("differ only in case")
    );
}

#[test]
fn names_match_in_any_script_and_a_miss_suggests_the_nearest() {
    let data = " ΜΈΓΕΘΟΣ ,Größe (m²),价格\n1,2,3\n2,5,4\n4,4,9\n5,1,9\n";
    assert_eq!(
        table(
            "loocv -y 价格 -x 'μέγεθος,GRÖSSE (m²)'",
            "coefficients",
            data
        )[2]["term"],
        "Größe (m²)"
    );
    fails(
        "cv auto.csv -y mgp",
        "",
        1,
        &["'mgp'", "did you mean 'mpg'"],
    );
}

#[test]
fn keys_are_text() {
    assert_eq!(
        table(
            "bootstrap --stat sum(x) --by g",
            "summary",
            "g,x\n007,1\n7,2\n007,3\n7,4\n"
        )
        .len(),
        2
    );
}

#[test]
fn lines_are_the_files_own() {
    let data = "Survey 2024\n\nx,y,note\n1,2,\"two\nlines\"\n\n2,3,ok\r\n3,5,ok\n";
    assert_eq!(
        numbers(&table("loocv -y y -x x", "predictions", data), "line"),
        [4.0, 7.0, 8.0]
    );
    fails(
        "loocv -y y -x x",
        format!("{data}4,oops,ok\n"),
        1,
        &["line 9", "'y'", "'oops'"],
    );
}

#[test]
fn quoted_line_breaks_across_parallel_chunks() {
    let cell = "9,9\n".repeat(150);
    let text = (0..3000).fold("a,note,b\n".to_owned(), |text, row| {
        text + &format!("{row},\"{cell}\",1\n")
    });
    let mut frame = read(text);
    assert!(
        frame
            .numbers(0)
            .unwrap()
            .iter()
            .copied()
            .eq((0..3000).map(f64::from))
    );
    assert_eq!(frame.line(2999), 2 + 151 * 2999);
}

#[test]
fn gzip_is_read_and_other_containers_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data.csv.gz");
    let mut encoder = flate2::write::GzEncoder::new(
        std::fs::File::create(&path).unwrap(),
        flate2::Compression::fast(),
    );
    encoder
        .write_all(b"x\n1\n2\n6\n")
        .and_then(|()| encoder.try_finish())
        .unwrap();
    assert_eq!(
        numbers(
            &table(&format!("bootstrap '{}'", path.display()), "summary", ""),
            "estimate"
        ),
        [3.0]
    );
    fails("cv -y y", b"PK\x03\x04\x14\0\0\0", 1, &["workbook", "CSV"]);
    fails("cv -y y", b"PAR1\x15\0\0PAR1", 1, &["Parquet", "export"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    fails(
        "cv auto.csv -y mpg --degree 1..1000000000",
        "",
        2,
        &["limit"],
    );
    fails(
        "cv auto.csv -y mpg -m ridge --degree 1..100 --first 1..5",
        "",
        2,
        &["limit", "candidates"],
    );
    fails("bootstrap auto.csv -B 1e9", "", 2, &["limit"]);
    fails(
        "cv -y y --degree 5 --interactions",
        succeeds(
            "simulate -n 5 --draw x1..x500=normal(0,1) --draw y=normal(0,1)",
            "",
        )
        .out,
        2,
        &["limit", "--degree"],
    );
    fails(
        &format!("cv auto.csv -y '{}mpg{}'", "(".repeat(300), ")".repeat(300)),
        "",
        2,
        &["limit"],
    );
    fails(
        "cv -y y",
        format!("x,y\n{},1\n", "a".repeat(2 << 20)),
        1,
        &["line 2", "limit"],
    );
    fails(
        "cv -y y",
        (0..100_001)
            .map(|column| format!("c{column},"))
            .collect::<String>()
            + "y\n",
        1,
        &["limit"],
    );
    fails(
        "simulate -n 2e9 --draw x1..x9000=normal(0,1)",
        "",
        1,
        &["memory"],
    );
}

#[test]
fn random_tables_in_random_dialects_read_back() {
    const WORDS: [&str; 8] = [
        "red",
        "Zoë",
        "Москва",
        "東京",
        "a, b",
        "say \"hi\"",
        "x;y|z",
        "two\nlines",
    ];
    for seed in 0..500 {
        let stream = &mut stream(seed);
        let (delimiter, end) = (
            *[",", ";", "\t", "|"].choose(stream).unwrap(),
            *["\n", "\r\n", "\r"].choose(stream).unwrap(),
        );
        let [
            has_comma,
            quotes_all,
            has_title,
            is_padded,
            is_utf16,
            has_mark,
        ] = [0; 6].map(|_| stream.random_bool(0.3));
        let (height, width) = (stream.random_range(3..30), stream.random_range(2..6));
        let words: Vec<&str> = (0..height)
            .map(|_| *WORDS.choose(stream).unwrap())
            .collect();
        let columns: Vec<Vec<f64>> = (1..width)
            .map(|_| {
                (0..height)
                    .map(|row| {
                        if row > 1 && stream.random_bool(0.1) {
                            f64::NAN
                        } else {
                            (normal(stream) * 1e4).round() / 100.0
                        }
                    })
                    .collect()
            })
            .collect();
        let cell = |text: String| match quotes_all
            || text.contains([',', ';', '|', '"', '\n'])
                && (text.contains(delimiter) || text.contains(['"', '\n']))
        {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            false if is_padded => format!(" {text} "),
            false => text,
        };
        let number = |value: f64| {
            if value.is_nan() {
                "NA".into()
            } else {
                format!("{value:.2}").replace('.', if has_comma { "," } else { "." })
            }
        };
        let mut lines = Vec::from_iter(has_title.then(|| format!("Export of 2024{end}")));
        lines.push(
            (0..width)
                .map(|column| cell(format!("name {column}")))
                .collect::<Vec<_>>()
                .join(delimiter),
        );
        lines.extend((0..height).map(|row| {
            [words[row].to_owned()]
                .into_iter()
                .chain(columns.iter().map(|column| number(column[row])))
                .map(cell)
                .collect::<Vec<_>>()
                .join(delimiter)
        }));
        let text = format!(
            "{}{}{}",
            if has_mark || is_utf16 { "\u{feff}" } else { "" },
            lines.join(end),
            if seed % 2 == 0 { end } else { "" }
        );
        let mut frame = read(if is_utf16 {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else {
            text.clone().into_bytes()
        });
        let Ok(Column::Levels(factor)) = frame.column(0, Reading::Typed) else {
            panic!("no words in {text}")
        };
        assert!(
            factor
                .codes
                .iter()
                .map(|&code| factor.levels[code as usize].as_str())
                .eq(words),
            "{text}"
        );
        columns.iter().zip(1..).for_each(|(expected, column)| {
            assert_close(&frame.numbers(column).unwrap(), expected, 0.0, &text)
        });
    }
}

#[test]
fn predictions_keep_a_row_whose_only_cell_is_missing() {
    let line = "cv forty.csv -y y --predict -";
    assert_eq!(
        table(line, "new", "x\n0.1\n\"\"\n0.3\n")
            .iter()
            .map(|row| row["predicted"].is_null())
            .collect::<Vec<_>>(),
        [false, true, false]
    );
    assert!(
        succeeds(line, "x\n0.1\n\n0.3\n")
            .err
            .contains("1 blank line")
    );
}
