//! What holds for every model under every split: shortcuts equal plain refits, and nothing leaks.

use rand::seq::SliceRandom;
use resamp::data::{Dataset, Missing, Problem, Request, Sample, Task};
use resamp::diagnostics::Diagnostics;
use resamp::engine::predict;
use resamp::input::{ReadOptions, Source};
use resamp::model::{
    DegreeUse, FeatureSelector, GivenOptions, Learner, Model, OptionKind, SearchSpace,
};
use resamp::resample::{Resampler, Units};
use resamp::rows::{Count, Rows};

use crate::support::{Record, assert_close, csv, mixed, numbers, stream, table};

const TOLERANCE: f64 = 1e-8;
/// This target is never negative, so models of counts can take it.
const COUNTS: &str = "abs(y)";

/// Every model that suits the target, in several pipelines. Options that are not set here keep their defaults.
fn spaces(problem: &Problem) -> Vec<SearchSpace> {
    let suits = |model: &&&Model| {
        model
            .only_task
            .is_none_or(|task| task == problem.data.target.task())
            && model.is_for_counts == (problem.target.name() == COUNTS)
    };
    let options = |flag: Option<&'static str>| {
        let lists = [
            ("lambda", vec![0.3, 0.01]),
            ("neighbors", vec![1.0, 4.0]),
            ("span", vec![0.4, 1.0]),
            ("trees", vec![3.0]),
        ];
        GivenOptions(
            lists
                .into_iter()
                .chain(flag.map(|flag| (flag, Vec::new())))
                .collect(),
        )
    };
    let mut spaces = Vec::new();
    for &model in resamp::model::MODELS.iter().filter(suits) {
        let mut base = SearchSpace {
            models: vec![model],
            feature_sets: problem.feature_sets.clone(),
            options: options(None),
            ..SearchSpace::default()
        };
        let mut degrees = vec![0, 1, 3];
        if let DegreeUse::Local(most) = model.degree {
            base.feature_sets[0].truncate(1);
            degrees = (0..=most).collect();
        } else {
            for selector in [
                FeatureSelector::Screen,
                FeatureSelector::Forward,
                FeatureSelector::Given,
            ] {
                spaces.push(SearchSpace {
                    subset: Some((selector, vec![1, 2])),
                    ..base.clone()
                });
            }
        }
        for flag in model
            .options
            .iter()
            .filter(|option| matches!(option.kind, OptionKind::Flag))
        {
            spaces.push(SearchSpace {
                options: options(Some(flag.name)),
                ..base.clone()
            });
        }
        spaces.push(SearchSpace {
            degrees: Some(degrees),
            ..base
        });
    }
    spaces
}

fn samples(data: &Dataset) -> Vec<Vec<Sample>> {
    let (rows, stream) = (data.height() as u32, &mut stream(5));
    let resampler = Resampler::new(Units::new(&data.keys, data.height()), None);
    let mut shuffled: Vec<u32> = (0..rows).collect();
    let mut retargeted = |seed: u64| {
        shuffled.shuffle(&mut crate::support::stream(seed));
        Sample::Target(data.target.take(Rows::List(&shuffled)))
    };
    vec![
        (0..3)
            .map(|fold| Sample::Without((fold..rows).step_by(3).collect()))
            .collect(),
        vec![
            Sample::Without(vec![0]),
            Sample::Rows((0..rows * 2 / 3).collect()),
        ],
        (0..8)
            .map(|_| Sample::Counts(resampler.draw_rows(stream)))
            .collect(),
        vec![retargeted(1), retargeted(2)],
    ]
}

/// Returns how many fits the shortcut gave.
fn check_shortcut(learner: &dyn Learner, data: &Dataset, context: &str) -> usize {
    let Some(shortcut) = learner.fit(data).unwrap().shortcut else {
        return 0;
    };
    let plainly = |sample: &Sample, rows: Rows| {
        predict(&learner.fit(&data.sample(sample)).unwrap(), data, rows).unwrap()
    };
    let mut served = 0;
    for batch in samples(data) {
        for (sample, fit) in batch
            .iter()
            .zip(shortcut.refit(&batch.iter().collect::<Vec<_>>()))
        {
            let Some(fit) = fit else { continue };
            assert_close(
                predict(&fit, data, data.all_rows()).unwrap().as_slice(),
                plainly(sample, data.all_rows()).as_slice(),
                TOLERANCE,
                context,
            );
            served += 1;
        }
    }
    let mut counts: Vec<Count> = (0..data.height())
        .map(|row| (row % 3) as Count + Count::from(row < 9))
        .collect();
    if let Some(all) = (learner.candidates() == 1)
        .then(|| shortcut.coefficients_without_each(&counts))
        .flatten()
    {
        counts[4] -= 1;
        let plain = learner
            .fit(&data.sample(&Sample::Counts(counts.into())))
            .unwrap()
            .predictor
            .coefficients(0)
            .unwrap();
        assert_close(
            all.row(4).transpose().as_slice(),
            &plain,
            TOLERANCE,
            &format!("{context}, coefficients"),
        );
    }
    if let Some(all) = shortcut.leave_one_out(0..data.height()) {
        for row in (0..data.height())
            .step_by(data.height() / 12)
            .filter(|&row| all.row(row).iter().all(|value| !value.is_nan()))
        {
            let plain = plainly(&Sample::Without(vec![row as u32]), (row..row + 1).into());
            assert_close(
                all.row(row).transpose().as_slice(),
                plain.as_slice(),
                TOLERANCE,
                &format!("{context}, without row {row}"),
            );
            served += 1;
        }
    }
    served
}

#[test]
fn every_shortcut_equals_the_plain_refit() {
    let mut awkward = mixed(60, 2);
    awkward[0] = Record {
        x: [6.0, 500.0, 0.0],
        level: "once",
        y: 40.0,
        ..awkward[0].clone()
    };
    let mut served = std::collections::BTreeMap::new();
    for (name, records) in [
        ("small", mixed(90, 1)),
        ("awkward", awkward),
        ("several blocks", mixed(3300, 3)),
    ] {
        for target in ["y", COUNTS, "two", "three"] {
            let request = Request {
                target: target.into(),
                features: vec!["a,b,tied,level".into()],
                missing: Missing::Drop,
                ..Request::default()
            };
            let source = Source::from_bytes(
                csv(&records).into(),
                &ReadOptions::default(),
                &mut Diagnostics::default(),
            )
            .unwrap();
            let problem = Problem::prepare(source, &request, &mut Diagnostics::default()).unwrap();
            for space in spaces(&problem) {
                let lineup = space.lineup(&problem.data).unwrap();
                let context = format!(
                    "{name}, {target}, {}, {:?}",
                    lineup.candidates[0].label(),
                    space.options
                );
                *served.entry(space.models[0].to_string()).or_insert(0) += lineup
                    .learners
                    .iter()
                    .map(|learner| check_shortcut(&**learner, &problem.data, &context))
                    .sum::<usize>();
            }
        }
    }
    let with_shortcuts = [
        "linear", "logistic", "ridge", "lasso", "lda", "qda", "knn", "loess",
    ];
    assert!(
        with_shortcuts.iter().all(|&model| served[model] > 30),
        "{served:?}"
    );
}

const MODELS: [&str; 25] = [
    "-y y -x a,b,level --degree 3",
    "-y y -x a,b,tied --degree 5 --interactions",
    "-y y -x a,gaps,level --missing impute",
    "-y y -x a,b,tied,level --screen 2",
    "-y y -x a,b,tied,level --forward 2",
    "-y y -x a,b,level -m ridge --lambda 0.1",
    "-y y -x a,b,level -m lasso --lambda 0.05",
    "-y y -x a,gaps,level -m knn --missing impute",
    "-y y -x a,b,level -m knn",
    "-y y -x a -m loess",
    "-y y -x a,b -m loess --robust",
    "-y y -x a,b,level -m lasso --lambda 0.05 --l1-ratio 0.5",
    "-y abs(y) -x a,gaps,level,offset(tied/9) -m poisson --missing impute",
    "-y two -x a,b,level -m lasso --lambda 0.05 --l1-ratio 0.5",
    "-y two -x a,b,level",
    "-y two -x a,b,tied --degree 4 --interactions",
    "-y three -x a,b --forward 1",
    "-y three -x a,b,level -m lasso --lambda 0.02",
    "-y three -x a,b -m lda",
    "-y two -x a,b -m qda",
    "-y y -x a,gaps,level -m tree --missing impute",
    "-y y -x a,gaps,level -m forest --trees 5 --missing impute",
    "-y three -x a,b,level -m forest --trees 5",
    "-y y -x a,b,level -m boost --trees 9 --min-leaf 3",
    "-y three -x a,b,level -m boost --rate 0.5 --min-leaf 3",
];

const SPLITS: [&str; 7] = [
    "cv -k 4 --strata fold",
    "cv --holdout 0.3 --strata fold",
    "cv --fold-column fold",
    "cv --group site -k 3 --strata fold",
    "cv --time day -k 2",
    "loocv",
    "loocv --group site",
];

/// Each held-out row's line, fold and prediction.
fn predictions(line: &str, records: &[Record]) -> Vec<[f64; 3]> {
    let rows = table(line, "predictions", csv(records));
    let predicted = ["p_up", "p_top"]
        .into_iter()
        .find(|name| rows[0].get(name).is_some())
        .unwrap_or("predicted");
    rows.iter()
        .map(|row| ["line", "fold", predicted].map(|name| row[name].as_f64().unwrap()))
        .collect()
}

#[test]
fn nothing_is_learned_from_held_out_rows() {
    let records = mixed(48, 7);
    let with_defaults = |model: &&Model| {
        let target = if model.only_task == Some(Task::Classification) {
            "two"
        } else if model.is_for_counts {
            COUNTS
        } else {
            "y"
        };
        format!("-y {target} -x a,b -m {model}")
    };
    // A default path of λ is made from all learning rows, so those models come with a λ of their own above.
    let unpenalised = resamp::model::MODELS
        .iter()
        .filter(|model| model.options.iter().all(|option| option.name != "lambda"));
    let models: Vec<String> = MODELS
        .map(String::from)
        .into_iter()
        .chain(unpenalised.map(with_defaults))
        .collect();
    for line in SPLITS
        .iter()
        .flat_map(|split| models.iter().map(move |model| format!("{split} {model}")))
    {
        let before = predictions(&line, &records);
        let [changed, fold, _] = before[before.len() - 1];
        let own = &records[changed as usize - 2];
        let new_target = Record {
            y: 1e4,
            two: if own.two == "up" { "down" } else { "up" },
            three: if own.three == "top" { "low" } else { "top" },
            ..own.clone()
        };
        let new_features = Record {
            x: [300.0, -2e3, 40.0],
            level: "unseen",
            ..own.clone()
        };
        for (record, spares_own) in [(new_target, true), (new_features, false)] {
            let mut records = records.clone();
            records[changed as usize - 2] = record;
            let of_fold = |all: &[[f64; 3]]| {
                all.iter()
                    .filter(|row| row[1] == fold && (spares_own || row[0] != changed))
                    .flatten()
                    .copied()
                    .collect::<Vec<_>>()
            };
            assert_close(
                &of_fold(&predictions(&line, &records)),
                &of_fold(&before),
                TOLERANCE,
                &line,
            );
        }
    }
}

#[test]
fn row_order_and_names_change_no_score() {
    let text = csv(&mixed(60, 9));
    let (header, body) = text.split_once('\n').unwrap();
    let mut lines: Vec<&str> = body.lines().collect();
    lines.shuffle(&mut stream(1));
    let renamed = format!(
        "{header}\n{}\n",
        lines
            .join("\n")
            .replace(",a,", ",z,")
            .replace("down", "zero")
            .replace("low", "worst")
    );
    for model in MODELS.iter().filter(|model| {
        // Random draws go by the position of a row.
        !model.contains("-m forest")
            && !model.contains("--rate")
            && !model.contains("--screen")
            && !model.contains("level --forward")
            && !model.contains("--interactions")
    }) {
        let line = format!(
            "cv --fold-column fold {model} --metric {}",
            if model.starts_with("-y y") {
                "mse"
            } else if model.contains(COUNTS) {
                "deviance"
            } else {
                "error,brier"
            }
        );
        assert_close(
            &numbers(&table(&line, "folds", &renamed), "value"),
            &numbers(&table(&line, "folds", &text), "value"),
            1e-7,
            &line,
        );
    }
}
