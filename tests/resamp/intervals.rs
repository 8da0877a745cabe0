//! The default intervals against closed forms. How often they cover is measured by `benches/coverage.py`.

use serde_json::Value;

use crate::support::{
    assert_close, csv, fails, file, mixed, normal, numbers, stream, succeeds, table,
};

fn ends(row: &Value, prefix: &str) -> [f64; 2] {
    ["lower", "upper"].map(|end| row[format!("{prefix}{end}")].as_f64().unwrap_or(f64::NAN))
}

/// R's binom.test(3, 50) gives these ends.
#[test]
fn a_share_is_binomial_however_it_is_written() {
    let (lower, upper) = (0.012_548_587_835, 0.165_481_946_604);
    let data = file("hit,said,size,tested", 80, |row| {
        format!(
            "{},{},{row},{}",
            u8::from(row < 3),
            if row < 3 { "yes" } else { "no" },
            u8::from(row < 50)
        )
    });
    let interval = |line: &str| {
        ends(
            &table(&format!("bootstrap {line}"), "summary", &data)[0],
            "",
        )
    };
    for statistic in [
        "mean(hit)",
        "mean(said)",
        "mean(size<3)",
        "sum(hit)/count()",
        "1-mean(size>2)",
    ] {
        assert_close(
            &interval(&format!("--stat {statistic} --where tested")),
            &[lower, upper],
            1e-9,
            statistic,
        );
    }
    assert_close(
        &interval("--stat 100*sum(hit)/sum(tested)"),
        &[100.0 * lower, 100.0 * upper],
        1e-9,
        "of a part",
    );
}

/// Newcombe (1998) gives these ends for the paired table 36, 12, 2, 0 by his tenth method.
#[test]
fn paired_shares_get_newcombes_interval() {
    let data = file("a,b", 50, |row| {
        format!(
            "{},{}",
            u8::from(row < 48),
            u8::from(!(36..48).contains(&row))
        )
    });
    let summary = table("bootstrap --stat mean(a)-mean(b)", "summary", data);
    assert_close(
        &ends(&summary[0], ""),
        &[0.0569, 0.3404],
        1e-4,
        "difference",
    );
}

/// All 100 rows lie below the 0.99 quantile 37% of the time, and P(Binomial(100, 0.99) ≤ 96) is 0.018.
#[test]
fn an_end_that_the_data_cannot_bound_is_null() {
    let data = file("x", 100, |row| (row + 1).to_string());
    let summary = table(
        "bootstrap --stat quantile(x,0.99) --stat max(x) --stat min(x)",
        "summary",
        &data,
    );
    assert_close(
        &numbers(&summary, "lower"),
        &[97.0, 100.0, f64::NAN],
        0.0,
        "lower",
    );
    assert_close(
        &numbers(&summary, "upper"),
        &[f64::NAN, f64::NAN, 1.0],
        0.0,
        "upper",
    );
    let said = |statistic: &str| {
        succeeds(
            &format!("bootstrap --stat {statistic} --format table"),
            &data,
        )
        .out
    };
    assert!(said("max(x)").contains("at least 100") && said("min(x)").contains("at most 1,"));
    assert!(
        said("max(x)-min(x)").contains("at least") && said("1/mean(x-50)").contains("cannot bound")
    );
    assert!(said("1/mean(x)").contains("95% interval"));
}

#[test]
fn a_ratio_to_a_baseline_near_zero_has_no_ends() {
    let data = file("arm,x", 40, |row| {
        format!("{},{}", row % 2, (row as f64).sin() + (row % 2) as f64)
    });
    let summary = table(
        "bootstrap --stat mean(x) --by arm --baseline 0",
        "summary",
        data,
    );
    assert!(
        ends(&summary[2], "").iter().all(|end| end.is_finite()),
        "{summary:?}"
    );
    assert!(
        ends(&summary[3], "").iter().all(|end| end.is_nan()),
        "{summary:?}"
    );
}

#[test]
fn the_lasso_reports_how_often_a_term_is_kept() {
    let stream = &mut stream(1);
    let data = file("a,b,y", 200, |_| {
        let a = normal(stream);
        format!("{a},{},{}", normal(stream), 2.0 * a + normal(stream))
    });
    let summary = table(
        "bootstrap -y y -m lasso --lambda 0.6 -B 999",
        "summary",
        data,
    );
    assert_eq!(numbers(&summary, "kept"), [1.0, 1.0, 0.0]);
    assert!(summary[2]["lower"].is_null() && summary[2]["upper"].is_null());
}

/// Ten copies of each row hold no more than the row does, so the result is that of the rows alone.
#[test]
fn the_unit_of_a_holdout_a_test_set_and_the_bootstrap_is_the_group() {
    let copies = |times: usize| {
        file("g,x,y", 60 * times, |row| {
            let group = (row / times) as f64;
            format!(
                "{group},{},{}",
                group.sin(),
                group.sin() + (group * group).cos()
            )
        })
    };
    for (split, prefix) in [
        ("--holdout 0.3", ""),
        ("--bootstrap", ""),
        ("--test-share 0.3", "test_"),
    ] {
        let [once, tenfold] = [1, 10].map(|times| {
            let row = table(
                &format!("cv -y y --group g {split}"),
                "summary",
                copies(times),
            )
            .pop()
            .unwrap();
            [&ends(&row, prefix)[..], &[row["se"].as_f64().unwrap()]].concat()
        });
        assert!(once.iter().all(|value| value.is_finite()));
        assert_close(&tenfold, &once, 1e-9, split);
    }
}

/// The share of a class of 60 in 1,000 rows has the binomial interval 0.047 to 0.076 by Wilson's formula.
#[test]
fn stratified_folds_do_not_hide_the_doubt_about_a_rare_class() {
    let data = file("x,y", 1000, |row| {
        format!("{},{}", (row as f64).sin(), u8::from(row < 60))
    });
    let [lower, upper] = ends(&table("cv -y y", "summary", data)[0], "");
    assert!(
        (0.044..0.047).contains(&lower) && (0.076..0.080).contains(&upper),
        "{lower} to {upper}"
    );
}

/// The squared errors of normal noise have a relative standard error of √(2/n), which refitting raises by √1.1.
#[test]
fn pooling_many_rows_keeps_the_standard_error() {
    let stream = &mut stream(2);
    let data = file("x,y", 40_000, |row| format!("{row},{}", normal(stream)));
    let [lower, upper] = ends(&table("cv -y y", "summary", data)[0], "");
    assert_close(
        &[(upper / lower).ln() / 2.0 / 1.96 / (2.2_f64 / 40_000.0).sqrt()],
        &[1.0],
        0.025,
        "width",
    );
}

#[test]
fn select_chooses_classifiers_by_brier_and_shows_the_error() {
    let selected = table(
        "select -y two -x a,b -m logistic,lda",
        "selected",
        csv(&mixed(60, 1)),
    );
    assert_eq!(
        selected
            .iter()
            .map(|row| row["metric"].as_str().unwrap())
            .collect::<Vec<_>>(),
        ["brier", "error"]
    );
}

#[test]
fn notes_never_crowd_out_a_warning() {
    let names: String = (0..13).map(|column| format!(",e{column}")).collect();
    // Each column's currency gets a note, and the last group has strata of two rows.
    let text = file(&format!("g,s{names}"), 60, |row| {
        format!(
            "{},s{}{}",
            row / 20,
            if row < 40 { 0 } else { row / 2 },
            format!(",${row}").repeat(13)
        )
    });
    let said = succeeds("bootstrap --by g --strata s -B 39 --independent", text).err;
    assert!(
        said.matches("note:").count() >= 12 && said.contains("the strata hold fewer than 10"),
        "{said}"
    );
}

#[test]
fn the_levels_that_block_a_logistic_bootstrap_are_named() {
    let data = |events: usize| {
        file("site,y", 106, |row| match row.checked_sub(100) {
            Some(rare) => format!("tiny,{}", u8::from(rare < events)),
            None => format!("big,{}", row % 2),
        })
    };
    fails(
        "bootstrap -y y",
        data(0),
        1,
        &["'site=tiny' (6 rows, 0 of class '1')", "-m ridge"],
    );
    let said = succeeds("bootstrap -y y -B 199", data(1)).err;
    assert!(
        said.contains("replicates failed") && said.contains("'site=tiny' (6 rows, 1 of class '1')"),
        "{said}"
    );
}

#[test]
fn a_share_may_be_scaled_inside_its_mean() {
    let data = file("arm,event", 100, |row| {
        format!("{},{}", row % 2, u8::from(row % 26 == 1))
    });
    for options in ["--where arm==0", "--by arm --baseline 0"] {
        let limits = |statistic: &str| {
            let summary = table(
                &format!("bootstrap --stat {statistic} {options}"),
                "summary",
                &data,
            );
            [numbers(&summary, "lower"), numbers(&summary, "upper")].concat()
        };
        for inside in ["mean(100*event)", "mean((event>0)/0.01)"] {
            assert_close(&limits(inside), &limits("100*mean(event)"), 1e-9, inside);
        }
    }
}
