//! Trees, forests and boosting, `-m all` and `predict`. The reference cases compare them with other implementations.

use rand::RngExt;

use crate::support::{
    assert_close, csv, fails, file, mixed, normal, numbers, shell, stream, succeeds, table,
};

fn estimates(line: &str, data: &str) -> Vec<f64> {
    numbers(&table(line, "summary", data), "estimate")
}

/// Runs `predict` on a training file and a file of new rows, and returns the last column.
fn predicted(options: &str, training: &str, new: &str) -> Vec<f64> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new.csv");
    std::fs::write(&path, new).unwrap();
    let out = succeeds(
        &format!("predict - {} -y y {options}", path.display()),
        training,
    )
    .out;
    out.lines()
        .skip(1)
        .map(|line| line.rsplit(',').next().unwrap().parse().unwrap())
        .collect()
}

#[test]
fn a_stump_cuts_halfway_and_predicts_the_means() {
    let training = "x,y\n1,1\n2,2\n3,3\n7,11\n8,12\n9,16\n";
    let found = predicted(
        "-m tree --depth 1 --min-leaf 1",
        training,
        "x\n-9\n4.99\n5.01\n99\n",
    );
    assert_close(
        &found,
        &[2.0, 2.0, 13.0, 13.0],
        1e-12,
        "the means of the halves",
    );
}

#[test]
fn one_split_parts_many_levels_and_a_new_level_follows_the_majority() {
    let training = file("shop,y", 1800, |row| {
        format!("s{},{}", row % 600, if row % 600 % 3 == 0 { 5 } else { 2 })
    });
    let found = predicted(
        "-x shop -m tree --depth 1 --task regression",
        &training,
        "shop\ns3\ns4\ns597\nother\n",
    );
    assert_close(&found, &[5.0, 2.0, 5.0, 2.0], 1e-12, "every third shop");
}

/// In closed form, the scores start at the log odds 0, and a leaf's Newton step is Σ(y − ½) / (n/4 + 1).
#[test]
fn a_round_of_boosting_is_one_newton_step() {
    let training = file("x,y", 16, |row| format!("{row},{}", u8::from(row >= 8)));
    let found = predicted(
        "-x x -m boost --trees 1 --rate 0.5 --depth 1 --min-leaf 1",
        &training,
        "x\n0\n15\n",
    );
    let expected = [-1.0, 1.0].map(|sign: f64| 1.0 / (1.0 + (-sign * 0.5 * 4.0 / 3.0).exp()));
    assert_close(&found, &expected, 1e-12, "the logistic of the step");
}

#[test]
fn a_list_of_sizes_equals_each_size_alone() {
    let data = csv(&mixed(200, 3));
    for option in ["tree --depth", "forest --trees", "boost --trees"] {
        for target in ["y", "three --metric brier"] {
            let line = |sizes: &str| {
                format!("cv -y {target} -x a,b,level --independent -m {option} {sizes}")
            };
            let alone = ["11", "2"].map(|size| estimates(&line(size), &data)[0]);
            assert_close(&estimates(&line("11,2"), &data), &alone, 1e-12, option);
        }
    }
}

#[test]
fn whole_weights_grow_the_trees_of_that_many_copies() {
    let records = mixed(90, 4);
    let line = |row: usize| {
        format!(
            "{},{},{},{},{}",
            records[row].x[0],
            records[row].level,
            records[row].y,
            1 + row % 4,
            row % 3
        )
    };
    let rows: Vec<usize> = (0..90).flat_map(|row| vec![row; 1 + row % 4]).collect();
    let header = "x,level,y,w,fold";
    let (weighted, copies) = (
        file(header, 90, line),
        file(header, rows.len(), |copy| line(rows[copy])),
    );
    let command = "cv -y y -x x,level --fold-column fold -m tree,boost --trees 20 --depth 3";
    assert_close(
        &estimates(&format!("{command} --weights w"), &weighted),
        &estimates(command, &copies),
        1e-9,
        command,
    );
}

#[test]
fn the_out_of_bag_score_is_honest_and_only_for_independent_rows() {
    let random = &mut stream(5);
    let noise = file("a,b,site,y", 600, |_| {
        format!(
            "{},{},{},{}",
            normal(random),
            normal(random),
            random.random_range(0..50),
            normal(random)
        )
    });
    let rows = table("cv -y y -x a,b -m forest -k 5", "summary", &noise);
    let [estimate, out_of_bag, train] =
        ["estimate", "oob", "train"].map(|column| numbers(&rows, column)[0]);
    assert!(
        train < 0.7 && out_of_bag > 1.0 && (out_of_bag / estimate - 1.0).abs() < 0.05,
        "{rows:?}"
    );
    for options in ["--group site", "--screen 1"] {
        let rows = table(
            &format!("cv -y y -x a,b -m forest --trees 9 -k 5 {options}"),
            "summary",
            &noise,
        );
        assert!(rows[0].get("oob").is_none(), "{options}");
    }
}

/// Each site has its own mean, which its feature gives away. Watching random rows would reward learning those means.
#[test]
fn early_stopping_keeps_groups_whole() {
    let random = &mut stream(6);
    let sites: Vec<[f64; 2]> = (0..100).map(|_| [normal(random), normal(random)]).collect();
    let data = file("x,site,y", 2000, |row| {
        let [x, mean] = sites[row % 100];
        format!("{x},s{},{}", row % 100, mean + 0.1 * normal(random))
    });
    let rows = table("cv -y y -x x -m boost --group site -k 5", "summary", &data);
    let [estimate, baseline] = ["estimate", "baseline"].map(|column| numbers(&rows, column)[0]);
    assert!(estimate < 1.2 * baseline, "{rows:?}");
}

#[test]
fn all_means_the_models_that_suit_the_data() {
    let data = csv(&mixed(120, 7));
    for (options, expected) in [
        (
            "-y y -x a,b",
            "linear ridge lasso knn loess tree forest boost",
        ),
        (
            "-y abs(tied) -x a,level",
            "linear poisson ridge lasso knn tree forest boost",
        ),
        (
            "-y three -x a,b",
            "logistic ridge lasso lda qda knn tree forest boost",
        ),
        (
            "-y two -x a,level --weights b",
            "logistic ridge lasso tree forest boost",
        ),
    ] {
        let rows = table(
            &format!("select {options} -m all -k 3 --trees 5"),
            "curve",
            &data,
        );
        let models = resamp::rows::distinct(rows.iter().map(|row| row["model"].as_str().unwrap()));
        assert_eq!(models.join(" "), expected);
    }
}

#[test]
fn predict_as_a_command_gives_the_scores_of_the_built_in_model() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("d.csv"),
        csv(&mixed(90, 8)).replace("top", "=top"),
    )
    .unwrap();
    for target in ["'abs(y)'", "three --metric brier"] {
        let script = format!(
            "resamp cv d.csv -y {target} -x a,b,level -k 3 -m tree --command 'resamp predict -m tree' --format json"
        );
        let outcome = shell(&script, folder.path());
        let run: serde_json::Value = serde_json::from_str(&outcome.out).expect(&outcome.err);
        let scores = numbers(run["summary"].as_array().unwrap(), "estimate");
        assert_close(&scores[1..], &scores[..1], 1e-12, target);
    }
}

#[test]
fn bad_settings_name_their_cause() {
    for (options, code, words) in [
        ("cv auto.csv -y mpg -m tree --depth 101", 2, "100"),
        ("cv auto.csv -y mpg -m forest --trees 100001", 2, "100000"),
        ("cv auto.csv -y mpg -m boost --rate 2", 2, "at most 1"),
        ("cv auto.csv -y mpg -m tree --trees 5", 2, "forest or boost"),
        (
            "cv auto.csv -y mpg -x weight,year -m forest --mtry 3",
            1,
            "2 features",
        ),
        ("predict auto.csv -y mpg", 2, "a file to predict"),
        (
            "predict auto.csv auto.csv -y mpg -m tree --depth 1,2",
            2,
            "several candidates",
        ),
    ] {
        fails(options, "", code, &[words]);
    }
}
