//! Output never replaces what it should not. Everything here happens in a scratch folder.

use crate::support::{Outcome, shell};

const RUN: &str = r#"resamp cv "$FIXTURES/forty.csv" -y y"#;

/// In the script, `RUN` stands for a small validation.
fn in_scratch(script: &str) -> Outcome {
    shell(
        &script.replace("RUN", RUN),
        tempfile::tempdir().unwrap().path(),
    )
}

#[test]
fn a_descriptor_is_written_where_it_stands() {
    let outcome = in_scratch(
        "echo earlier > log; ln -s /dev/fd/3 link
        RUN -o /dev/fd/3 3>> log
        { RUN -o link; echo later >&3; } 3>> log
        cut -d, -f1 log",
    );
    assert_eq!(
        outcome.out, "earlier\ncandidate\nlinear degree=1\ncandidate\nlinear degree=1\nlater\n",
        "{outcome:?}"
    );
}

#[test]
fn a_link_is_never_replaced() {
    let outcome = in_scratch(
        "ln -s /dev/fd/3 gone; exec 3> log; rm log; RUN -o gone
        ln -s new.csv dangling; RUN -o dangling
        test -L gone; test -L dangling; test -s new.csv; ls -A",
    );
    assert_eq!(outcome.out, "dangling\ngone\nnew.csv\n", "{outcome:?}");
}

#[test]
fn a_bad_destination_is_found_before_the_work() {
    for output in [
        "-o folder",
        "-o /dev/fd/9",
        "-o /dev/fd/0",
        "--out-dir file",
        "--out-dir file/below",
        "--plot loop",
    ] {
        let script = format!(
            "mkdir folder; touch file; ln -s loop loop; RUN {output} --command 'touch ran' < file || ls"
        );
        let outcome = in_scratch(&script);
        assert!(
            outcome.err.contains("cannot write") && outcome.out == "file\nfolder\nloop\n",
            "{output}: {outcome:?}"
        );
    }
}

#[test]
fn a_broken_plot_pipe_is_an_error_and_loses_no_file() {
    let outcome = in_scratch(
        "mkfifo pipe; exec 4<> pipe 3> pipe 4<&-
        RUN --plot /dev/fd/3 -o out.csv || echo failed; test -s out.csv",
    );
    assert!(
        outcome.code == Some(0) && outcome.out == "failed\n" && outcome.err.contains("/dev/fd/3"),
        "{outcome:?}"
    );
}

#[test]
fn the_script_of_a_program_is_never_replaced() {
    for command in ["sh p/m.sh", "sh ~/p/m.sh", "cd p && sh m.sh"] {
        let outcome = in_scratch(&format!(
            "mkdir p; echo kept > p/m.sh; RUN --command '{command}' -o p/m.sh || cat p/m.sh"
        ));
        assert!(
            outcome.out == "kept\n" && outcome.err.contains("would replace an input"),
            "{outcome:?}"
        );
    }
}
