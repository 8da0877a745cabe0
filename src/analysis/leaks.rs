//! Finds features that give the target away, which is the sign of a column that was derived from it.

use crate::data::{Dataset, Problem, Target, Term, Values};
use crate::diagnostics::{Diagnostics, Warning};
use crate::linalg::vector::{dot, mean_and_squares};
use crate::linalg::{Basis, Moments, column, column_mut};
use crate::preprocess::{Encoder, Expansion, Monomial, Powers, expand};
use crate::rows::{NO_LEVEL, Rows};

/// A factor is suspect only with more rows per level than this, since an identifier determines any target.
const ROWS_PER_LEVEL: usize = 4;
/// A leak that is near perfect shows in any few thousand rows.
const MOST_ROWS: usize = 2000;
/// With fewer rows, a feature may well order the target by chance.
const FEWEST_ROWS: usize = 20;
/// Sums of more columns than this are not looked for, since that would cost as much as a fit.
const MOST_COLUMNS: usize = 200;
/// A fit is exact if it leaves less than this share of the target's variance.
const EXACT: f64 = 1e-9;
/// A feature that nobody named is suspect from this squared correlation on.
const NEARLY_EXACT: f64 = 0.995;

/// Warns of the features that give the target away.
pub fn warn_of_leaks(problem: &Problem, diagnostics: &mut Diagnostics) {
    let mut leaks = giveaways(
        &problem.data,
        &problem.feature_sets[0],
        problem.named_variables,
    );
    // The past may well determine the target, as in a running total, and is known all the same.
    leaks.retain(|&variable| !problem.definitions[variable].is_past());
    if !leaks.is_empty() {
        let features = leaks
            .into_iter()
            .map(|variable| problem.data.variables[variable].name.to_string())
            .collect();
        diagnostics.warn(Warning::Leak { features });
    }
}

/// Finds the variables that give the target away, each alone or else in a weighted sum. The first `named` variables
/// were chosen by the user, and are suspect only if they give it exactly.
fn giveaways(data: &Dataset, terms: &[Term], named: usize) -> Vec<usize> {
    let sampled_rows = evenly_spaced_rows(data.height(), MOST_ROWS);
    let as_numbers = |values: &Values| match values {
        Values::Numbers(values) => Rows::List(&sampled_rows).gather(values),
        Values::Levels(factor) => {
            let codes = Rows::List(&sampled_rows).gather(&factor.codes).into_iter();
            codes
                .map(|code| {
                    if code == NO_LEVEL {
                        f64::NAN
                    } else {
                        code.into()
                    }
                })
                .collect()
        }
    };
    let outcomes = as_numbers(&data.target.values());
    let alone: Vec<usize> = (0..data.variables.len())
        .filter(|&variable| {
            let values = &data.variables[variable].values;
            let pairs = as_numbers(values)
                .into_iter()
                .zip(outcomes.iter().copied())
                .filter(|(x, _)| !x.is_nan());
            gives_away(
                pairs.collect(),
                matches!(values, Values::Numbers(_)),
                &data.target,
                variable >= named,
            )
        })
        .collect();
    if alone.is_empty() {
        summands(data, terms).unwrap_or_default()
    } else {
        alone
    }
}

/// Picks at most `most` evenly spaced rows.
fn evenly_spaced_rows(height: usize, most: usize) -> Vec<u32> {
    (0..height as u32)
        .step_by(height.div_ceil(most).max(1))
        .collect()
}

/// Tests whether a feature determines the target. `pairs` holds both on each row, with levels and classes as their
/// codes.
fn gives_away(
    mut pairs: Vec<(f64, f64)>,
    is_numeric: bool,
    target: &Target,
    flags_near_matches: bool,
) -> bool {
    if pairs.len() < FEWEST_ROWS || pairs.iter().all(|pair| pair.1 == pairs[0].1) {
        return false;
    }
    if is_numeric && flags_near_matches {
        let (x, y): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
        let ((x_mean, xx), (y_mean, yy)) = (mean_and_squares(&x), mean_and_squares(&y));
        let xy: f64 = pairs.iter().map(|(x, y)| (x - x_mean) * (y - y_mean)).sum();
        if xy * xy > NEARLY_EXACT * xx * yy {
            return true;
        }
    }
    let is_function = |pairs: &mut [(f64, f64)]| {
        pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let is_single_valued = pairs
            .windows(2)
            .all(|two| two[0].0 != two[1].0 || two[0].1 == two[1].1);
        is_single_valued
            && match target {
                _ if !is_numeric => true,
                Target::Numbers(_) => {
                    pairs.is_sorted_by_key(|pair| pair.1) || pairs.is_sorted_by_key(|pair| -pair.1)
                }
                Target::Classes(_) => pairs.chunk_by(|a, b| a.1 == b.1).count() <= target.outputs(),
            }
    };
    // Nearly every feature fails on the first few rows, which saves sorting the rest.
    is_function(&mut pairs[..FEWEST_ROWS])
        && is_function(&mut pairs)
        && (is_numeric || ROWS_PER_LEVEL * pairs.chunk_by(|a, b| a.0 == b.0).count() < pairs.len())
}

/// Returns the variables of a weighted sum that reproduces a numeric target, if there is such a sum.
fn summands(data: &Dataset, terms: &[Term]) -> Option<Vec<usize>> {
    let target = data.target.numbers()?;
    let expansion = Expansion {
        degree: 1,
        interactions: false,
        all_levels: false,
    };
    let columns = expand(terms, &data.variables, expansion).ok()?.0;
    let width = columns.len();
    let rows = evenly_spaced_rows(data.height(), 4 * width + 200);
    if width > MOST_COLUMNS || rows.len() < (width + 10).max(FEWEST_ROWS) {
        return None;
    }
    let sample = data.take(Rows::List(&rows));
    let mut design = Encoder::learn(&sample, &columns, Powers::Spanning).encode_with_room(
        &sample,
        sample.all_rows(),
        1,
    );
    Rows::List(&rows).map_into(target, column_mut(&mut design, width), |value| value);
    let scatter = Moments::of(design).scatter;
    let (products, total) = (column(&scatter, width), scatter[(width, width)]);
    let weights = Basis::new(&scatter, width).solve(products);
    let is_exact = total > 0.0 && total - dot(&weights, products) < EXACT * total;
    let needed = (0..width).filter(|&j| weights[j].powi(2) * scatter[(j, j)] > EXACT * total);
    is_exact.then(|| Monomial::variables(&needed.map(|j| columns[j].clone()).collect::<Vec<_>>()))
}
