//! A user's program as the model.

use std::fs;

use crate::support::{assert_close, csv, fails, mixed, numbers, shell, succeeds, table};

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
        let [own, built_in] = [format!("--command '{MEAN}'"), "--degree 0".into()].map(|model| {
            numbers(
                &table(&format!("{line} -y y -x a {model}"), "summary", &data),
                column,
            )
        });
        assert_close(&own, &built_in, 1e-12, line);
    }
    let selected = table(
        &format!("select -y y -x a -k 3 --nested --param shift=-9,0,9 --command '{MEAN}'"),
        "selected",
        &data,
    );
    assert_eq!(selected[0]["shift"], 0);
    assert_close(
        &numbers(&selected, "nested"),
        &numbers(&selected, "estimate"),
        1e-12,
        "nested",
    );
}

#[test]
fn a_program_may_print_labels_or_probabilities() {
    let score = |command: &str| {
        numbers(
            &table(
                &format!("cv iris.csv -y species -k 2 --metric error,brier --command '{command}'"),
                "summary",
                "",
            ),
            "estimate",
        )
    };
    assert_close(
        &score(r#"sed "1d;s/.*/Setosa/" "$RESAMP_TEST""#),
        &[2.0 / 3.0, 4.0 / 3.0],
        1e-12,
        "labels",
    );
    assert_close(
        &score(r#"sed "1s/.*/virginica,setosa/;1!s/.*/0.5,0.5/" "$RESAMP_TEST""#),
        &[2.0 / 3.0, 5.0 / 6.0],
        1e-12,
        "probabilities",
    );
}

#[test]
fn a_failure_names_its_fold_its_candidate_and_its_last_words() {
    let line = "cv forty.csv -y y -k 2 -j 1 --param depth=3 --command";
    fails(
        &format!("{line} 'echo first >&2; echo no memory >&2; exit 3'"),
        "",
        1,
        &["fold 1", "depth=3", "3)", "no memory"],
    );
    fails(
        &format!("{line} 'echo 1'"),
        "",
        1,
        &["fold 1", "1 line for 20 test rows"],
    );
    fails(
        &format!("{line} 'sed \"1d;s/.*/nan/\" $RESAMP_TEST'"),
        "",
        1,
        &["'nan'"],
    );
    fails(
        &format!("{line} 'echo started >&2; sleep 200' --timeout 0.5"),
        "",
        1,
        &["fold 1", "--timeout"],
    );
}

#[test]
fn a_work_dir_reuses_what_is_finished_and_nothing_stale() {
    let folder = tempfile::tempdir().unwrap();
    let (script, log) = (folder.path().join("fit.sh"), folder.path().join("log"));
    let write_script = |extra: &str| {
        fs::write(
            &script,
            format!("echo >> '{}'\n{MEAN}{extra}", log.display()),
        )
        .unwrap()
    };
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
    assert_eq!((first.0, runs_after("", &data)), (2, (3, first.1)));
    assert_eq!(runs_after("--trust-work-dir", &data).0, 3);
    assert_eq!(runs_after("--seed 1", &data).0, 5);
    assert_eq!(runs_after("--param shift=1", &data).0, 7);
    assert_eq!(runs_after("", &csv(&mixed(20, 2))).0, 9);
    write_script(" # edited");
    assert_eq!(runs_after("", &data).0, 11);
}

/// Every prediction is the constant that the script imports, and so is the mean error on a target of 0.
#[test]
fn a_change_that_no_hash_sees_is_caught_by_running_one_fit_again() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("data.csv"), "x,y\n1,0\n2,0\n3,0\n").unwrap();
    fs::write(
        folder.path().join("m.sh"),
        r#". ~/imported; sed "1d;s/.*/$GUESS/" "$RESAMP_TEST""#,
    )
    .unwrap();
    let errors = |guess: u8, values: &str| {
        let script = format!(
            "echo GUESS={guess} > imported
            resamp cv data.csv -y y --metric mae --command 'sh ~/m.sh' --param a={values} --work-dir work | cut -d, -f5"
        );
        let outcome = shell(&script, folder.path());
        (outcome.out.replace('\n', " "), outcome.err)
    };
    assert_eq!(errors(1, "1,2").0, "estimate 1 1 ");
    assert!(errors(1, "1,2").1.contains("reused 5 of 6 fits"));
    let (changed, said) = errors(2, "1");
    assert!(
        changed == "estimate 2 "
            && said.contains("reused 0 of 3")
            && said.contains("--trust-work-dir"),
        "{said}"
    );
    // The folder now holds fits of both scripts, and a fresh one must not vouch for the stale ones.
    assert_eq!(errors(2, "1,2").0, "estimate 2 2 ");
}

#[test]
fn a_work_dir_of_the_first_release_is_reused() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"cp -r "$FIXTURES"/released/* .
        resamp cv data.csv -y y -k 3 --command 'sh fit.sh' --work-dir work > /dev/null
        cat calls; ls work"#;
    let outcome = shell(script, folder.path());
    assert!(
        outcome.out.lines().count() == 1 + 3 && outcome.err.contains("reused 2 of 3 fits"),
        "{outcome:?}"
    );
}

#[test]
fn a_parameter_never_takes_over_a_column() {
    let summary = table(
        &format!("cv forty.csv -y y -k 2 --param metric=cosine --command '{MEAN}'"),
        "summary",
        "",
    );
    assert!(
        summary[0]["metric"] == "mse" && summary[0]["metric_"] == "cosine",
        "{summary:?}"
    );
}

#[test]
fn a_program_sees_the_cells_as_typed_and_no_test_target() {
    let folder = tempfile::tempdir().unwrap();
    let seen = folder.path().join("seen");
    let command = format!(
        r#"(echo "$RESAMP_TARGET"; cat "$RESAMP_TRAIN" "$RESAMP_TEST") > {}; echo 0"#,
        seen.display()
    );
    succeeds(
        &format!(
            "cv -y '$(y)' --task regression --time t --holdout 0.3 --missing impute --command '{command}'"
        ),
        "t,x,g,$(y)\n1,1.50,=a,1\n2,$2.5,=a,2.0\n3,,b,4\n",
    );
    assert_eq!(
        fs::read_to_string(seen).unwrap(),
        "$(y)\nx,g,$(y)\n1.50,=a,1\n2.5,=a,2.0\nx,g\n2,b\n"
    );
}
