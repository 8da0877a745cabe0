//! A user's program as the model.

use std::fs;
use std::process::Command;
use std::time::Duration;

use crate::support::{BINARY, FIXTURES, assert_close, csv, fails, mixed, numbers, succeeds, table};

/// Predicts the training mean, plus a shift. It is the model `--degree 0` when the shift is 0.
const MEAN: &str = r#"awk -F, "FNR==1{next} NR==FNR{s+=\$NF;n++;next} {printf \"%.17g\\n\", s/n+${RESAMP_SHIFT:-0}}" "$RESAMP_TRAIN" "$RESAMP_TEST""#;

#[test]
fn a_program_scores_as_the_built_in_model_under_every_split() {
    let data = csv(&mixed(24, 1));
    let lines = [
        "cv -k 3 --repeats 2",
        "cv --holdout 0.3",
        "cv --time day -k 2",
        "cv --group site -k 3",
        "cv --fold-column fold",
        "cv --bootstrap -B 5",
        "cv -k 2 --test-share 0.2",
        "loocv",
        "biasvar -B 5",
    ];
    for line in lines {
        let column = if line.starts_with("biasvar") {
            "error"
        } else if line.contains("--test-share") {
            "test"
        } else {
            "estimate"
        };
        let [own, built_in] = [format!("--command '{MEAN}'"), "--degree 0".into()]
            .map(|model| numbers(&table(&format!("{line} -y y -x a {model}"), "summary", &data), column));
        assert_close(&own, &built_in, 1e-12, line);
    }
    let selected =
        table(&format!("select -y y -x a -k 3 --nested --param shift=-9,0,9 --command '{MEAN}'"), "selected", &data);
    assert_eq!(selected[0]["shift"], 0);
    assert_close(&numbers(&selected, "nested"), &numbers(&selected, "estimate"), 1e-12, "nested");
}

#[test]
fn a_program_may_print_labels_or_probabilities() {
    let score = |command: &str| {
        numbers(
            &table(&format!("cv iris.csv -y species -k 2 --metric error,brier --command '{command}'"), "summary", ""),
            "estimate",
        )
    };
    assert_close(&score(r#"sed "1d;s/.*/Setosa/" "$RESAMP_TEST""#), &[2.0 / 3.0, 4.0 / 3.0], 1e-12, "labels");
    assert_close(
        &score(r#"sed "1s/.*/virginica,setosa/;1!s/.*/0.5,0.5/" "$RESAMP_TEST""#),
        &[2.0 / 3.0, 5.0 / 6.0],
        1e-12,
        "probabilities",
    );
}

#[test]
fn a_failure_names_its_fold_its_candidate_and_its_last_words() {
    let line = "cv forty.csv -y y -k 2 --param depth=3 --command";
    fails(
        &format!("{line} 'echo first >&2; echo no memory >&2; exit 3'"),
        "",
        1,
        &["fold 1", "depth=3", "3)", "no memory"],
    );
    fails(&format!("{line} 'echo 1'"), "", 1, &["fold 1", "1 line for 20 test rows"]);
    fails(&format!("{line} 'sed \"1d;s/.*/nan/\" $RESAMP_TEST'"), "", 1, &["'nan'"]);
    fails(&format!("{line} 'echo started >&2; sleep 200' --timeout 0.5"), "", 1, &["fold 1", "--timeout"]);
}

#[test]
fn a_work_dir_reuses_what_is_finished_and_nothing_stale() {
    let folder = tempfile::tempdir().unwrap();
    let (script, log) = (folder.path().join("fit.sh"), folder.path().join("log"));
    let write_script = |extra: &str| fs::write(&script, format!("echo >> '{}'\n{MEAN}{extra}", log.display())).unwrap();
    let runs_after = |options: &str, data: &str| {
        let out = succeeds(
            &format!(
                "cv -y y -x a -k 2 --command 'sh {}' --work-dir '{}/work' {options}",
                script.display(),
                folder.path().display()
            ),
            data,
        )
        .out;
        (fs::read(&log).unwrap().len(), out)
    };
    let data = csv(&mixed(20, 1));
    write_script("");
    let first = runs_after("", &data);
    assert_eq!((first.0, runs_after("", &data)), (2, first));
    assert_eq!(runs_after("--seed 1", &data).0, 4);
    assert_eq!(runs_after("--param shift=1", &data).0, 6);
    assert_eq!(runs_after("", &csv(&mixed(20, 2))).0, 8);
    write_script(" # edited");
    assert_eq!(runs_after("", &data).0, 10);
}

#[test]
fn a_program_sees_the_cells_as_typed_and_no_test_target() {
    let folder = tempfile::tempdir().unwrap();
    let seen = folder.path().join("seen");
    let command =
        format!(r#"(echo "$RESAMP_TARGET"; cat "$RESAMP_TRAIN" "$RESAMP_TEST") > {}; echo 0"#, seen.display());
    succeeds(
        &format!("cv -y '$(y)' --task regression --time t --holdout 0.3 --missing impute --command '{command}'"),
        "t,x,g,$(y)\n1,1.50,=a,1\n2,$2.5,=a,2.0\n3,,b,4\n",
    );
    assert_eq!(fs::read_to_string(seen).unwrap(), "$(y)\nx,g,$(y)\n1.50,=a,1\n2.5,=a,2.0\nx,g\n2,b\n");
}

#[test]
fn an_interrupt_ends_the_children_and_leaves_no_file() {
    let [temporary, notes] = [0; 2].map(|_| tempfile::tempdir().unwrap());
    let pipe = notes.path().join("alive");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let command = format!("sleep 600 > {} & wait", pipe.display());
    let mut resamp = Command::new(BINARY)
        .args(["cv", "forty.csv", "-y", "y", "--holdout", "0.5", "--command", &command])
        .env("TMPDIR", temporary.path())
        .current_dir(FIXTURES)
        .spawn()
        .unwrap();
    // The pipe opens once the grandchild runs, and reaches its end only once that is gone.
    let mut alive = fs::File::open(&pipe).unwrap();
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 1);
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", resamp.id())]).status().unwrap().success());
    assert_eq!(resamp.wait().unwrap().code(), Some(130));
    let (sender, ended) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(std::io::copy(&mut alive, &mut std::io::sink()).is_ok()));
    assert_eq!(
        (ended.recv_timeout(Duration::from_secs(300)), fs::read_dir(&temporary).unwrap().count()),
        (Ok(true), 0)
    );
}
