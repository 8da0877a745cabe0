//! Splines and principal components are right, and are learned from the training rows alone.

use crate::support::{assert_close, csv, fails, file, mixed, numbers, shell, succeeds, table};

/// In R, with `i <- 0:39`: `x = (i*37)%%101/10`, `z = (i*i)%%17`, `w = (i*7)%%13 + x/2`, `t = pmax(0, i-15)`,
/// `g = c("a","b")[i%%2+1]` and `y = (i*i*i)%%23/4 + x`. `gaps` is `x` without every seventh cell.
fn forty_rows() -> String {
    file("x,z,w,t,g,gaps,one,y", 40, |i| {
        let x = (i * 37 % 101) as f64 / 10.0;
        let (z, w) = (i * i % 17, (i * 7 % 13) as f64 + x / 2.0);
        let (t, g) = (i.saturating_sub(15), ["a", "b"][i % 2]);
        let gaps = if i % 7 == 3 {
            String::new()
        } else {
            x.to_string()
        };
        let y = (i * i * i % 23) as f64 / 4.0 + x;
        format!("{x},{z},{w},{t},{g},{gaps},0.1,{y}")
    })
}

/// Checks the coefficients of the fit to all rows, and returns their names.
#[track_caller]
fn assert_coefficients(options: &str, input: &str, expected: &[f64]) -> Vec<String> {
    let rows = table(
        &format!("cv -y y --independent {options}"),
        "coefficients",
        input,
    );
    assert_close(&numbers(&rows, "estimate"), expected, 1e-9, options);
    rows.iter()
        .map(|row| row["term"].as_str().unwrap().into())
        .collect()
}

/// The values are `coef(lm(y ~ ns(x, df)))` in R 4.2.2.
#[test]
fn spline_coefficients_are_those_of_r() {
    let by_df: [&[f64]; 5] = [
        &[2.55204921921, 12.623435763],
        &[2.61564503617, 11.595587691, 7.96166084246],
        &[2.70858621558, 5.84634972662, 11.4304601311, 8.24566854775],
        &[
            3.07056037891,
            5.39771447429,
            5.91055255358,
            9.73583746371,
            9.40224484773,
        ],
        &[
            2.4922466041,
            2.47365293215,
            8.31835708007,
            5.34877511618,
            11.8854336873,
            9.76108091762,
        ],
    ];
    for (expected, df) in by_df.into_iter().zip(1..) {
        let names = assert_coefficients(&format!("-x 'spline(x,{df})'"), &forty_rows(), expected);
        assert_eq!(names[df], format!("spline(x, {df}){df}"));
    }
}

/// The values are `coef(lm(y ~ ns(log(z+1), 2) * g))` in R 4.2.2.
#[test]
fn a_spline_of_an_expression_interacts() {
    let expected = [
        6.52902364898,
        1.88469540827,
        4.38836465403,
        -0.526767585635,
        0.119283476358,
        -0.483112781062,
    ];
    assert_coefficients("-x 'spline(log(z+1), df = 2)*g'", &forty_rows(), &expected);
}

/// The values are `coef(lm(y ~ ns(gaps, 3)))` in R 4.2.2, with the median in the missing cells.
#[test]
fn knots_are_placed_after_imputation() {
    let expected = [3.06579791535, 5.8357974854, 10.2134451508, 8.18527824846];
    assert_coefficients(
        "-x 'spline(gaps,3)' --missing impute",
        &forty_rows(),
        &expected,
    );
}

/// The values are `coef(lm(y ~ ns(t, knots = c(4.5, 14.25))))` in R 4.2.2. The first quartile is the minimum.
#[test]
fn tied_knots_are_merged_with_a_warning() {
    let expected = [
        7.13305421434,
        1.54647843045,
        1.22101752903,
        -0.0497435142586,
        f64::NAN,
    ];
    assert_coefficients("-x 'spline(t,4)'", &forty_rows(), &expected);
    let outcome = succeeds("cv -y y --independent -x 'spline(t,4)'", forty_rows());
    assert!(outcome.err.contains("'spline(t, 4)' has tied knots"));
    assert_coefficients(
        "-x 'spline(one,2)'",
        &forty_rows(),
        &[7.5975, f64::NAN, f64::NAN],
    );
}

/// The values are `predict(lm(y ~ ns(x, 4)), data.frame(x = c(-5, 3.3, 20)))` in R 4.2.2.
#[cfg(unix)]
#[test]
fn a_spline_is_linear_beyond_its_knots() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rows.csv"), forty_rows()).unwrap();
    std::fs::write(folder.path().join("new.csv"), "x\n-5\n3.3\n20\n").unwrap();
    let script = "resamp cv rows.csv -y y -x 'spline(x,4)' --predict new.csv --format csv";
    let printed = shell(script, folder.path()).out;
    let second_cell = |line: &str| line.split(',').nth(1)?.parse().ok();
    let predicted: Vec<f64> = printed.lines().filter_map(second_cell).collect();
    assert_close(
        &predicted,
        &[0.785741788428, 5.75764717912, 28.0308819663],
        1e-9,
        &printed,
    );
}

/// The values are from scikit-learn's `make_pipeline(StandardScaler(), PCA(3), LinearRegression())`.
#[test]
fn component_coefficients_are_those_of_scikit_learn() {
    let tall = [7.5975, 2.11463382693, -0.268182496009, -0.507880576254];
    let names = assert_coefficients("-x x,z,w,t --pca 3", &forty_rows(), &tall);
    assert_eq!(names, ["(intercept)", "PC1", "PC2", "PC3"]);
    assert_coefficients("-x x,one,z,w,t --pca 3", &forty_rows(), &tall);

    let header: String = (0..30).map(|j| format!("x{j},")).collect();
    let wide = file(&(header + "y"), 12, |i| {
        let cell = |j: usize| format!("{},", (i * i * (j + 1) + i * j * j + j) % 31);
        (0..30).map(cell).collect::<String>() + &(i % 5).to_string()
    });
    let features: Vec<String> = (0..30).map(|j| format!("x{j}")).collect();
    let options = format!("-x {} --pca 3", features.join(","));
    assert_coefficients(
        &options,
        &wide,
        &[1.75, -0.0934255757243, -0.176565271685, -0.135102810924],
    );
}

#[test]
fn components_beyond_the_rank_add_nothing() {
    for model in ["linear", "ridge --lambda 0.1", "knn", "loess"] {
        let line = format!("cv -y y -x 'x,z,I(x+z),one' --pca 2,4 -m {model}");
        let scores = numbers(&table(&line, "summary", forty_rows()), "estimate");
        assert!(scores[0].is_finite());
        assert_close(&scores[1..], &scores[..1], 1e-9, model);
    }
}

/// Lists each model with each step, and with the column of predictions to compare.
fn pipelines() -> Vec<(String, &'static str)> {
    let models = [
        ("-y y", "predicted"),
        ("-y y -m ridge --lambda 0.1", "predicted"),
        ("-y y -m lasso --lambda 0.01", "predicted"),
        ("-y y -m knn", "predicted"),
        ("-y y -m loess --degree 1", "predicted"),
        ("-y two", "p_up"),
        ("-y two -m lda", "p_up"),
        ("-y two -m qda", "p_up"),
    ];
    let steps = [
        "-x 'spline(a,3)'",
        "-x 'spline(a,3),b' --screen 2",
        "-x a,b,tied,level --pca 2",
        "-x 'spline(gaps,2),b' --missing impute --pca 2",
    ];
    let with_steps = |(model, column)| steps.map(|step| (format!("{model} {step}"), column));
    models.into_iter().flat_map(with_steps).collect()
}

#[test]
fn held_out_rows_change_nothing_that_is_learned() {
    let records = mixed(80, 1);
    let mut changed = records.clone();
    // These rows share a fold with the first, whose prediction must therefore stay.
    for record in changed.iter_mut().step_by(4).skip(1) {
        record.x = record.x.map(|value| 3.0 * value + 1.0);
    }
    for (options, column) in pipelines() {
        let line = format!("cv {options} --fold-column fold");
        let [before, after] = [&records, &changed]
            .map(|rows| numbers(&table(&line, "predictions", csv(rows)), column));
        assert_eq!(before[0], after[0], "{line}");
        assert_ne!(before, after, "{line}");
    }
}

#[test]
fn leave_one_out_equals_plain_refits() {
    let records = mixed(40, 2);
    let text = csv(&records);
    let lines: Vec<&str> = text.lines().collect();
    let folder = tempfile::tempdir().unwrap();
    let new = folder.path().join("new.csv");
    std::fs::write(&new, lines[..2].join("\n")).unwrap();
    let others = [&lines[..1], &lines[2..]].concat().join("\n");
    for (options, column) in pipelines() {
        let held_out = table(
            &format!("loocv {options} --independent"),
            "predictions",
            &text,
        );
        let line = format!(
            "cv {options} --independent --format csv --predict '{}'",
            new.display()
        );
        let printed = succeeds(&line, &others).out;
        let (header, cells) = printed.trim().split_once('\n').unwrap();
        let mut named = header.split(',').zip(cells.split(','));
        let refit = named.find(|&(name, _)| name == column).unwrap().1;
        assert_close(
            &numbers(&held_out, column)[..1],
            &[refit.parse().unwrap()],
            1e-9,
            &options,
        );
    }
}

#[test]
fn bad_requests_are_refused() {
    for (options, code, words) in [
        ("-x 'spline(x)'", 2, "spline(x, 4)"),
        ("-x 'spline(2,3)'", 2, "takes a column"),
        ("-x 'spline(x,0)'", 2, "from 1 to 100"),
        ("-x 'spline(x,2.5)'", 2, "'2.5'"),
        ("-x 'spline(x,z)'", 2, "whole number"),
        ("-x 'log(spline(x,2))'", 2, "per-row"),
        ("-x 'spline(g,3)'", 1, "'g' is categorical"),
        ("-x 'spline(x,3)' --command true", 2, "cannot hold spline()"),
        ("-x x,z --pca 3", 1, "2 features"),
        ("-x x,z --pca 1 --command true", 2, "--pca"),
        ("-x x,z --pca 1 --screen 1", 2, "--pca"),
    ] {
        fails(&format!("cv -y y {options}"), forty_rows(), code, &[words]);
    }
}
