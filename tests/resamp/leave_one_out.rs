//! The shortcuts that leave out one row at a time equal the plain refit in every row that they serve.

use resamp::data::{Missing, Problem, Request, Sample};
use resamp::diagnostics::Diagnostics;
use resamp::engine::predict;
use resamp::input::{ReadOptions, Source};
use resamp::model::{GivenOptions, MODELS, SearchSpace};

use crate::support::{assert_close, file, mixed, normal, stream};

const ROWS: usize = 70;
const TOLERANCE: f64 = 1e-8;
const LAMBDAS: [f64; 7] = [1e6, 30.0, 1.0, 0.1, 1e-5, 1e-12, 0.0];

/// Makes a file with a column for each hard case. Those whose names end in `_gaps` have missing cells.
fn awkward() -> String {
    let (records, stream) = (mixed(ROWS, 4), &mut stream(9));
    let header = "a,b,tied,level,y,wild_y,outlier,rare,sum,near,constant,huge,whole,heavy,a_gaps,tied_gaps,level_gaps,flag_gaps,lone_gaps";
    file(header, ROWS, |row| {
        let ([a, b, tied], level, y) = (records[row].x, records[row].level, records[row].y);
        let spike = |at: usize, size: f64| if row == at { size } else { 1.0 };
        let unless = |every: usize, cell: String| {
            if row % every == 3 {
                String::new()
            } else {
                cell
            }
        };
        let rare = ["once", "twice", "twice"].get(row).unwrap_or(&level);
        let cells = [
            format!("{a},{b},{tied},{level},{y},{}", y * spike(5, 1e9)),
            format!("{},{rare}", normal(stream) * spike(6, 1e7) * spike(7, 8.0)),
            format!("{},{},3", a + b, a + 1e-4 * normal(stream)),
            format!("{},{}", 1e5 * normal(stream), 1 + row % 4),
            (normal(stream).exp() * spike(8, 1e9)).to_string(),
            unless(7, (a + normal(stream)).to_string()),
            unless(4, tied.to_string()),
            unless(7, ["p", "q", "r"][row / 7 % 3].into()),
            unless(35, (row % 2).to_string()),
            unless(ROWS, normal(stream).to_string()),
        ];
        cells.join(",")
    })
}

#[derive(Clone, Copy, Debug)]
struct Case {
    model: &'static str,
    target: &'static str,
    features: &'static str,
    weights: Option<&'static str>,
    degree: usize,
    lambdas: &'static [f64],
    scale: bool,
}

const RIDGE: Case = Case {
    model: "ridge",
    target: "y",
    features: "a,b,tied,level",
    weights: None,
    degree: 1,
    lambdas: &LAMBDAS,
    scale: true,
};

/// Checks every prediction that the shortcut gives, and returns the number of rows in which it declines any.
fn declined_rows(case: Case) -> usize {
    let request = Request {
        target: case.target.into(),
        features: vec![case.features.into()],
        weights: case.weights.map(String::from),
        missing: Missing::Impute,
        ..Request::default()
    };
    let diagnostics = &mut Diagnostics::default();
    let source = Source::from_bytes(awkward().into(), &ReadOptions::default(), diagnostics);
    let problem = Problem::prepare(source.unwrap(), &request, diagnostics).unwrap();
    let options = [("lambda", case.lambdas.to_vec())].into_iter();
    let space = SearchSpace {
        models: MODELS
            .iter()
            .copied()
            .filter(|model| model.name == case.model)
            .collect(),
        feature_sets: problem.feature_sets.clone(),
        degrees: Some(vec![case.degree]),
        options: GivenOptions(
            options
                .chain((!case.scale).then(|| ("no-scale", Vec::new())))
                .collect(),
        ),
        ..SearchSpace::default()
    };
    let data = &problem.data;
    let learner = space.lineup(data).unwrap().learners[0].clone();
    let shortcut = learner.fit(data).unwrap().shortcut;
    let Some(all) = shortcut.and_then(|shortcut| shortcut.leave_one_out(0..ROWS)) else {
        return ROWS;
    };
    for row in 0..ROWS {
        let fit = learner.fit(&data.sample(&Sample::Without(vec![row as u32])));
        let plain = predict(&fit.unwrap(), data, (row..row + 1).into()).unwrap();
        for candidate in (0..all.ncols()).filter(|&candidate| !all[(row, candidate)].is_nan()) {
            let context = format!("{case:?}, row {row}, candidate {candidate}");
            assert_close(
                &[all[(row, candidate)]],
                &[plain[candidate]],
                TOLERANCE,
                &context,
            );
        }
    }
    all.row_iter().filter(|row| row.sum().is_nan()).count()
}

/// Checks a case with and without weights and scaling. It may decline at most `most` rows.
fn check(case: Case, most: usize) {
    for weights in [None, Some("whole"), Some("heavy")] {
        for scale in [true, false] {
            let case = Case {
                weights,
                scale,
                ..case
            };
            let declined = declined_rows(case);
            // One row with nearly all the weight may leave too few digits for any other.
            assert!(
                declined <= most || weights == Some("heavy"),
                "{case:?}: {declined}"
            );
        }
    }
}

#[test]
fn ridge_equals_the_plain_refit() {
    for (features, most) in [
        ("a", 0),
        ("a,b,tied,level", 0),
        ("a,b,sum,constant", 0),
        ("a,b,huge", 0),
        ("a,rare", 3),
        ("a*level,b", 0),
        ("a,b,outlier", ROWS),
        ("a,b,near", ROWS),
    ] {
        check(Case { features, ..RIDGE }, most);
    }
    let lambdas = &LAMBDAS[..5];
    check(
        Case {
            features: "a,near",
            lambdas,
            ..RIDGE
        },
        0,
    );
    check(
        Case {
            features: "a,tied",
            degree: 4,
            lambdas,
            ..RIDGE
        },
        2,
    );
    check(
        Case {
            target: "wild_y",
            ..RIDGE
        },
        1,
    );
}

#[test]
fn imputing_without_each_row_equals_the_plain_refit() {
    for model in ["linear", "ridge", "lasso"] {
        for (features, degree, most) in [
            ("a_gaps", 1, 0),
            (
                "b,level,a_gaps,tied_gaps,level_gaps,flag_gaps,lone_gaps",
                1,
                0,
            ),
            ("a*b,a_gaps,rare,outlier", 1, 2),
            ("a,near,a_gaps", 1, 0),
            ("a_gaps,tied_gaps", 3, 0),
            ("flag_gaps", 2, ROWS),
            ("a,b,sum,a_gaps", 1, ROWS),
            ("a_gaps*b", 1, ROWS),
        ] {
            check(
                Case {
                    model,
                    features,
                    degree,
                    lambdas: &[0.3, 0.01],
                    ..RIDGE
                },
                most,
            );
        }
    }
}
