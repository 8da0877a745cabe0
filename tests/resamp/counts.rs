//! Poisson regression, offsets, the deviance and the elastic net.

use crate::support::{assert_close, fails, file, numbers, succeeds, table};

const RATES: &str = "-y y -x 'x + z + offset(log(t))' -m poisson";
const TOLERANCE: f64 = 1e-8;

/// The count `y` is observed over the exposure `t`. The level `none` has only zeros.
fn counts() -> String {
    file("x,z,t,y,level,fold", 60, |row| {
        let (x, z, t) = (
            (row * 7 % 13) as f64 / 4.0,
            (row * 5 % 11) as f64 / 2.0,
            1 + row % 4,
        );
        let y = (row * row % 7 + row * 7 % 13) * t / 5;
        let level = if y == 0 { "none" } else { "some" };
        format!("{x},{z},{t},{y},{level},{}", row % 3)
    })
}

fn column(line: &str, name: &str, column: &str) -> Vec<f64> {
    numbers(&table(line, name, counts()), column)
}

#[test]
fn coefficients_deviance_and_baseline_match_statsmodels_glm() {
    let line = format!("cv {RATES} --fold-column fold");
    assert_close(
        &column(&line, "coefficients", "estimate"),
        &[-0.4436470246, 0.5251416370, -0.0354128098],
        TOLERANCE,
        &line,
    );
    let scores = ["estimate", "baseline"].map(|name| column(&line, "summary", name)[0]);
    assert_close(&scores, &[0.4188969837, 1.2644752466], TOLERANCE, &line);
}

#[test]
fn aic_and_bic_match_statsmodels_glm() {
    let line = format!("select {RATES} --degree 1,2 --fold-column fold --criterion aic");
    assert_close(
        &column(&line, "curve", "aic"),
        &[194.3018336751, 195.1422855076],
        TOLERANCE,
        &line,
    );
    assert_close(
        &column(&line, "curve", "bic"),
        &[200.5848673618, 205.6140083187],
        TOLERANCE,
        &line,
    );
    assert!(column(&line, "curve", "cp")[0].is_nan());
}

#[test]
fn other_files_use_their_own_offsets_as_in_statsmodels_glm() {
    let folder = tempfile::tempdir().unwrap();
    let [new, plot] = ["new.csv", "fit.svg"].map(|name| folder.path().join(name));
    std::fs::write(&new, "x,z,t,y\n1,2,10,12\n3,0,0.5,0\n").unwrap();
    let line = format!("cv {RATES} --fold-column fold");
    let predicted = column(&format!("{line} --predict {new:?}"), "new", "predicted");
    assert_close(
        &predicted,
        &[10.1072610937, 1.5505825604],
        TOLERANCE,
        "--predict",
    );
    let test = column(&format!("{line} --test {new:?}"), "summary", "test");
    assert_close(&test, &[1.7176744229], TOLERANCE, "--test");
    succeeds(&format!("{line} --plot-fit {plot:?}"), counts());
    assert!(
        std::fs::read_to_string(plot)
            .unwrap()
            .contains("y per unit of exposure")
    );
}

#[test]
fn parametric_standard_errors_are_near_those_of_statsmodels_glm() {
    let found = column(
        &format!("bootstrap {RATES} --independent --scheme parametric -B 2000"),
        "summary",
        "se",
    );
    let ratios: Vec<f64> = found
        .iter()
        .zip([0.2050975561, 0.0813095333, 0.0397052011])
        .map(|(found, expected)| found / expected)
        .collect();
    assert_close(&ratios, &[1.0; 3], 0.04, "se");
}

#[test]
fn units_change_only_the_intercept() {
    let slopes = |line: &str| {
        column(
            &format!("cv {line} --fold-column fold"),
            "coefficients",
            "estimate",
        )
        .split_off(1)
    };
    for target in ["y*1e12", "y/1e12"] {
        let line = format!("-y {target} -x 'x + z + offset(log(t)) + offset(200)' -m poisson");
        assert_close(&slopes(&line), &slopes(RATES), TOLERANCE, &line);
    }
}

#[test]
fn aliased_columns_and_levels_of_zeros_are_warned_of() {
    let warnings = |features: &str| {
        succeeds(
            &format!("cv -y y -x {features} -m poisson --fold-column fold"),
            counts(),
        )
        .err
    };
    assert!(warnings("x,I(2*x)").contains("combination of earlier features"));
    assert!(warnings("x,level").contains("counts are all 0"));
    assert!(!warnings("x,z").contains("warning"));
    fails(
        "bootstrap -y y -x x,level -m poisson --independent",
        counts(),
        1,
        &["not determined", "all 0"],
    );
}

#[test]
fn a_prediction_that_is_not_positive_leaves_no_deviance() {
    let line = "cv -y y^3 -x x,t --fold-column fold --metric deviance";
    fails(line, counts(), 1, &["cannot be scored", "not positive"]);
    let scores = column(&format!("{line} -m linear,poisson"), "summary", "estimate");
    assert!(scores[0].is_nan() && scores[1] > 0.0);
}

#[test]
fn bad_counts_and_offsets_are_refused() {
    for (options, code, words) in [
        ("-y y-1 -x x -m poisson", 1, "line 2: the target is -1"),
        ("-y y-1 -x x --metric deviance", 1, "not negative"),
        (
            "-y y -x z,offset(log(x)) -m poisson",
            1,
            "in the offset: line 2",
        ),
        (
            "-y y -x x,offset(t) -m poisson,ridge",
            2,
            "ridge cannot use an offset",
        ),
        ("-y y -x x,offset(t)", 2, "linear cannot use an offset"),
        ("-y y -x x:offset(t) -m poisson", 2, "interaction"),
        ("-y y -x x,offset(t,z) -m poisson", 2, "one expression"),
        ("-y y -x x,offset(y) -m poisson", 2, "both the target"),
        (
            "-y y -x x,offset(t) --alt z -m poisson",
            2,
            "different offsets",
        ),
        ("-y y -x x,offset(t) --screen 1 -m poisson", 2, "--screen"),
        ("-y y -x x,offset(t) --metric r2 -m poisson", 2, "r2"),
    ] {
        fails(
            &format!("cv --fold-column fold {options}"),
            counts(),
            code,
            &[words],
        );
    }
}

#[test]
fn analyses_that_do_not_suit_counts_are_refused() {
    for command in [
        "bootstrap --scheme residual",
        "bootstrap --scheme wild",
        "complexity",
    ] {
        fails(&format!("{command} {RATES}"), counts(), 2, &["not counts"]);
    }
    fails(
        "biasvar --truth x --sigma 1 -x x -m poisson",
        counts(),
        2,
        &["not counts"],
    );
    fails(
        "select -y y -x x -m linear,poisson --criterion aic --fold-column fold",
        counts(),
        2,
        &["cannot compare"],
    );
}

#[test]
fn the_elastic_net_matches_scikit_learn_for_numbers_and_classes() {
    for (options, expected) in [
        (
            "-y y --lambda 0.5",
            [2.0503746193, 1.2802233798, -0.1101130995],
        ),
        (
            "-y 'y > 3' --lambda 0.05",
            [-1.6723182177, 1.0923939068, -0.1128072815],
        ),
    ] {
        let line = format!("cv {options} -x x,z -m lasso --l1-ratio 0.3 --fold-column fold");
        assert_close(
            &column(&line, "coefficients", "estimate"),
            &expected,
            TOLERANCE,
            &line,
        );
    }
}

#[test]
fn the_default_path_is_the_lassos_divided_by_the_ratio() {
    let line = "select -y y -x x,z -m lasso --fold-column fold";
    let (with_ratios, lambdas) = (
        format!("{line} --l1-ratio 1,0.25"),
        column(line, "curve", "lambda"),
    );
    let expected: Vec<f64> = [1.0, 0.25]
        .iter()
        .flat_map(|ratio| lambdas.iter().map(move |lambda| lambda / ratio))
        .collect();
    assert_close(
        &column(&with_ratios, "curve", "lambda"),
        &expected,
        TOLERANCE,
        line,
    );
    assert_eq!(
        column(&with_ratios, "curve", "estimate")[..100],
        column(line, "curve", "estimate")
    );
    fails(
        &format!("{line} --l1-ratio 0"),
        counts(),
        2,
        &["--l1-ratio"],
    );
}
