//! Runs the binary, and makes small seeded data sets.

use std::fmt::Write;
use std::path::Path;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use resamp::random::Stream;
use serde_json::Value;

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");
pub const BINARY: &str = env!("CARGO_BIN_EXE_resamp");

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

/// Runs a command line among the fixtures, with `input` as standard input.
pub fn run(line: &str, input: impl AsRef<[u8]>) -> Outcome {
    let mut command = assert_cmd::Command::new(BINARY);
    command
        .current_dir(FIXTURES)
        .args(shlex::split(line).unwrap())
        .write_stdin(input.as_ref());
    finish(command)
}

/// Runs a shell script in a folder, with `resamp` on the path and that folder as the home.
pub fn shell(script: &str, folder: &Path) -> Outcome {
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut command = assert_cmd::Command::new("sh");
    command
        .args(["-ec", script])
        .env("PATH", path)
        .env("HOME", folder)
        .env("FIXTURES", FIXTURES)
        .current_dir(folder);
    finish(command)
}

fn finish(mut command: assert_cmd::Command) -> Outcome {
    let output = command
        .timeout(std::time::Duration::from_secs(120))
        .output()
        .unwrap();
    Outcome {
        code: output.status.code(),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

#[track_caller]
pub fn succeeds(line: &str, input: impl AsRef<[u8]>) -> Outcome {
    let outcome = run(line, input);
    assert_eq!(outcome.code, Some(0), "{line}: {}", outcome.err);
    outcome
}

/// The run must fail with this code, print no result, and end with one line that has a remedy and all the `words`.
#[track_caller]
pub fn fails(line: &str, input: impl AsRef<[u8]>, code: i32, words: &[&str]) {
    let Outcome {
        code: found,
        out,
        err,
    } = run(line, input);
    assert_eq!((found, out.as_str()), (Some(code), ""), "{line}: {err}");
    let lines: Vec<&str> = err
        .lines()
        .filter(|line| !line.starts_with("warning: "))
        .collect();
    assert!(
        matches!(lines[..], [only] if only.starts_with("error: ") && only.contains("; ") && words.iter().all(|word| only.contains(word))),
        "{line}: {err}"
    );
}

/// Compares text with its file in `tests/snapshots/`. With `UPDATE_SNAPSHOTS` set, it writes that file instead.
#[track_caller]
pub fn assert_snapshot(name: &str, text: &str) {
    let path = format!("{}/tests/snapshots/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    let expected = std::fs::read_to_string(&path).unwrap();
    let difference = text
        .lines()
        .zip(expected.lines())
        .find(|(line, expected)| line != expected);
    assert!(
        text == expected,
        "{name} has changed at {difference:?}; if that is meant, set UPDATE_SNAPSHOTS=1"
    );
}

/// The rows of one table.
#[track_caller]
pub fn table(line: &str, name: &str, input: impl AsRef<[u8]>) -> Vec<Value> {
    let mut report: Value =
        serde_json::from_str(&succeeds(&format!("{line} --format json --table {name}"), input).out)
            .unwrap();
    serde_json::from_value(report[name].take()).unwrap()
}

/// A column's numbers, with NaN for null.
pub fn numbers(rows: &[Value], column: &str) -> Vec<f64> {
    rows.iter()
        .map(|row| {
            row.get(column)
                .unwrap_or_else(|| panic!("no {column} in {row}"))
                .as_f64()
                .unwrap_or(f64::NAN)
        })
        .collect()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, context: &str) {
    assert_eq!(found.len(), expected.len(), "{context}");
    for (place, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_close = (found - expected).abs() <= tolerance * (1.0 + expected.abs())
            || found.is_nan() && expected.is_nan();
        assert!(
            is_close,
            "{context}: value {place} is {found}, not {expected}"
        );
    }
}

pub fn stream(seed: u64) -> Stream {
    Stream::seed_from_u64(seed)
}

pub fn normal(stream: &mut Stream) -> f64 {
    stream.sample(StandardNormal)
}

/// A CSV file of this header and `rows` lines.
pub fn file(header: &str, rows: usize, line: impl FnMut(usize) -> String) -> String {
    (0..rows)
        .map(line)
        .fold(format!("{header}\n"), |text, line| text + &line + "\n")
}

/// One row of [`mixed`].
#[derive(Clone)]
pub struct Record {
    pub x: [f64; 3],
    pub level: &'static str,
    pub y: f64,
    pub two: &'static str,
    pub three: &'static str,
}

/// Three numbers and a category, with a numeric target and two of classes.
pub fn mixed(rows: usize, seed: u64) -> Vec<Record> {
    let stream = &mut stream(seed);
    let record = |_| {
        let x = [
            normal(stream),
            50.0 + 10.0 * normal(stream),
            (2.0 * normal(stream)).round(),
        ];
        let level = stream.random_range(0..3);
        let signal = x[0].sin() + 0.05 * (x[1] - 50.0) + 0.3 * level as f64;
        let [y, two, three] = [0.5, 1.5, 1.5].map(|noise| signal + noise * normal(stream));
        Record {
            x,
            level: ["a", "b", "c"][level],
            y,
            two: if two > 0.3 { "up" } else { "down" },
            three: ["low", "mid", "top"][usize::from(three > -0.3) + usize::from(three > 1.0)],
        }
    };
    (0..rows).map(record).collect()
}

/// With `gaps`, a column that lacks every seventh cell, and keys for every kind of split.
pub fn csv(records: &[Record]) -> String {
    let mut text = String::from("a,b,tied,gaps,level,y,two,three,fold,site,day\n");
    for (
        row,
        Record {
            x: [a, b, tied],
            level,
            y,
            two,
            three,
        },
    ) in records.iter().enumerate()
    {
        let gaps = if row % 7 == 3 {
            String::new()
        } else {
            (a * b).cos().to_string()
        };
        writeln!(
            text,
            "{a},{b},{tied},{gaps},{level},{y},{two},{three},{},s{},{}",
            row % 4,
            row % 11,
            row * 37 % 30
        )
        .unwrap();
    }
    text
}
