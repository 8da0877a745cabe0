//! Bad options and bad data give one line with a cause and a remedy, the right exit code, and no result.

use crate::support::{assert_snapshot, fails, run};

/// Each case is a command line, its input, and a word that its error must have. The whole wording is a snapshot.
fn assert_refusals<const N: usize>(snapshot: &str, code: i32, cases: [(&str, &str, &str); N]) {
    let mut transcript = String::new();
    for (line, input, word) in cases {
        fails(line, input, code, &[word]);
        transcript += &format!("$ resamp {line}\n{}\n", run(line, input).err);
    }
    assert_snapshot(snapshot, &transcript);
}

#[test]
fn terminal_views_and_their_messages() {
    let lines = [
        "cv auto.csv -y mpg -k 3",
        "cv iris.csv -y species -k 3",
        "select hitters.csv -y Salary -m linear,ridge,knn --lambda 0.01,1 --neighbors 3,9 --nested",
        "bootstrap trial.csv --stat mean(y) --stat max(y) --by arm --baseline control",
        "biasvar forty.csv -y y --degree 1..3 -B 100",
        "complexity forty.csv -y y --degree 1,2 -B 100",
    ];
    let view = |line: &str| {
        let outcome = run(&format!("{line} --format table"), "");
        format!("$ resamp {line}\n{}{}\n", outcome.err, outcome.out)
    };
    assert_snapshot("views", &lines.map(view).concat());
}

#[test]
fn usage_errors_exit_with_2() {
    let cases = [
        ("cv auto.csv", "-y"),
        ("cv auto.csv -y mpg --degre 2", "--degree"),
        ("cv auto.csv -y mpg -m jungle", "'jungle'"),
        ("cv auto.csv -y mpg -k 1", "'1'"),
        ("cv auto.csv -y mpg --degree 3..1", "'3..1'"),
        ("cv auto.csv -y mpg --lambda 1", "--lambda has no effect"),
        ("cv auto.csv -y mpg --gap 1", "--gap has no effect"),
        ("cv auto.csv -y mpg --holdout 0.2 -k 5", "-k has no effect"),
        ("cv auto.csv -y mpg --metric auc", "auc"),
        ("cv auto.csv -y mpg -x mpg,weight", "both"),
        ("cv auto.csv -y mpg -x weight/year", "I("),
        ("cv auto.csv -y 'log(mpg'", "expected"),
        ("cv auto.csv -y mpg --table fold", "folds"),
        ("cv auto.csv -y mpg --table summary,folds", "--out-dir"),
        ("cv auto.csv -y mpg -m linear,lda", "conflicts"),
        ("cv auto.csv -y mpg -m ridge --predict auto.csv", "--lambda"),
        ("cv auto.csv -y mpg --plot curve.png", ".svg"),
        ("cv auto.csv -y mpg -o out.xlsx", ".csv"),
        ("cv auto.csv -y mpg --test ./auto.csv", "learning file"),
        ("cv auto.csv -y mpg~weight", "-x"),
        ("cv auto.csv -y mpg -x weight+year-1", "intercept"),
        ("bootstrap auto.csv --degree 2", "--degree has no effect"),
        ("loocv auto.csv -y mpg -k 5", "-k has no effect"),
        ("loocv series.csv -y y --time date", "cv --time"),
        ("loocv weekly.csv -y Direction -x Lag1 --metric auc", "cv"),
        ("select auto.csv -y mpg -m knn --criterion aic", "aic"),
        ("bootstrap auto.csv --stat meen(mpg)", "mean()"),
        ("bootstrap auto.csv --stat mpg", "mean(x)"),
        (
            "bootstrap auto.csv --stat mean(mpg) --interval order",
            "quantile",
        ),
        ("bootstrap auto.csv -y mpg -m knn", "no coefficients"),
        ("bootstrap auto.csv -y mpg -m lasso", "--lambda"),
        (
            "bootstrap auto.csv --block-length 5",
            "--block-length has no effect",
        ),
        ("biasvar auto.csv --truth weight", "--sigma"),
        ("simulate -n 5 --draw x=normel(0,1)", "normal()"),
        ("split auto.csv --parts a=0.5,b=0.4", "add up to 1"),
    ];
    assert_refusals(
        "usage-errors",
        2,
        cases.map(|(line, word)| (line, "", word)),
    );
}

#[test]
fn data_errors_exit_with_1() {
    let cases = [
        ("cv absent.csv -y y", "", "'absent.csv'"),
        ("cv -y y", "", "empty"),
        ("cv -y y", "x,y\n", "no rows"),
        ("cv -y y", "x,y\n1,2\n", "1 row"),
        ("cv -y y", "x,y\n1,a\n2,a\n3,a\n", "one class"),
        ("cv -y y --missing error", "x,y\n1,2\n,3\n", "line 3"),
        ("cv -y log(y)", "x,y\n1,2\n2,0\n", "line 3"),
        ("cv -y y --where x>9", "x,y\n1,2\n2,0\n", "--where"),
        ("cv -y y", "x y\na b\nc d\n", "-d space"),
        (
            "cv iris.csv -y sepal_width --where species==setosa",
            "",
            "in quotes",
        ),
        ("cv auto.csv -y mpg -m loess", "", "1 to 4"),
        ("cv auto.csv -y mpg --screen 50", "", "--screen 50"),
        (
            "bootstrap trial.csv --by arm --baseline placebo",
            "",
            "'control'",
        ),
        ("bootstrap --stat cor(x,y)", "x,y\n1,2\n1,3\n", "undefined"),
        ("simulate -n 5 --draw x=normal(0,-1)", "", "s at least 0"),
    ];
    assert_refusals("data-errors", 1, cases);
}
