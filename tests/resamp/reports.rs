//! The views for people: the terminal, Markdown, the page and its plots.

use crate::support::{assert_close, fails, file, normal, numbers, shell, stream, succeeds, table};

/// Returns the terminal's view with each run of spaces and line breaks as one space.
fn view(line: &str, input: &str) -> String {
    let text = succeeds(&format!("{line} --format table"), input).out;
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn page(line: &str, input: &str) -> String {
    succeeds(&format!("{line} --format html"), input).out
}

fn plot(line: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let outcome = shell(
        &format!("cp \"$FIXTURES\"/*.csv . && resamp {line} --plot p.svg >/dev/null && cat p.svg"),
        folder.path(),
    );
    assert_eq!(outcome.code, Some(0), "{line}: {}", outcome.err);
    outcome.out
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part} in {text}");
    }
}

#[test]
fn several_models_fit_on_one_screen() {
    let text = succeeds(
        "select weekly.csv -y Direction -x Lag1,Lag2,Volume -m all --independent --format table",
        "",
    )
    .out;
    assert!(
        text.lines().count() <= 24 && text.lines().all(|line| line.chars().count() <= 100),
        "{text}"
    );
    assert_has(
        &text,
        &[
            "logistic ",
            "ridge ",
            "lasso ",
            "knn ",
            "forest ",
            "boost ",
            "baseline",
        ],
    );
    assert!(
        text.matches("ridge lambda").count() <= 2 && !text.contains("degree=1"),
        "{text}"
    );
}

#[test]
fn programs_still_get_the_implied_degree() {
    let row = &table("cv auto.csv -y mpg -x weight", "summary", "")[0];
    assert!(
        row["candidate"] == "linear degree=1" && row["degree"] == 1,
        "{row}"
    );
}

#[test]
fn findings_use_everyday_words() {
    assert_has(
        &view("cv auto.csv -y 'mpg > 35' -x weight --repeats 2", ""),
        &["always predicting 0", "summed over 2 repeats"],
    );
    assert_has(
        &view(
            "bootstrap trial.csv --stat 'mean(y)' --by arm --baseline control",
            "",
        ),
        &["new minus control"],
    );
    assert_has(
        &view("bootstrap auto.csv -y mpg -x acceleration,weight", ""),
        &["The coefficient of weight is"],
    );
    assert_has(
        &view(
            "bootstrap iris.csv --stat 'mean(petal_width)' --by species",
            "",
        ),
        &["highest for virginica", "lowest for setosa"],
    );
}

/// R's `regsubsets` adds CRBI and then Hits, as in An Introduction to Statistical Learning, section 6.5.
#[test]
fn a_selection_names_its_features_and_shows_only_its_coefficients() {
    let line = "select hitters.csv -y Salary --forward 1,2";
    assert_has(&view(line, ""), &["keeps 2 features: CRBI, Hits."]);
    assert!(!view(&format!("{line} --table coefficients"), "").contains("forward=1"));
    assert_eq!(table(line, "coefficients", "").len(), 5);
}

#[test]
fn each_question_gets_its_picture() {
    assert_has(
        &plot("cv auto.csv -y 'mpg > 25' -x weight"),
        &["ROC curve", "Calibration"],
    );
    assert_has(
        &plot("cv series.csv -y y -x 'lag(y,1)' --time date"),
        &["forecast", "actual", "1964-"],
    );
    assert_has(
        &plot("cv auto.csv -y mpg -x weight,year --table importance"),
        &["relies on", "weight"],
    );
    assert_has(
        &plot("cv auto.csv -y mpg -x weight --table learning"),
        &["training rows"],
    );
    assert_has(
        &plot("select auto.csv -y mpg -x weight -m linear,knn"),
        &["Each model at its best", "always the mean"],
    );
    assert_has(
        &plot("bootstrap auto.csv -y mpg -x weight,year"),
        &["no effect", "year: "],
    );
    assert_has(
        &plot("bootstrap trial.csv --by arm --baseline control"),
        &["no effect", "new minus control"],
    );
    assert_has(
        &plot("biasvar forty.csv -x x --truth 'sin(x)' --sigma 1 -B 50"),
        &["each fit", "their mean", "truth"],
    );
    assert_has(
        &plot("permute trial.csv --by arm --baseline control"),
        &["observed"],
    );
}

#[test]
fn a_page_is_whole_and_stands_alone() {
    let html = page(
        "select auto.csv -y mpg -x weight,year,name -m ridge,knn --where 'year > 80'",
        "",
    );
    assert_has(
        &html,
        &[
            "<!DOCTYPE html>",
            "Choose ",
            "Importance",
            "actual minus predicted",
            "resamp select auto.csv",
            env!("CARGO_PKG_VERSION"),
        ],
    );
    assert!(
        ["<script", "http:", "https:", "src=", "href="]
            .iter()
            .all(|outside| !html.contains(outside))
    );
}

#[test]
fn every_command_and_split_makes_a_page() {
    for line in [
        "cv iris.csv -y species",
        "cv auto.csv -y mpg --degree 0",
        "cv auto.csv -y mpg -x weight --bootstrap -B 10",
        "loocv auto.csv -y 'mpg > 25' -x weight",
        "cv sites.csv -y y --group site --holdout 0.01",
        "select series.csv -y y -x 'lag(y,1..2)' --time date -m linear,knn --nested",
        "bootstrap iris.csv -y species -m ridge --lambda 1 -B 99",
        "permute trial.csv --by arm",
        "biasvar auto.csv -y mpg -x weight,year --degree 1,2 -B 20",
        "complexity forty.csv -y y -B 20",
        "simulate -n 20 --draw 'x=normal(0,1)'",
        "split auto.csv",
        "predict auto.csv auto.csv -y mpg -x weight",
    ] {
        assert_has(&page(line, ""), &["<table>", "</html>"]);
    }
}

#[test]
fn a_name_that_looks_like_markup_stays_text() {
    let data = file("<script>,*a|b*,y", 60, |row| {
        format!(
            "{},{},{}",
            row * 7 % 13,
            row * 5 % 11,
            ["<b>", "</svg>"][(row * 7 % 13 / 7) ^ usize::from(row % 5 == 0)]
        )
    });
    let html = page("cv -y y --independent", &data);
    assert!(html.contains("&lt;script&gt;") && !html.contains("<script") && !html.contains("<b>"));
    assert_eq!(html.matches("<svg").count(), html.matches("</svg>").count());
    let markdown = succeeds(
        "cv -y y --independent --table coefficients --format markdown",
        &data,
    )
    .out;
    assert_has(&markdown, &[r"| \<script\> |", r"| \*a\|b\* |"]);
}

#[test]
fn a_page_does_not_grow_with_the_rows() {
    let size = |rows: usize| {
        let stream = &mut stream(1);
        let data = file("x,y", rows, |_| {
            format!("{},{}", normal(stream), normal(stream))
        });
        page("cv -y y --table predictions,summary", &data).len() as f64
    };
    assert!(size(40_000) < 1.1 * size(4_000));
}

#[test]
fn an_extension_chooses_the_format_or_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let script = "for e in md HTML; do resamp cv \"$FIXTURES/forty.csv\" -y y -q -o r.$e; head -n 1 r.$e; done";
    assert_eq!(
        shell(script, folder.path()).out,
        "# y from x\n<!DOCTYPE html>\n"
    );
    fails(
        &format!("cv forty.csv -y y -o '{}/r.pdf'", folder.path().display()),
        "",
        2,
        &[".html"],
    );
}

/// A mean of n values has variance σ²/n, and B draws estimate that with the standard error σ²/n · √(2/B).
#[test]
fn the_monte_carlo_error_of_a_variance_has_its_closed_form() {
    let rows = table(
        "biasvar forty.csv -x x --truth x --sigma 2 --degree 0 -B 20000",
        "summary",
        "",
    );
    let ratio = numbers(&rows, "variance_mc_error")[0] / (0.1 * (2.0 / 20_000.0_f64).sqrt());
    assert_close(&[ratio], &[1.0], 0.03, "ratio");
}

#[test]
fn an_unknown_function_is_named_as_one() {
    fails(
        "cv auto.csv -y mpg -x 'bs(weight, df=3)'",
        "",
        2,
        &["no function 'bs'", "spline()"],
    );
    fails(
        "cv auto.csv -y mpg -x 'toupper(name)'",
        "",
        2,
        &["no function 'toupper'"],
    );
    fails(
        "bootstrap auto.csv --stat 'skewness(mpg)'",
        "",
        2,
        &["no function 'skewness'", "auc, portfolio, count, groups"],
    );
}
