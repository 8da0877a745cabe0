//! Pictures.

use crate::support::{csv, mixed, succeeds};

fn svg(line: &str, option: &str, input: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plot.svg");
    succeeds(&format!("{line} {option} '{}'", path.display()), input);
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn each_plot_has_its_parts_and_stays_small() {
    let cases: [(&str, &str, &[&str]); 11] = [
        (
            "select-degree -y y -x a --repeats 3 --test-share 0.2",
            "--plot",
            &[
                "degree",
                "mse",
                "interval",
                "each repeat",
                "training",
                "test set",
                "chosen",
            ],
        ),
        (
            "select -y y -x a,b -m linear,ridge,lasso --degree 1,2",
            "--plot",
            &["lambda", "degree=2"],
        ),
        ("cv -y y -x a", "--plot", &["each fold"]),
        ("loocv -y y -x a", "--plot", &["folds", "estimate"]),
        (
            "bootstrap --stat mean(y) -B 99 --interval basic",
            "--plot",
            &["mean(y)", "estimate", "95% basic interval"],
        ),
        (
            "simulate -n 9 --draw x=normal(0,1) --stat sd(x)",
            "--plot",
            &["sd(x)", "data sets"],
        ),
        (
            "biasvar -x a --truth sin(a) --sigma 1 --degree 1..3 -B 20",
            "--plot",
            &["bias²", "variance", "noise"],
        ),
        (
            "complexity -y y -x a --degree 1..3 -B 20",
            "--plot",
            &["degrees of freedom", "simulated"],
        ),
        (
            "biasvar -x a --truth sin(a) --sigma 1 --degree 1..3 -B 20",
            "--plot-fit",
            &["truth", "linear degree=3"],
        ),
        (
            "cv -y two -x a,b -m knn --neighbors 1..9 -k 2",
            "--plot-fit",
            &["decision boundary", "up"],
        ),
        (
            "biasvar --draw u1..u2=normal(0,1) -n 50 --task classification --truth 1/(1+exp(u1-u2)) -B 5",
            "--plot-fit",
            &["Bayes boundary"],
        ),
    ];
    let data = csv(&mixed(30_000, 1));
    for (line, option, labels) in cases {
        let svg = svg(line, option, &data);
        assert!(svg.len() < 1_000_000 && !svg.contains("NaN"), "{line}");
        labels.iter().for_each(|label| {
            assert!(
                svg.lines().any(|text| text == *label),
                "{line} lacks {label}"
            )
        });
    }
}

#[test]
fn a_name_never_becomes_markup() {
    let data = csv(&mixed(40, 1))
        .replacen("a,", "<script>&\u{7}</script>,", 1)
        .replace("up", "<b>");
    let svg = svg(
        "cv -y two -x '<script>&\u{7}</script>,b' --independent",
        "--plot-fit",
        &data,
    );
    assert!(
        svg.contains("&lt;script&gt;&amp;")
            && svg.contains("&lt;b&gt;")
            && !svg.contains("<script")
            && !svg.contains('\u{7}')
    );
}
