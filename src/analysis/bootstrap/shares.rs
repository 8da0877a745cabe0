//! Gives statistics of events binomial intervals, since resamples cannot show an event that the data lack.

use super::area::area_intervals;
use crate::analysis::uncertainty::{IntervalEstimate, Share, StandardError, UnitOrder, influences};
use crate::error::Result;
use crate::expr::{Expr, Operator};
use crate::linalg::vector::mean;
use crate::resample::Units;
use crate::rows::{Rows, Shared};
use crate::statistic::{Statistic, StatisticColumns, correlation};

/// Two values agree if their relative difference is at most this.
const AGREEMENT: f64 = 1e-9;
/// The form of a statistic of two shares is recognised from its values at these pairs of shares.
const PROBES: [[f64; 2]; 3] = [[0.31, 0.47], [0.83, 0.29], [0.07, 0.61]];

/// A statistic of the shares of one or two columns that hold only 0 and 1, or a lone `auc()`, which is a share of pairs.
pub struct EventStatistic {
    statistic: Statistic,
    events: Vec<Shared<f64>>,
    /// The statistic multiplies each column of events by this, as `mean(100*x)` does.
    factors: Vec<f64>,
    /// For an area, these are the scores, and the one column of events holds the labels.
    scores: Option<Shared<f64>>,
}

/// The intervals of an [`EventStatistic`] on some rows.
#[derive(Clone, Copy)]
pub struct EventIntervals {
    /// The exact interval, if the statistic is a function of one share.
    pub exact: Option<IntervalEstimate>,
    /// The score interval, from which those of contrasts are made.
    pub score: IntervalEstimate,
    pub share: Share,
}

/// Returns the share of events among the `counted` rows, and each unit's influence on that share.
pub fn share_of(
    events: &[f64],
    counted: Option<&[f64]>,
    units: &Units,
    order: UnitOrder,
    level: f64,
) -> (Share, Vec<f64>) {
    let weights = counted.map_or_else(|| vec![1.0; events.len()], <[f64]>::to_vec);
    let (sums, weights) = (units.sum(events), units.sum(&weights));
    let rows: f64 = weights.iter().sum();
    let (value, influences) = (sums.iter().sum::<f64>() / rows, influences(&sums, &weights));
    if units.of_row.is_none() && order == UnitOrder::Independent {
        return (
            Share {
                value,
                trials: rows,
            },
            influences,
        );
    }
    let error = StandardError::of(&influences, order);
    (
        Share::of_dependent_rows(value, error, rows, influences.len() as f64, level),
        influences,
    )
}

impl EventStatistic {
    pub fn recognise(statistic: &Statistic, data: &StatisticColumns) -> Result<Option<Self>> {
        if let Some([labels, scores]) = statistic.areas().next().filter(|_| statistic.is_lone()) {
            return Ok(Some(Self {
                statistic: statistic.clone(),
                events: vec![data.values(labels)?],
                factors: vec![1.0],
                scores: Some(data.values(scores)?),
            }));
        }
        let Some(arguments) = statistic
            .summed_arguments()
            .filter(|arguments| (1..=2).contains(&arguments.len()))
        else {
            return Ok(None);
        };
        let (factors, arguments): (Vec<f64>, Vec<&Expr>) =
            arguments.into_iter().map(without_factor).unzip();
        let events: Vec<Shared<f64>> = arguments
            .iter()
            .map(|argument| data.values(argument))
            .collect::<Result<_>>()?;
        let are_events = events
            .iter()
            .all(|values| values.iter().all(|&value| value == 0.0 || value == 1.0));
        Ok(are_events.then(|| Self {
            statistic: statistic.clone(),
            events,
            factors,
            scores: None,
        }))
    }

    /// Returns the binomial intervals. There are none unless the statistic is monotone in one share, or is a multiple
    /// of the difference or the ratio of two shares.
    pub fn intervals(
        &self,
        rows: Rows,
        units: &Units,
        order: UnitOrder,
        level: f64,
    ) -> Option<EventIntervals> {
        let events: Vec<Vec<f64>> = self
            .events
            .iter()
            .map(|events| rows.gather(events))
            .collect();
        if let Some(scores) = &self.scores {
            return area_intervals(&events[0], &rows.gather(scores), units, order, level);
        }
        let (size, groups) = (rows.len() as f64, units.count as f64);
        let at_size = |shares: &[f64], size: f64| {
            let means: Vec<f64> = shares
                .iter()
                .zip(&self.factors)
                .map(|(share, factor)| share * factor)
                .collect();
            self.statistic.at_means(&means, size, groups)
        };
        let value = |shares: &[f64]| at_size(shares, size);
        // The total over clusters also depends on how many rows they have, which is no binomial matter.
        if size > groups && !agree(value(&PROBES[0]), at_size(&PROBES[0], 2.0 * size)) {
            return None;
        }
        let share = |events: &[f64], counted: Option<&[f64]>| {
            share_of(events, counted, units, order, level)
        };
        let of_one = |share: Share, function: &dyn Fn(f64) -> f64| EventIntervals {
            exact: Some(share.exact_interval(level).map(function)),
            score: share.score_interval(level).map(function),
            share,
        };
        let [first, second] = &events[..] else {
            return is_monotone(|share| value(&[share]))
                .then(|| of_one(share(&events[0], None).0, &|share| value(&[share])));
        };
        let multiple_of = |form: fn(f64, f64) -> f64| {
            let multiples = PROBES.map(|probe| value(&probe) / form(probe[0], probe[1]));
            multiples
                .iter()
                .all(|&multiple| agree(multiple, multiples[0]))
                .then_some(multiples[0])
        };
        let ratio = multiple_of(|a, b| a / b);
        if let Some(multiple) =
            ratio.filter(|_| mean(second) > 0.0 && first.iter().zip(second).all(|(a, b)| a <= b))
        {
            // The first events happen only among the second, so their ratio is a share of those rows.
            return Some(of_one(share(first, Some(second)).0, &|share| {
                multiple * share
            }));
        }
        let ((first, a), (second, b)) = (share(first, None), share(second, None));
        let correlation = first.corrected_correlation(second, correlation(&a, &b));
        let (top, bottom) = (first.score_interval(level), second.score_interval(level));
        let (multiple, interval) = match ratio {
            Some(multiple) => (multiple, top.over(bottom, correlation)),
            None => (multiple_of(|a, b| a - b)?, top.minus(bottom, correlation)),
        };
        Some(EventIntervals {
            exact: None,
            score: interval.map(|value| multiple * value),
            share: first,
        })
    }
}

/// Splits an expression into a constant factor and the rest.
fn without_factor(expr: &Expr) -> (f64, &Expr) {
    let Expr::Binary(operator, left, right) = expr else {
        return (1.0, expr);
    };
    let (factor, rest) = match (operator, left.constant(), right.constant()) {
        (Operator::Multiply, Some(factor), None) => (factor, right),
        (Operator::Multiply, None, Some(factor)) => (factor, left),
        (Operator::Divide, None, Some(divisor)) => (divisor.recip(), left),
        _ => return (1.0, expr),
    };
    let (further, rest) = without_factor(rest);
    (factor * further, rest)
}

/// Tests on a grid of shares whether a function only rises or only falls.
fn is_monotone(function: impl Fn(f64) -> f64) -> bool {
    let curve: Vec<f64> = (1..20)
        .map(|step| function(f64::from(step) / 20.0))
        .collect();
    curve.is_sorted_by(|a, b| a < b) || curve.is_sorted_by(|a, b| a > b)
}

fn agree(a: f64, b: f64) -> bool {
    (a - b).abs() <= AGREEMENT * a.abs()
}
