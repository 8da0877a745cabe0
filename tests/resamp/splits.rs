//! Which rows go where.

use std::collections::BTreeSet;

use rand::RngExt;
use resamp::data::{Keys, Sample};
use resamp::resample::{CvScheme, Plan};
use resamp::rows::Factor;

use crate::support::{assert_close, csv, fails, mixed, numbers, stream, succeeds, table};

fn spread(sizes: impl Iterator<Item = usize> + Clone) -> usize {
    sizes.clone().max().unwrap() - sizes.min().unwrap()
}

#[test]
fn folds_partition_the_rows_evenly_within_each_stratum() {
    let stream = &mut stream(1);
    for seed in 0..300 {
        let rows = stream.random_range(2..200);
        let folds = stream.random_range(2..=rows.min(15));
        let strata: Vec<u32> = (0..rows)
            .map(|_| stream.random_range(0..=seed as u32 % 4))
            .collect();
        let plan = Plan::new(
            CvScheme::Folds { folds, repeats: 2 },
            &Keys {
                strata: Some(strata.clone().into()),
                ..Keys::default()
            },
            rows,
            seed,
        )
        .unwrap();
        let splits = plan.repeat(1);
        let mut all: Vec<u32> = splits
            .iter()
            .flat_map(|split| split.test().to_vec())
            .collect();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..rows as u32));
        assert!(
            splits.len() == folds && spread(splits.iter().map(|split| split.test().len())) <= 1
        );
        for stratum in 0..4 {
            assert!(
                spread(splits.iter().map(|split| {
                    split
                        .test()
                        .iter()
                        .filter(|&&row| strata[row as usize] == stratum)
                        .count()
                })) <= 1
            );
        }
    }
}

#[test]
fn no_group_is_on_both_sides_and_no_time_is_at_or_after_the_test() {
    let stream = &mut stream(2);
    for seed in 0..100 {
        let codes: Vec<u32> = (0..150).map(|_| stream.random_range(0..25)).collect();
        let groups = Factor {
            codes: codes.clone().into(),
            levels: (0..25).map(|level| level.to_string()).collect(),
        }
        .without_unused_levels();
        let keys = Keys {
            groups: Some(groups),
            strata: Some((0..150).map(|row| row % 2).collect()),
            ..Keys::default()
        };
        for design in [
            CvScheme::Folds {
                folds: 4,
                repeats: 1,
            },
            CvScheme::Holdout {
                share: 0.3,
                repeats: 1,
            },
            CvScheme::LeaveOneOut,
        ] {
            for split in Plan::new(design, &keys, 150, seed).unwrap().repeat(0) {
                let tested: BTreeSet<u32> = split
                    .test()
                    .iter()
                    .map(|&row| codes[row as usize])
                    .collect();
                assert_eq!(
                    codes.iter().filter(|code| tested.contains(code)).count(),
                    split.test().len()
                );
            }
        }
        let keys = Keys {
            times: Some(codes.iter().map(|&code| f64::from(code)).collect()),
            ..Keys::default()
        };
        for split in Plan::new(
            CvScheme::Forward {
                folds: 3,
                share: None,
                gap: 2,
                window: Some(5),
            },
            &keys,
            150,
            seed,
        )
        .unwrap()
        .repeat(0)
        {
            let Sample::Rows(training) = &split.training else {
                panic!("a time split names its training rows")
            };
            let [past, future] = [training, split.test()].map(|rows| {
                rows.iter()
                    .map(|&row| codes[row as usize])
                    .collect::<BTreeSet<_>>()
            });
            assert!(past.len() <= 5 && past.last().unwrap() + 2 < *future.first().unwrap());
        }
    }
}

/// With each row in the file twice, 1-NN is perfect wherever the twins are parted, and so would be chosen.
#[test]
fn inner_splits_keep_groups_and_times_whole() {
    let stream = &mut stream(3);
    let rows: Vec<String> = (0..120)
        .map(|unit| {
            format!(
                "{unit},{},{}\n",
                stream.random::<f64>(),
                stream.random::<f64>()
            )
            .repeat(2)
        })
        .collect();
    let text = format!("unit,x,y\n{}", rows.concat());
    for split in [
        "--group unit",
        "--group unit -k 2",
        "--group unit --holdout 0.3",
        "--group unit --loo",
        "--time unit -k 2",
    ] {
        let selected = table(
            &format!("select -y y -m knn --neighbors 1,14 --nested {split}"),
            "selected",
            &text,
        );
        assert_eq!(selected[0]["neighbors"], 14);
        assert_close(
            &numbers(&selected, "nested"),
            &numbers(&selected, "estimate"),
            1e-12,
            split,
        );
    }
}

#[test]
fn split_gives_the_folds_of_cv() {
    let text = csv(&mixed(70, 4)).replace("fold", "other");
    for options in ["-k 5 --seed 3", "--group site -k 3", "--strata b"] {
        let columns = format!("-y two -x a,gaps {options}");
        let rows = table(&format!("split {columns}"), "rows", &text);
        let predictions = table(&format!("cv {columns}"), "predictions", &text);
        assert_eq!(
            (
                rows.len(),
                rows.iter().filter(|row| !row["fold"].is_null()).count()
            ),
            (70, predictions.len())
        );
        assert!(
            predictions
                .iter()
                .all(|row| rows[row["line"].as_u64().unwrap() as usize - 2]["fold"] == row["fold"]),
            "{options}"
        );
    }
}

#[test]
fn split_passes_cells_on_unchanged() {
    let out = succeeds(
        "split -k 2",
        "code,note\n007,=1+1\n1.50,\"two\nlines, \"\"quoted\"\"\"\n",
    )
    .out;
    assert_eq!(
        out.replace(",1\n", ",F\n").replace(",2\n", ",F\n"),
        "code,note,fold\n007,=1+1,F\n1.50,\"two\nlines, \"\"quoted\"\"\",F\n"
    );
}

#[test]
fn parts_have_their_shares_of_each_class() {
    let rows = table(
        "split iris.csv -y species --parts train=0.6,valid=0.2,test=0.2",
        "rows",
        "",
    );
    for (part, size) in [("train", 30), ("valid", 10), ("test", 10)] {
        assert_eq!(
            rows.iter()
                .filter(|row| row["fold"] == part && row["species"] == "virginica")
                .count(),
            size
        );
    }
}

#[test]
fn a_test_set_never_affects_the_choice() {
    let folder = tempfile::tempdir().unwrap();
    let test = folder.path().join("test.csv");
    std::fs::write(&test, csv(&mixed(30, 6))).unwrap();
    let [without, with] = [String::new(), format!("--test '{}'", test.display())].map(|option| {
        table(
            &format!("select -y y -x a,b -m lasso {option}"),
            "curve",
            csv(&mixed(50, 5)),
        )
    });
    for column in ["lambda", "estimate", "train"] {
        assert_eq!(numbers(&with, column), numbers(&without, column));
    }
    assert!(numbers(&with, "test").iter().all(|value| *value > 0.0));
    fails(
        &format!("cv -y y -x a --group site --test '{}'", test.display()),
        csv(&mixed(50, 5)),
        1,
        &["group", "both"],
    );
}

#[test]
fn dependent_rows_are_refused_until_the_user_decides() {
    let repeated = csv(&mixed(40, 1)).replace("site", "Patient ID");
    for command in [
        "cv -y y -x a",
        "loocv -y y -x a",
        "bootstrap --stat mean(y)",
        "biasvar -y y -x a",
        "split",
    ] {
        fails(
            command,
            &repeated,
            1,
            &["Patient ID", "--group", "--independent"],
        );
        succeeds(&format!("{command} --independent"), &repeated);
        succeeds(&format!("{command} --group 'patient id'"), &repeated);
    }
    fails("cv series.csv -y y -x x", "", 1, &["date", "--time"]);
}
