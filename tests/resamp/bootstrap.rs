//! The bootstrap's shortcuts against its definitions, and its intervals against closed forms.

use rand::RngExt;
use resamp::data::Keys;
use resamp::expr::NamedColumns;
use resamp::input::Names;
use resamp::resample::{BlockScheme, Resampler, Units, politis_white};
use resamp::rows::{Count, Factor, Rows, expand, total};
use resamp::statistic::{Statistic, StatisticColumns, Weighted};

use crate::support::{
    FIXTURES, assert_close, fails, file, normal, numbers, stream, succeeds, table,
};

const STATISTICS: &str = "mean(x) sum(x)/groups() count() var(x) sd(y) cov(x,y) cor(x,y) portfolio(x,y) median(x) quantile(y,0.9) \
    iqr(x) mad(x) trimmed_mean(x,0.2) min(x) max(y) spearman(x,y) mean(x>mean(x)) mean(x^2)/median(abs(y)+1)";

#[test]
fn counts_and_downdates_give_the_plain_statistic() {
    let (names, stream) = (Names::new(vec!["x".into(), "y".into()]), &mut stream(1));
    for case in 0..40 {
        let rows = stream.random_range(4..if case < 38 { 40 } else { 700 });
        let mut x: Vec<f64> = (0..rows)
            .map(|_| 1e4 + (3.0 * normal(stream)).round())
            .collect();
        x[0] *= if case % 5 == 0 { 1e3 } else { 1.0 };
        let y: Vec<f64> = (0..rows).map(|_| normal(stream)).collect();
        let groups = (case % 2 == 1).then(|| Factor {
            codes: (0..rows as u32).map(|row| row / 3).collect(),
            levels: vec![String::new(); rows].into(),
        });
        let resampler = Resampler::new(
            Units::new(
                &Keys {
                    groups,
                    ..Keys::default()
                },
                rows,
            ),
            None,
        );
        for text in STATISTICS.split_whitespace() {
            let statistic = Statistic::parse(text, &names).unwrap();
            let sheet = StatisticColumns::read(
                [&statistic],
                &mut NamedColumns {
                    names: &names,
                    values: vec![x.clone().into(), y.clone().into()],
                    height: rows,
                },
            )
            .unwrap();
            let plainly = |counts: &[Count]| {
                statistic
                    .of(&sheet.take(
                        Rows::List(&expand(&resampler.units.spread(counts.to_vec()))),
                        total(counts),
                    ))
                    .unwrap()
            };
            let weighted = Weighted::new(
                std::slice::from_ref(&statistic),
                sheet.take(Rows::all(rows), resampler.units.count),
                resampler.units.of_row.clone(),
            )
            .unwrap();
            let counts = resampler.draw(stream);
            assert_close(
                &weighted.values(&[&counts])[0],
                &[plainly(&counts)],
                1e-8,
                text,
            );
            for (unit, &value) in weighted
                .downdates()
                .then(|| weighted.without_each(&counts))
                .iter()
                .flat_map(|values| values[0].iter().enumerate())
                .filter(|(unit, _)| counts[*unit] > 0)
            {
                let mut reduced = counts.clone();
                reduced[unit] -= 1;
                assert_close(
                    &[value],
                    &[plainly(&reduced)],
                    1e-8,
                    &format!("{text} without unit {unit}"),
                );
            }
        }
    }
}

/// Beside another statistic, a quantile is computed from whole resamples. Kolmogorov and Smirnov's bound is at 1e-6.
#[test]
fn a_lone_quantile_has_the_distribution_of_plain_resamples() {
    for statistic in ["median(y)", "quantile(y,0.83)"] {
        let [direct, plain] = ["", "--stat mean(y)"].map(|other| {
            resamp::rows::sorted(&numbers(
                &table(
                    &format!("bootstrap forty.csv --stat q={statistic} {other} -B 40000"),
                    "replicates",
                    "",
                ),
                "q",
            ))
        });
        let gap = |value: &f64| {
            direct
                .partition_point(|own| own <= value)
                .abs_diff(plain.partition_point(|own| own <= value))
        };
        assert!(
            direct != plain
                && (direct.iter().map(gap).max().unwrap() as f64) < 2.7 * (2.0 * 40000_f64).sqrt(),
            "{statistic}"
        );
    }
}

/// From R: mad, IQR and mean(trim = 0.1) of skewed.csv.
#[test]
fn robust_statistics_are_those_of_r() {
    assert_close(
        &numbers(
            &table(
                "bootstrap skewed.csv --stat mad(x) --stat iqr(x) --stat trimmed_mean(x,0.1)",
                "summary",
                "",
            ),
            "estimate",
        ),
        &[1.25783784, 2.1831, 2.04717142857143],
        1e-12,
        "estimates",
    );
}

/// From arch.bootstrap.optimal_block_length.
#[test]
fn the_block_length_is_that_of_arch() {
    let text = std::fs::read_to_string(format!("{FIXTURES}/series.csv")).unwrap();
    let series: Vec<f64> = text
        .lines()
        .skip(1)
        .map(|line| line.split(',').nth(1).unwrap().parse().unwrap())
        .collect();
    assert_close(
        &[BlockScheme::Stationary, BlockScheme::Circular].map(|runs| politis_white(&series, runs)),
        &[31.417082003322516, 36.0],
        1e-9,
        "lengths",
    );
}

/// For 20 rows, P(Binomial(20, ½) ≤ 5) is 0.021 and P(… ≤ 6) is 0.058, so the ends are the 6th and the 15th.
#[test]
fn the_order_interval_is_binomial() {
    let summary = table(
        "bootstrap --stat median(x)",
        "summary",
        (1..=20).fold("x\n".to_owned(), |text, value| format!("{text}{value}\n")),
    );
    assert!(
        summary[0]["interval"] == "order" && summary[0]["lower"] == 6 && summary[0]["upper"] == 15,
        "{summary:?}"
    );
}

/// From R: t.test(y ~ arm) on trial.csv, and the paired t.test on visits.csv.
#[test]
fn t_intervals_of_differences_are_those_of_r() {
    let ends = |line: &str| {
        let summary = table(&format!("bootstrap {line} --interval t"), "summary", "");
        ["lower", "upper"].map(|end| numbers(&summary, end)[2])
    };
    assert_close(
        &ends("trial.csv --stat mean(y) --by arm --baseline control"),
        &[-4.94967783720008, 5.24317783720008],
        1e-8,
        "Welch",
    );
    assert_close(
        &ends("visits.csv --stat mean(weight) --by visit --baseline before --group mouse"),
        &[0.935245476769749, 1.41189738037311],
        1e-8,
        "paired",
    );
}

#[test]
fn each_statistic_loses_only_its_own_rows() {
    let summary = table(
        "bootstrap --stat mean(a) --stat mean(b) --stat mean(a+b)",
        "summary",
        "a,b\n1,NA\n2,4\n,6\n6,8\n",
    );
    assert_eq!(
        (numbers(&summary, "n"), numbers(&summary, "estimate")),
        (vec![3.0, 3.0, 2.0], vec![3.0, 6.0, 10.0])
    );
}

/// A resample of three rows is constant one time in nine.
#[test]
fn failed_replicates_are_counted_and_too_few_rows_are_named() {
    let (line, data) = ("bootstrap --stat cor(x,y)", "x,y\n1,2\n2,1\n4,5\n");
    assert_close(
        &numbers(&table(line, "summary", data), "failed"),
        &[9999.0 / 9.0],
        0.12,
        "failed",
    );
    let said = succeeds(line, data).err;
    assert!(
        said.contains("replicates failed") && said.contains("too few rows"),
        "{said}"
    );
}

#[test]
fn too_few_replicates_are_never_cut_off_silently() {
    fails(
        "bootstrap skewed.csv -B 99 --level 0.99",
        "",
        2,
        &["-B 99", "-B 199"],
    );
    assert!(
        succeeds("bootstrap skewed.csv -B 39 --interval bca", "")
            .err
            .contains("raise -B")
    );
}

#[test]
fn every_interval_works_under_every_scheme_that_suits_it() {
    let (plain, runs) = (
        "normal,basic,percentile,bca,expanded,z,t,studentized",
        "normal,basic,percentile,bca,expanded,z,t",
    );
    let subjects = [
        "--stat mean(y) --stat spearman(x,y)",
        "-y y -x x",
        "-y y -x x -m ridge --lambda 0.1",
        "-y y -x x -m lasso --lambda 0.01",
        "-y y>0 -x x",
    ];
    for subject in subjects {
        let schemes = [
            ("rows", plain),
            ("rows --group site", plain),
            ("rows --strata site", plain),
            ("parametric", plain),
            ("block", runs),
            ("circular", runs),
            ("stationary", runs),
            ("residual", plain),
            ("wild", plain),
        ];
        for (scheme, intervals) in &schemes[..if subject.starts_with("-y y ") { 9 } else { 7 }] {
            let summary = table(
                &format!(
                    "bootstrap sites.csv {subject} --scheme {scheme} --interval {intervals} -B 199"
                ),
                "summary",
                "",
            );
            let surrounds = |row: &serde_json::Value| {
                row["lower"]
                    .as_f64()
                    .is_some_and(|lower| Some(lower) < row["estimate"].as_f64())
                    && row["estimate"].as_f64() < row["upper"].as_f64()
            };
            assert!(
                summary.iter().all(surrounds),
                "{subject} {scheme}: {summary:?}"
            );
        }
    }
}

/// Student's sleep data. Some resamples have a mean of 0, or all but, and their ratios are wild.
#[test]
fn wild_replicates_do_not_collapse_an_interval() {
    for tiny in ["", "+1e-16"] {
        let summary = table(
            &format!("bootstrap --stat 1/(mean(x){tiny}) --interval expanded,bca"),
            "summary",
            "x\n0.7\n-1.6\n-0.2\n-1.2\n-0.1\n3.4\n3.7\n0.8\n0\n2\n",
        );
        assert!(
            numbers(&summary, "lower")
                .iter()
                .zip(numbers(&summary, "upper"))
                .all(|(lower, upper)| upper - lower > 3.0),
            "{summary:?}"
        );
    }
}

/// Of the six pairs, the positive row wins four and ties one.
#[test]
fn auc_counts_pairs_and_a_perfect_one_has_a_lower_end() {
    let rows = table(
        "bootstrap --stat auc(y,s)",
        "summary",
        "y,s\n0,1\n0,3\n0,2\n1,2\n1,4\n",
    );
    assert_close(&numbers(&rows, "estimate"), &[4.5 / 6.0], 1e-12, "pairs");
    // Wilson's lower end for ten successes in ten is 10 / (10 + z²).
    let perfect = file("y,s", 30, |row| {
        format!("{},{}", u8::from(row >= 20), row * row)
    });
    let rows = table("bootstrap --stat auc(y,s)", "summary", &perfect);
    assert_close(
        &numbers(&rows, "lower"),
        &[10.0 / 13.841458820694124],
        1e-9,
        "Wilson",
    );
    fails(
        "bootstrap --stat auc(s,y)",
        &perfect,
        1,
        &["labels of 0 and 1"],
    );
}

#[test]
fn by_crosses_several_columns() {
    let data = file("a,b,y", 40, |row| {
        format!(
            "{},{},{}",
            ["p", "q"][row % 2],
            ["u", "v"][row / 20],
            row % 2 + 10 * (row / 20) + row / 2 % 2
        )
    });
    let rows = table("bootstrap --stat mean(y) --by a,b", "summary", &data);
    let groups: Vec<_> = rows
        .iter()
        .map(|row| row["group"].as_str().unwrap())
        .collect();
    assert_eq!(groups, ["p:u", "p:v", "q:u", "q:v"]);
    assert_close(
        &numbers(&rows, "estimate"),
        &[0.5, 10.5, 1.5, 11.5],
        1e-12,
        "cell means",
    );
}

#[test]
fn exponentiate_transforms_the_estimate_and_both_ends() {
    let line = "bootstrap weekly.csv -y Direction -x Lag2 --independent -B 199";
    let [plain, ratios] =
        ["", "--exponentiate"].map(|option| table(&format!("{line} {option}"), "summary", ""));
    for column in ["estimate", "lower", "upper"] {
        let expected: Vec<f64> = numbers(&plain, column).into_iter().map(f64::exp).collect();
        assert_close(&numbers(&ratios, column), &expected, 1e-12, column);
    }
    fails(
        "bootstrap auto.csv -y mpg -x weight --exponentiate",
        "",
        2,
        &["log scale"],
    );
}
