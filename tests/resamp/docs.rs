//! The manual's examples run, and what they print is what it shows.
//!
//! A `sh` block must succeed. In a `console` block, each `$` line must print the lines below it. A `bash` block needs
//! other programs, and is not run.

use std::fs;
use std::path::Path;

use crate::support::{FIXTURES, succeeds};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn shell(script: &str, folder: &Path) -> String {
    let outcome =
        crate::support::shell(&script.replace("cargo run --release --", "resamp"), folder);
    assert_eq!(outcome.code, Some(0), "{script}: {}", outcome.err);
    outcome.out
}

/// Returns how many blocks it ran.
fn run_blocks(page: &Path) -> usize {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(FIXTURES, folder.path().join("fixtures")).unwrap();
    let mut ran = 0;
    for (kind, block) in fs::read_to_string(page)
        .unwrap()
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'))
    {
        match kind {
            "sh" => drop(shell(block, folder.path())),
            "console" => {
                for (command, shown) in format!("\n{block}")
                    .split("\n$ ")
                    .filter_map(|example| example.split_once('\n'))
                {
                    // The manual shows what a terminal would.
                    let format = if command.contains('|') || command.contains("--format") {
                        ""
                    } else {
                        " --format table"
                    };
                    assert_eq!(
                        shell(&format!("{command}{format}"), folder.path()).trim_end(),
                        shown.trim_end(),
                        "{}: {command}",
                        page.display()
                    );
                }
            }
            _ => continue,
        }
        ran += 1;
    }
    ran
}

#[test]
fn the_readme_and_the_manual_run() {
    let pages = fs::read_dir(format!("{ROOT}/docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    assert!(run_blocks(Path::new(&format!("{ROOT}/README.md"))) > 0);
    assert!(pages.map(|page| run_blocks(&page)).sum::<usize>() > 15);
}

#[test]
fn every_help_has_examples_that_run() {
    let folder = tempfile::tempdir().unwrap();
    shell(&format!("cp '{FIXTURES}'/*.csv ."), folder.path());
    for verb in [
        "",
        "cv",
        "loocv",
        "select-degree",
        "select",
        "bootstrap",
        "permute",
        "biasvar",
        "complexity",
        "simulate",
        "split",
        "completions",
        "man",
    ] {
        let help = succeeds(&format!("{verb} --help"), "").out;
        let examples = help
            .split_once("Examples:\n")
            .unwrap()
            .1
            .split("\n\n")
            .next()
            .unwrap();
        assert!(
            examples
                .lines()
                .all(|line| line.starts_with(&format!("  resamp {verb}"))),
            "{examples}"
        );
        shell(examples, folder.path());
    }
}

#[test]
fn the_man_pages_are_current() {
    let folder = tempfile::tempdir().unwrap();
    shell("resamp man .", folder.path());
    let pages = |folder: &Path| {
        fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap())
            .map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap()))
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    assert!(
        pages(folder.path()) == pages(&Path::new(ROOT).join("man")),
        "run: cargo run --release -- man man"
    );
}
