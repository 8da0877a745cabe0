//! Formats, files, pipes and threads.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::support::{BINARY, csv, fails, mixed, succeeds};

#[test]
fn threads_change_no_byte() {
    let data = csv(&mixed(20_000, 1));
    let lines = [
        "cv -y y -x a,b,level --degree 1..3 --repeats 3 --table summary,predictions",
        "loocv -y two -x a,b --metric logloss",
        "select -y y -x a,b -m linear,lasso,knn --neighbors 3,9 -k 3 --nested",
        "cv -y three -x a,gaps -m logistic,lda,ridge --lambda 0.1 --missing impute --metric auc -k 3",
        "cv -y y -x a -m loess --group site",
        "cv -y y -x a --bootstrap -B 20",
        "cv -y y -x a,b,level -m tree,forest,boost --trees 3,20 -k 2",
        "cv -y three -x a,b,site -m forest,boost --depth 3 --rate 0.5 --metric brier --holdout 0.3 --where a>0",
        "bootstrap --stat mean(y) --stat spearman(a,y) --by level -B 99",
        "bootstrap -y y -x a,b -B 599",
        "biasvar -y y -x a --degree 1,2 -B 30",
        "complexity -y y -x a,b --forward 1 -B 30",
        "simulate -n 70000 --draw x=normal(0,1)",
    ];
    for line in lines {
        let [one, two, seven] = [1, 2, 7]
            .map(|threads| succeeds(&format!("{line} --format json -j {threads}"), &data).out);
        assert!(one == two && one == seven, "{line}");
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let mut child = Command::new(BINARY)
        .args(["simulate", "-n", "500000", "--draw", "x=normal(0,1)"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    assert_eq!(
        BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap(),
        "x"
    );
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}

#[test]
fn users_text_stays_text() {
    let data = "g,x\n=1+1,1\n=1+1,2\n-3,5\n-3,6\n\u{1b}[31m,7\n\u{1b}[31m,9\n";
    let groups: Vec<String> = succeeds("bootstrap --stat mean(x) --by g", data)
        .out
        .lines()
        .map(|line| line.split(',').nth(1).unwrap().into())
        .collect();
    assert_eq!(groups, ["group", "\\u{1b}[31m", "-3", "'=1+1"]);
    let shown = succeeds("bootstrap --stat mean(x) --by g --format table", data);
    assert!(
        shown.out.contains("[31m")
            && !shown.out.contains('\u{1b}')
            && !shown.err.contains('\u{1b}')
    );
}

#[test]
fn json_describes_the_run() {
    let report: serde_json::Value = serde_json::from_str(
        &succeeds(
            "cv -y two -x a,gaps --seed 4 --format json",
            csv(&mixed(70, 1)),
        )
        .out,
    )
    .unwrap();
    assert!(
        report
            .as_object()
            .unwrap()
            .keys()
            .eq(["run", "summary", "folds", "confusion"])
    );
    let run = &report["run"];
    assert!(
        run["schema"] == 1
            && run["command"] == "cv"
            && run["seed"] == 4
            && run["positive"] == "up"
            && run["settings"]["target"] == "two",
        "{run}"
    );
    assert!(
        run["rows_read"] == 70
            && run["rows_used"] == 60
            && run["features"][1] == "gaps"
            && run["warnings"][0]
                .as_str()
                .unwrap()
                .contains("10 in 'gaps'"),
        "{run}"
    );
}

#[test]
fn quiet_drops_notes_but_not_warnings() {
    let data = "id,x,y\n1,1,2.5\n2,2,\n3,4,4\n4,5,7\n";
    assert!(
        succeeds("loocv -y y", data)
            .err
            .starts_with("note: left out 'id'")
    );
    assert!(
        succeeds("loocv -y y -q", data)
            .err
            .starts_with("warning: dropped 1")
    );
}

#[test]
fn files_go_by_their_extension_and_never_replace_an_input() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let data = csv(&mixed(30, 1));
    fs::write(path("summary.csv"), &data).unwrap();
    let line = format!("cv '{}' -y y -x a --independent", path("summary.csv"));
    assert_eq!(
        succeeds(&format!("{line} -o '{}'", path("out.json")), "").out,
        ""
    );
    assert!(
        fs::read_to_string(path("out.json"))
            .unwrap()
            .starts_with("{\n  \"run\"")
    );
    succeeds(&format!("{line} --out-dir '{}'", path("new")), "");
    assert_eq!(
        fs::read_to_string(path("new/summary.csv")).unwrap(),
        succeeds(&line, "").out
    );
    fails(
        &format!("{line} -o '{}'", path("new/../summary.csv")),
        "",
        2,
        &["would replace an input"],
    );
    fails(
        &format!("{line} --out-dir '{}'", path("")),
        "",
        2,
        &["would replace an input"],
    );
    assert_eq!(fs::read_to_string(path("summary.csv")).unwrap(), data);
}

/// A limit on file size stands in for a full disk: ignored, its signal gives a write error; otherwise it kills.
#[cfg(unix)]
#[test]
fn a_failed_or_killed_write_leaves_the_earlier_file_whole() {
    for trap in ["trap '' XFSZ;", ""] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("out.csv"), "earlier").unwrap();
        let script = format!(
            "{trap} ulimit -c 0; ulimit -f 8; exec '{BINARY}' simulate -n 50000 --draw 'x=normal(0,1)' -o out.csv"
        );
        let output = Command::new("sh")
            .args(["-c", &script])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(!output.status.success());
        assert_eq!(
            fs::read_to_string(folder.path().join("out.csv")).unwrap(),
            "earlier"
        );
        if !trap.is_empty() {
            assert!(
                String::from_utf8_lossy(&output.stderr).contains("free some space")
                    && fs::read_dir(&folder).unwrap().count() == 1
            );
        }
    }
    fails(
        "cv auto.csv -y mpg -o auto.csv/out.csv",
        "",
        1,
        &["cannot write"],
    );
}
