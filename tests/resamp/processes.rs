//! Signals, failures and memory limits leave no program running and no file behind.

use std::fs;
use std::process::Command;

use crate::support::{BINARY, FIXTURES, file, shell, succeeds};

/// Each case ignores one signal from the start, as `nohup` and `&` in a script do, and is then sent another.
#[test]
fn a_signal_ends_the_children_and_leaves_no_file() {
    for (ignored, sent, code) in [
        ("QUIT", "INT", 130),
        ("HUP", "TERM", 143),
        ("INT", "HUP", 129),
        ("HUP", "QUIT", 131),
    ] {
        let [temporary, notes] = [0; 2].map(|_| tempfile::tempdir().unwrap());
        let pipe = notes.path().join("alive");
        assert!(
            Command::new("mkfifo")
                .arg(&pipe)
                .status()
                .unwrap()
                .success()
        );
        let program = format!("sleep 600 > {} & wait", pipe.display());
        // The tests themselves may run with some of these signals ignored.
        let mut resamp = Command::new("env")
            .args([
                "--default-signal",
                &format!("--ignore-signal={ignored}"),
                BINARY,
            ])
            .args([
                "cv",
                "forty.csv",
                "-y",
                "y",
                "--holdout",
                "0.5",
                "--command",
                &program,
            ])
            .env("TMPDIR", temporary.path())
            .current_dir(FIXTURES)
            .spawn()
            .unwrap();
        // The pipe opens once the grandchild runs, and reaches its end only once that is gone.
        let mut alive = fs::File::open(&pipe).unwrap();
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 1);
        assert_eq!(
            shell(
                &format!("kill -{ignored} {0}; kill -{sent} {0}", resamp.id()),
                notes.path()
            )
            .code,
            Some(0)
        );
        assert_eq!(resamp.wait().unwrap().code(), Some(code));
        let (sender, ended) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            sender.send(std::io::copy(&mut alive, &mut std::io::sink()).is_ok())
        });
        assert_eq!(
            ended.recv_timeout(std::time::Duration::from_secs(300)),
            Ok(true),
            "{sent}"
        );
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0, "{sent}");
    }
}

/// The slow fit would outlast the test's patience. It gets time to tidy up, and the error is that of the failed one.
#[test]
fn one_failed_fit_ends_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let program = r#"if [ "$RESAMP_KIND" = slow ]; then
            trap 'sleep 0.3; touch tidied; exit' TERM; touch started; sleep 600 & wait
        else
            until [ -e started ]; do sleep 0.05; done; echo broken >&2; exit 3
        fi"#;
    fs::write(folder.path().join("fit.sh"), program).unwrap();
    let line = r#"resamp cv "$FIXTURES/forty.csv" -y y --holdout 0.5 -j 2 --param kind=slow,bad --command 'sh fit.sh'"#;
    let outcome = shell(line, folder.path());
    assert!(
        outcome.err.contains("kind=bad") && outcome.err.contains("broken"),
        "{outcome:?}"
    );
    assert!(outcome.code == Some(1) && folder.path().join("tidied").exists());
}

#[test]
fn an_input_that_changes_during_the_run_changes_no_result() {
    let folder = tempfile::tempdir().unwrap();
    let data = file("x,y", 400_000, |row| format!("{},{}.5", row, row % 7));
    let run = |meddling: &str| {
        fs::write(folder.path().join("data.csv"), &data).unwrap();
        let program = format!(r#"{meddling} sed "1d;s/,.*//" "$RESAMP_TEST""#);
        shell(
            &format!("resamp cv data.csv -y y -k 2 -j 1 --command '{program}'"),
            folder.path(),
        )
    };
    let (calm, emptied) = (run(""), run(": > data.csv;"));
    assert!(
        emptied.code == Some(0) && emptied.out == calm.out,
        "{emptied:?}"
    );
}

#[test]
fn a_limit_on_the_address_space_gives_a_plain_error() {
    let folder = tempfile::tempdir().unwrap();
    // The first job is refused ahead, and the second runs out on its way.
    for job in [
        "simulate -n 1e8 --draw 'x=normal(0,1)'",
        "simulate -n 3e7 --draw 'x=normal(0,1)' --stat 'mad(x)' -B 2",
    ] {
        let outcome = shell(
            &format!("ulimit -v 500000; resamp {job} -j 2"),
            folder.path(),
        );
        assert!(
            outcome.code == Some(1) && outcome.err.starts_with("error: "),
            "{outcome:?}"
        );
        assert!(outcome.err.contains("memory"), "{outcome:?}");
    }
}

/// The check of memory comes before the fit, so a run that is still going after a while has passed it.
#[test]
fn many_classes_are_not_refused_for_memory_that_they_do_not_need() {
    let folder = tempfile::tempdir().unwrap();
    let data = succeeds("simulate -n 6000 --draw x1..x30=normal(0,1)", "").out;
    let rows: Vec<&str> = data.lines().collect();
    let labelled = file(&format!("{},y", rows[0]), 6000, |row| {
        format!("{},c{}", rows[row + 1], row % 100)
    });
    fs::write(folder.path().join("data.csv"), labelled).unwrap();
    let outcome = shell(
        "ulimit -v 4000000; timeout 2 resamp cv data.csv -y y -k 2 -j 1",
        folder.path(),
    );
    assert!(
        matches!(outcome.code, Some(0 | 124)) && !outcome.err.contains("memory"),
        "{outcome:?}"
    );
}
