//! Random options on tiny and degenerate tables give a valid result or a clear error.

use rand::RngExt;
use rand::seq::IndexedRandom;
use resamp::random::Stream;

use crate::support::{normal, run, stream};

fn column(stream: &mut Stream, rows: usize) -> Vec<String> {
    let kind = stream.random_range(0..16);
    let cell = |row: usize| match kind {
        0 => "5".into(),
        1 => format!("{:e}", normal(stream) * 1e300),
        2 => format!("{:e}", normal(stream) * 1e-300),
        3 => (*["0", "1", "1e300", "-1.7e308", "5e-324"]
            .choose(stream)
            .unwrap())
        .into(),
        4 => (*["u", "v"].choose(stream).unwrap()).into(),
        5 => (*["u", "v", "w", ""].choose(stream).unwrap()).into(),
        6 => "same".into(),
        7 => stream.random_range(0..2).to_string(),
        8 => u8::from(row == 0).to_string(),
        9 if stream.random_bool(0.5) => "NA".into(),
        10 => row.to_string(),
        11 => (1e15 + row as f64).to_string(),
        _ => normal(stream).to_string(),
    };
    (0..rows).map(cell).collect()
}

/// One choice from each list; choices are separated by `|`, and an empty one leaves the option out.
fn pick(stream: &mut Stream, lists: &[&str]) -> String {
    lists
        .iter()
        .map(|list| *list.split('|').collect::<Vec<_>>().choose(stream).unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

fn options(stream: &mut Stream) -> String {
    const MODELS: &str = "|||--degree 0..3|--degree 2 --interactions|-m ridge --lambda 0,1|-m lasso --lambda 0,0.1|-m lasso|-m ridge --lambda 1 --no-scale|-m lda|-m qda|-m logistic|\
        -m knn --neighbors 1,3|-m knn --no-scale|-m loess|-m loess --robust --span 0.5,2|-m linear,knn";
    const FEATURES: &str = "|-x a|-x a|-x a,b|-x a*b|-x factor(a)|-x log(a)|-x a --alt b|--screen 1|--forward 1,2|--first 0,1|--missing impute";
    const SPLITS: &str = "|-k 2|-k 3 --repeats 2|--holdout 0.3|--holdout 0.5 --repeats 3|--group g|--strata g -k 2|--time a -k 2|--fold-column g|--bootstrap -B 8|-k 2 --test-share 0.3";
    const METRICS: &str = "|||--metric r2,mae,rmse|--metric auc|--metric logloss,brier";
    const TABLES: &str = "||--table predictions|--table coefficients|--table folds|--plot PLOT|--plot-fit PLOT|--predict DATA";
    const STATISTICS: &str = "|--stat mean(a)|--stat cor(a,b)|--stat median(a)|--stat var(a)|--stat mad(a)/iqr(y)|--stat spearman(a,y)|--stat trimmed_mean(a,0.4)|--stat portfolio(a,b)|\
        --stat sum(a)/groups()|--stat max(a-mean(a))|-y y|-y y -x a|-y y -m lasso --lambda 0.1|-y y -x a -m ridge --lambda 1";
    const SCHEMES: &str = "||--group g|--strata g|--by g|--by g --baseline u|--by g --group b --baseline u|--time b|--scheme block|--scheme circular --block-length 2|--scheme parametric|\
        --scheme parametric --distribution poisson|--scheme wild|--scheme residual";
    match stream.random_range(0..10) {
        0..=1 => pick(
            stream,
            &["cv -y y", MODELS, FEATURES, SPLITS, METRICS, TABLES],
        ),
        2 => pick(
            stream,
            &[
                "loocv -y y|loocv -y y --group g",
                MODELS,
                FEATURES,
                METRICS,
                TABLES,
            ],
        ),
        3..=4 => pick(
            stream,
            &[
                "select -y y",
                "|--nested|--rule 1se|--criterion bic|--criterion cp --nested",
                MODELS,
                FEATURES,
                SPLITS,
                METRICS,
                TABLES,
            ],
        ),
        5..=7 => pick(
            stream,
            &[
                "bootstrap -B 59",
                STATISTICS,
                SCHEMES,
                "|--interval normal,basic,percentile,bca,expanded,z,t|--interval studentized",
                "|--plot PLOT|--table replicates",
            ],
        ),
        8 => pick(
            stream,
            &[
                "biasvar -y y|biasvar --truth a --sigma 1|biasvar --truth b --sigma 0 -n 2|biasvar --truth 0.3 --task classification|complexity -y y",
                "-B 5",
                MODELS,
                FEATURES,
                "|--plot PLOT|--plot-fit PLOT",
            ],
        ),
        _ => pick(stream, &["split|split -y y", SPLITS, "|--plot PLOT"]),
    }
}

/// `RESAMP_ROBUSTNESS_CASES` sets how many cases to try.
#[test]
fn no_panic_no_hang_and_no_nan() {
    let cases: u64 =
        std::env::var("RESAMP_ROBUSTNESS_CASES").map_or(3000, |cases| cases.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let [data, plot] =
        ["data.csv", "plot.svg"].map(|name| folder.path().join(name).display().to_string());
    let (mut answered, mut faults) = (0, Vec::new());
    for seed in 0..cases {
        let stream = &mut stream(seed);
        let rows = *[1, 2, 3, 4, 6, 12, 25].choose(stream).unwrap();
        let [a, b, y] = [0; 3].map(|_| column(stream, rows));
        let text = (0..rows).fold("a,b,y,g\n".to_owned(), |text, row| {
            format!(
                "{text}{},{},{},{}\n",
                a[row],
                b[row],
                y[row],
                ["u", "v", "w"].choose(stream).unwrap()
            )
        });
        std::fs::write(&data, &text).unwrap();
        let format = if seed % 3 == 0 { "table" } else { "json" };
        let line = format!("{} DATA --format {format} -j 2", options(stream));
        let outcome = run(
            &line
                .replace("DATA", &format!("'{data}'"))
                .replace("PLOT", &format!("'{plot}'")),
            "",
        );
        let is_sound = match outcome.code {
            Some(0) if format == "table" => {
                !outcome.out.contains("NaN") && !outcome.out.contains("inf")
            }
            Some(0) => {
                serde_json::from_str::<serde_json::Value>(&outcome.out).is_ok_and(|report| {
                    let first = ["summary", "curve"]
                        .iter()
                        .find_map(|name| report[name].get(0));
                    let is_undefined = first.is_some_and(|row| {
                        ["estimate", "lower", "error", "df_simulated"]
                            .iter()
                            .any(|name| {
                                row.get(name).is_some_and(|value| value.is_null())
                                    && (row.get("estimator").is_none() || *name != "lower")
                            })
                    });
                    !is_undefined || report["run"]["warnings"].get(0).is_some()
                })
            }
            Some(1 | 2) => {
                outcome.out.is_empty()
                    && outcome
                        .err
                        .lines()
                        .last()
                        .is_some_and(|line| line.starts_with("error: ") && line.contains("; "))
            }
            _ => false,
        };
        answered += u64::from(outcome.code == Some(0));
        faults.extend((!is_sound || outcome.err.contains("NaN")).then(|| {
            format!(
                "seed {seed}: {line}\n{text}{:?} {}{}",
                outcome.code,
                outcome.err,
                outcome.out.lines().skip(3).take(1).collect::<String>()
            )
        }));
    }
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults.join("\n\n")
    );
    assert!(answered > cases / 5, "only {answered} runs gave a result");
}
