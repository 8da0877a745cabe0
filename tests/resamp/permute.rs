//! Permutation tests.

use crate::support::{assert_close, csv, fails, file, mixed, numbers, succeeds, table};

const UNEQUAL_ARMS: &str =
    "arm,y\na,3.1\na,4.7\na,2.2\na,5.9\na,4.1\na,3.3\na,4.4\nb,9.5\nb,1.2\nb,12.8\nb,7.7\n";
const DIFFERENCE: &str = "permute --stat 'mean(y)' --by arm --baseline a";

fn summary(line: &str, column: &str, input: &str) -> Vec<f64> {
    numbers(&table(line, "summary", input), column)
}

fn null_values(line: &str, column: &str, input: &str) -> Vec<f64> {
    numbers(&table(line, "replicates", input), column)
}

/// The counts are from SciPy's `permutation_test` of Welch's t, over all 330 arrangements.
#[test]
fn unequal_groups_are_enumerated_and_studentized() {
    for (alternative, count) in [("two-sided", 58.0), ("greater", 19.0), ("less", 312.0)] {
        let line = format!("{DIFFERENCE} --alternative {alternative}");
        assert_close(
            &summary(&line, "p_value", UNEQUAL_ARMS),
            &[count / 330.0],
            1e-12,
            alternative,
        );
    }
    let row = &table(DIFFERENCE, "summary", UNEQUAL_ARMS)[0];
    assert!(
        row["exact"] == true && row["replicates"] == 330 && row["mc_error"] == 0.0,
        "{row}"
    );
}

/// The count is from SciPy's `permutation_test` of DiCiccio and Romano's statistic over √(1 − r⁴), on all 720 pairings.
#[test]
fn a_correlation_is_enumerated_and_studentized() {
    let input = "x,y\n1,2\n2,1\n4,6\n5,4\n7,9\n11,8\n";
    let p_value = summary("permute --stat 'cor(x,y)' --shuffle y", "p_value", input);
    assert_close(&p_value, &[22.0 / 720.0], 1e-12, "p");
    // Only the rising and the falling order give a perfect correlation.
    let line = file("x,y", 6, |row| format!("{row},{}", 2 * row));
    let p_value = summary("permute --stat 'cor(x,y)' --shuffle y", "p_value", &line);
    assert_close(&p_value, &[2.0 / 720.0], 1e-12, "perfect");
}

/// With 4 events in 50 against 10 in 1,000, SciPy's `fisher_exact` gives 0.0032.
#[test]
fn rare_events_in_a_small_group_stand_out() {
    let input = file("arm,y", 1050, |row| {
        format!(
            "{},{}",
            if row < 50 { "b" } else { "a" },
            u8::from((46..60).contains(&row))
        )
    });
    for line in [
        DIFFERENCE,
        "permute --stat 'mean(y)' --by arm",
        "permute --stat \"cor(arm=='b',y)\" --shuffle y",
    ] {
        let p_value = summary(line, "p_value", &input)[0];
        assert!((p_value - 0.0032).abs() < 0.002, "{line}: {p_value}");
    }
}

/// Arm b is lower by 2 at both sites, but has most of its rows at the higher one.
#[test]
fn the_finding_gives_the_direction_within_strata() {
    let input = file("site,arm,x,y", 100, |row| {
        let (site, is_treated) = (row / 50, (row % 5 == 0) == (row < 50));
        let y = (10 * site + 2 * usize::from(!is_treated)) as f64 + 0.1 * (row % 7) as f64;
        format!(
            "s{site},{},{},{y}",
            if is_treated { "b" } else { "a" },
            0.5 * site as f64 + f64::from(is_treated)
        )
    });
    for (line, words) in [
        (
            DIFFERENCE,
            "Within each site, mean(y) tends to be lower for arm=b",
        ),
        (
            "permute --stat 'cor(x,y)' --shuffle y",
            "which is lower than",
        ),
    ] {
        let out = succeeds(&format!("{line} --strata site --format markdown"), &input).out;
        assert!(out.contains(words), "{out}");
    }
    let out = succeeds(
        "permute -y y -x x --group site -B 19 --format markdown",
        &input,
    )
    .out;
    assert!(
        out.contains("shuffled within each site") && out.contains("whole clusters"),
        "{out}"
    );
}

/// A fit to a shuffled target never calls the rare class, so its precision is 0/0.
#[test]
fn a_metric_that_shuffles_leave_undefined_spares_the_others() {
    let input = file("x,y", 200, |row| {
        format!(
            "{},{}",
            row * 37 % 200,
            u8::from(row * 37 % 200 > 180 && row % 4 > 0)
        )
    });
    let line = "permute -y y -x x --metric precision,auc -B 19";
    assert!(
        succeeds(line, &input)
            .err
            .contains("undefined in every shuffle")
    );
    assert_eq!(table(line, "summary", &input)[1]["p_value"], 0.05);
}

/// Clusters of equal size carry no more information than their means.
#[test]
fn clusters_move_whole() {
    let rows = UNEQUAL_ARMS
        .lines()
        .skip(1)
        .enumerate()
        .map(|(site, line)| {
            let (arm, y) = line.split_once(',').unwrap();
            let y: f64 = y.parse().unwrap();
            format!(
                "s{site},{arm},{}\ns{site},{arm},{}\n",
                y - site as f64,
                y + site as f64
            )
        });
    let input = "site,arm,y\n".to_owned() + &rows.collect::<String>();
    assert_close(
        &summary(&format!("{DIFFERENCE} --group site"), "p_value", &input),
        &[58.0 / 330.0],
        1e-12,
        "p",
    );
}

/// Each of six complete pairs gains about 2, so only the observed signs and their mirror image are as extreme.
#[test]
fn pairs_without_a_partner_are_left_out() {
    let pair = |id: usize| {
        format!(
            "{id},a,{}\n{id},b,{}",
            id * id,
            (id * id) as f64 + 1.75 + 0.1 * id as f64
        )
    };
    let input = file("id,arm,y", 6, pair) + "8,a,-90\n9,b,\n9,a,-70\n";
    let line = format!("{DIFFERENCE} --group id");
    assert_close(
        &summary(&line, "estimate", &input),
        &[2.0],
        1e-12,
        "estimate",
    );
    assert_close(
        &summary(&line, "p_value", &input),
        &[2.0 / 64.0],
        1e-12,
        "p",
    );
    assert!(succeeds(&line, &input).err.contains("6 complete pairs"));
}

/// Shifting the only marked time through the series gives each value, less the mean of the others, once.
#[test]
fn a_series_is_shifted_in_time_order() {
    let input = file("t,arm,y", 30, |row| {
        let t = row * 7 % 30;
        format!("{t},{},{t}", if t == 0 { "b" } else { "a" })
    });
    let expected: Vec<f64> = (0..30)
        .map(|t| f64::from(t) - f64::from(435 - t) / 29.0)
        .collect();
    assert_close(
        &null_values(&format!("{DIFFERENCE} --time t"), "mean(y) b", &input),
        &expected,
        1e-12,
        "shifts",
    );
}

/// A third group that copies the second leaves its p-value as it is, and adjusts it by Šidák's closed form.
#[test]
fn each_contrast_has_shuffles_of_its_own() {
    let input = format!("{UNEQUAL_ARMS}c,9.5\nc,1.2\nc,12.8\nc,7.7\n");
    let [raw, adjusted] =
        ["p_value", "p_adjusted"].map(|column| summary(DIFFERENCE, column, &input));
    let p_value: f64 = 58.0 / 330.0;
    assert_close(&raw, &[p_value; 2], 1e-12, "raw");
    assert_close(
        &adjusted,
        &[1.0 - (1.0 - p_value).powi(2); 2],
        1e-12,
        "adjusted",
    );
}

#[test]
fn copies_of_an_outcome_cost_no_adjustment() {
    let line = format!("{DIFFERENCE} --stat 'mean(3*y+1)'");
    assert_close(
        &summary(&line, "p_adjusted", UNEQUAL_ARMS),
        &[58.0 / 330.0; 2],
        1e-12,
        "p",
    );
}

/// The plain statistics of `bootstrap` are the reference, each on its own complete rows.
#[test]
fn every_kind_of_statistic_has_its_plain_difference() {
    let data = csv(&mixed(150, 2));
    let options = "--stat 'mean(gaps)' --stat 'sd(a)' --stat 'median(y)' --stat 'cor(a,y)' --stat 'spearman(a,y)' \
                   --stat 'sum(b)/sum(b+a)' --by two --baseline down --independent -B 199";
    let mut contrasts = table(
        &format!("bootstrap {options} --interval percentile"),
        "summary",
        &data,
    );
    contrasts.retain(|row| row["contrast"] == "difference");
    assert_close(
        &summary(&format!("permute {options}"), "estimate", &data),
        &numbers(&contrasts, "estimate"),
        1e-10,
        "estimates",
    );
}

/// Multiplying by 1 takes a statistic off its shortcut.
#[test]
fn shuffled_products_equal_the_plain_statistics() {
    let data = csv(&mixed(80, 3));
    for statistic in ["cor(a,y)", "cov(y^2,b)", "spearman(tied,y)"] {
        for strata in ["", "--strata level"] {
            let line = format!(
                "permute --stat 'quick={statistic}' --stat 'plain=1*{statistic}' --shuffle y --independent -B 50 {strata}"
            );
            assert_close(
                &null_values(&line, "quick", &data),
                &null_values(&line, "plain", &data),
                1e-11,
                &line,
            );
        }
    }
}

/// Weights of 1 take least squares off the fixed design, so that every shuffle is validated from the start.
#[test]
fn a_fixed_design_equals_validating_again() {
    let data = csv(&mixed(120, 4));
    for options in [
        "-x a,b,level --degree 1..3 -k 4 --repeats 2",
        "-x 'a + I(2*a) + b' --holdout 0.3",
        "-x a,b --group site -k 5",
        "-x 'spline(a,3)' --fold-column fold",
        "-x a,gaps --missing impute",
    ] {
        for metric in ["mae", "r2"] {
            let line = format!("permute -y y {options} --metric {metric} --independent -B 20");
            let plain = null_values(&format!("{line} --weights 'I(1+0*a)'"), metric, &data);
            assert_close(&null_values(&line, metric, &data), &plain, 1e-9, &line);
        }
    }
}

#[test]
fn a_model_is_scored_as_in_cv() {
    let data = csv(&mixed(100, 5));
    for options in [
        "-y y -m lasso",
        "-y two -m knn --metric auc",
        "-y three -m lda",
        "-y y --time b -k 3",
        "-y y --screen 1,2",
    ] {
        let options = format!("{options} -x a,tied --independent");
        let estimates = summary(&format!("cv {options}"), "estimate", &data);
        let best = estimates.into_iter().fold(f64::INFINITY, f64::min);
        assert_close(
            &summary(&format!("permute {options} -B 39"), "estimate", &data),
            &[best],
            1e-10,
            &options,
        );
    }
}

#[test]
fn threads_change_nothing() {
    let data = csv(&mixed(400, 6));
    for options in [
        "--stat 'mean(y)' --by two --baseline up",
        "--stat 'var(y)' --by level",
        "--stat 'cor(a,b)' --shuffle b",
        "-y y -x a,b",
    ] {
        let [one, three] = [1, 3].map(|threads| {
            succeeds(
                &format!("permute {options} --independent -B 300 --table replicates -j {threads}"),
                &data,
            )
            .out
        });
        assert_eq!(one, three, "{options}");
    }
}

#[test]
fn the_finding_claims_no_more_than_it_can() {
    let strong = succeeds(
        "permute iris.csv --stat 'mean(petal_width)' --by species --format table",
        "",
    )
    .out;
    assert!(
        strong.contains("p = 0.0001, the least that 9999 shuffles can give"),
        "{strong}"
    );
    let weak = succeeds(&format!("{DIFFERENCE} --format table"), UNEQUAL_ARMS).out;
    assert!(
        weak.contains("3.843 higher for arm=b") && weak.contains("nor do they rule one out"),
        "{weak}"
    );
}

#[test]
fn hopeless_tests_get_plain_messages() {
    fails(DIFFERENCE, "arm,y\na,1\na,2\na,4\n", 1, &["only one group"]);
    fails(
        DIFFERENCE,
        "arm,y\na,0.1\na,0.1\nb,0.1\nb,0.1\nb,0.1\n",
        1,
        &["constant"],
    );
    fails(
        "permute --stat 'mean(y)' --by arm",
        "arm,y\na,0.1\na,0.1\nb,0.1\nb,0.1\nb,0.1\n",
        1,
        &["constant"],
    );
    fails(
        "permute --stat 'mean(y)' --shuffle y",
        UNEQUAL_ARMS,
        1,
        &["constant"],
    );
    fails(
        &format!("{DIFFERENCE} --strata arm"),
        UNEQUAL_ARMS,
        1,
        &["only one arrangement"],
    );
    fails(
        "permute --stat 'mean(y)'",
        UNEQUAL_ARMS,
        2,
        &["nothing to shuffle"],
    );
    fails(
        "permute --stat 'mean(y)' --shuffle arm",
        UNEQUAL_ARMS,
        2,
        &["does not use"],
    );
    fails(
        &format!("{DIFFERENCE} -k 5"),
        UNEQUAL_ARMS,
        2,
        &["no effect"],
    );
    fails(
        "permute series.csv --stat 'cor(x,y)' --shuffle y",
        "",
        1,
        &["--time"],
    );
    fails(
        "permute series.csv -y y -x 'lag(y,1)' --time date -q",
        "",
        2,
        &["naive"],
    );
    let few = succeeds(DIFFERENCE, "arm,y\na,1\na,2\na,4\nb,7\nb,9\nb,8\n").err;
    assert!(few.contains("the least possible p-value is 0.1"), "{few}");
}
