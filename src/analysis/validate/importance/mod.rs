//! Permutation importance (Breiman 2001) on held-out rows. `docs/importance.md` defines it.

mod features;
mod shuffled;

use super::assessment::Assessment;
use super::interval::{Scored, UnitScores};
use crate::analysis::Context;
use crate::analysis::uncertainty::{IntervalEstimate, weighted_mean};
use crate::data::{Dataset, Problem};
use crate::diagnostics::{Diagnostics, Warning, quoted};
use crate::engine::{Predicted, Refitter, ScoringUnits, TrainingSet, UnitSums, by_row};
use crate::error::{Error, Result};
use crate::linalg::vector::{add_scaled, dot};
use crate::model::{Candidate, Coefficients, FeatureSelector};
use crate::parallel;
use crate::random::{Purpose, stream};
use crate::rows::Rows;
use features::{Feature, correlated_pairs};
use shuffled::{ShuffledPredictions, donors};

/// Each feature is shuffled this many times in each repeat, unless fewer reach [`ENOUGH_SHUFFLED_ROWS`].
const MOST_SHUFFLES: usize = 5;
const ENOUGH_SHUFFLED_ROWS: usize = 25_000;
/// One pass over the splits keeps about this many predictions at most. Further features wait for the next pass.
const PASS_NUMBERS: usize = 1 << 25;
/// Correlations are sought among this many of the most important features.
const MOST_CORRELATED_FEATURES: usize = 200;

pub struct Importance {
    pub feature: String,
    /// How much the first metric worsens when the feature is shuffled.
    pub worsening: IntervalEstimate,
    /// The share of training sets that kept the feature, or NaN if the model does not select by coefficients.
    pub kept: f64,
}

/// Holds sums over the held-out rows of all repeats, for each unit.
struct Totals {
    weights: Vec<f64>,
    unshuffled: Vec<f64>,
    /// The losses with each feature shuffled.
    shuffled: Vec<Vec<f64>>,
    /// The number of training sets that kept each feature.
    kept: Vec<f64>,
}

fn selects_features(candidate: &Candidate) -> bool {
    let selectors = [FeatureSelector::Screen, FeatureSelector::Forward];
    candidate.model.coefficients == Coefficients::Sparse
        || selectors
            .iter()
            .any(|selector| candidate.setting(selector.name()).is_some())
}

impl Assessment {
    /// Returns the importance of each of a candidate's features, greatest first.
    pub fn importance(
        &self,
        candidate: usize,
        problem: &Problem,
        context: Context,
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<Importance>> {
        let described = &self.lineup.candidates[candidate];
        let features = Feature::all_of(described, problem)?;
        if features.is_empty() {
            return Err(Error::usage(
                "there is no feature to shuffle",
                "name some with -x",
            ));
        }
        for feature in features.iter().filter(|feature| feature.columns.len() > 1) {
            diagnostics.note(format!(
                "the columns {} meet in an expression, so they are shuffled together and have one importance",
                quoted(&feature.name())
            ));
        }
        let totals = self.shuffled_totals(candidate, &features, context)?;
        let fits = (self.plan.repeats() * self.plan.splits_per_repeat()) as f64;
        let mut ranked = Vec::new();
        for (index, feature) in features.iter().enumerate() {
            let importance = Importance {
                feature: feature.name(),
                worsening: self.shuffled_worsening(candidate, &totals, index),
                kept: if selects_features(described) {
                    totals.kept[index] / fits
                } else {
                    f64::NAN
                },
            };
            if !importance.worsening.estimate.is_finite() {
                diagnostics.warn(Warning::UndefinedImportance {
                    metric: self.metrics[0].to_string(),
                });
            }
            ranked.push((importance, feature));
        }
        let rank = |importance: &Importance| importance.worsening.estimate.max(f64::NEG_INFINITY);
        ranked.sort_by(|a, b| rank(&b.0).total_cmp(&rank(&a.0)));
        let (importances, mut leading): (Vec<_>, Vec<_>) = ranked.into_iter().unzip();
        leading.truncate(MOST_CORRELATED_FEATURES);
        let pairs = correlated_pairs(&leading, &self.data);
        if !pairs.is_empty() {
            diagnostics.warn(Warning::SharedImportance(pairs));
        }
        Ok(importances)
    }

    fn shuffled_worsening(
        &self,
        candidate: usize,
        totals: &Totals,
        feature: usize,
    ) -> IntervalEstimate {
        let [shuffled, unshuffled] = [&totals.shuffled[feature], &totals.unshuffled].map(|sums| {
            let estimate = weighted_mean(sums, &totals.weights);
            // Both scores come from the same fits, so neither overfits more than the other.
            UnitScores {
                estimate,
                train: estimate,
                sums,
                support: self.scores.series[self.series(candidate, 0)].support,
            }
        });
        if !shuffled.estimate.is_finite() {
            return IntervalEstimate::UNDEFINED;
        }
        let scored = Scored {
            weights: &totals.weights,
            ..self.scored()
        };
        let mut interval = self.in_metric(
            self.excess_loss(scored, shuffled, unshuffled),
            unshuffled.estimate,
        );
        // What a useless feature gains by chance in the training rows it loses in the held-out ones, in every fold
        // alike. The units' losses do not show that, so a negative importance is never taken as established.
        if interval.upper < 0.0 {
            interval.upper = 0.0;
        }
        interval
    }

    fn shuffled_totals(
        &self,
        candidate: usize,
        features: &[Feature],
        context: Context,
    ) -> Result<Totals> {
        let (learner, member) = self.lineup.locate(candidate);
        // The file's cells hold the unshuffled values, so a program must be given the variables instead.
        let data = &Dataset {
            cells: None,
            ..self.data.clone()
        };
        let of_program = Refitter::plain(&self.lineup.learners[learner], data);
        let refitter = if of_program.learner.is_external() {
            &of_program
        } else {
            &self.scores.refitters[learner]
        };
        // A donor is credited at its recipient's weight, so the weights are applied here and not by the units.
        let units = ScoringUnits::new(&Dataset {
            weights: None,
            ..data.clone()
        });
        // Every fit of a candidate has the same threshold.
        let called = self.fit(candidate).0.only(member);
        let zeros = vec![0.0; units.count];
        let mut totals = Totals {
            weights: zeros.clone(),
            unshuffled: zeros.clone(),
            shuffled: vec![zeros; features.len()],
            kept: vec![0.0; features.len()],
        };
        for repeat in 0..self.plan.repeats() {
            let splits = self.plan.repeat(repeat);
            let held_out = HeldOutRows::new(
                splits
                    .iter()
                    .flat_map(|split| split.test())
                    .copied()
                    .collect(),
                data,
                &units,
            )?;
            let rows = &held_out.rows;
            let shuffles = ENOUGH_SHUFFLED_ROWS
                .div_ceil(rows.len() * self.plan.repeats())
                .min(MOST_SHUFFLES);
            let stream = &mut stream(context.seed, Purpose::Shuffle, repeat);
            let donors: Vec<_> = (0..shuffles)
                .map(|_| donors(rows, data.height(), stream))
                .collect();
            let per_pass = (PASS_NUMBERS / (rows.len() * shuffles * data.target.outputs())).max(1);
            for pass in parallel::blocks(features.len(), per_pass) {
                context.progress.expect(splits.len());
                let mut predictions = ShuffledPredictions {
                    data,
                    splits: &splits,
                    member,
                    features: &features[pass.clone()],
                    donors: &donors,
                    progress: context.progress,
                    by_split: Vec::new(),
                };
                let training =
                    |index: usize| Ok(TrainingSet::Sample(splits[index].training.clone()));
                refitter.drive(splits.len(), training, &mut predictions)?;
                let measures = [self.metrics[0].measure()];
                let losses = |copy: usize| {
                    by_row(
                        &Predicted::new(&called, predictions.of_copy(copy)),
                        data,
                        Rows::List(rows),
                        &measures,
                    )
                    .remove(0)
                };
                let unshuffled = losses(0);
                if pass.start == 0 {
                    add_scaled(
                        &mut totals.weights,
                        1.0,
                        &held_out.sums(rows, &vec![1.0; rows.len()]),
                    );
                    add_scaled(
                        &mut totals.unshuffled,
                        1.0,
                        &held_out.sums(rows, &unshuffled),
                    );
                }
                let of_feature = |index: usize| {
                    let shuffled =
                        (0..shuffles).map(|shuffle| losses(1 + index * shuffles + shuffle));
                    held_out.shuffled_sums(&unshuffled, shuffled, &donors)
                };
                for (index, sums) in parallel::map(pass.len(), of_feature).iter().enumerate() {
                    add_scaled(&mut totals.shuffled[pass.start + index], 1.0, sums);
                    for split in &predictions.by_split {
                        totals.kept[pass.start + index] += split
                            .is_kept
                            .as_ref()
                            .map_or(f64::NAN, |kept| f64::from(kept[index]));
                    }
                }
            }
        }
        Ok(totals)
    }
}

/// Holds the rows that one repeat holds out, split by split.
struct HeldOutRows<'a> {
    rows: Vec<u32>,
    weights: Vec<f64>,
    units: &'a ScoringUnits,
}

impl<'a> HeldOutRows<'a> {
    fn new(rows: Vec<u32>, data: &Dataset, units: &'a ScoringUnits) -> Result<Self> {
        let groups = data.keys.take(Rows::List(&rows)).groups;
        if groups.map_or(rows.len(), |groups| groups.levels.len()) < 2 {
            return Err(Error::data(
                "importance cannot shuffle a feature within one held-out row or group",
                "hold out more, or use folds",
            ));
        }
        let weights = data
            .weights_of(Rows::List(&rows))
            .unwrap_or_else(|| vec![1.0; rows.len()]);
        Ok(Self {
            rows,
            weights,
            units,
        })
    }

    /// Weighs each held-out row's value, and adds it to the unit of the corresponding row of `credited`.
    fn sums(&self, credited: &[u32], values: &[f64]) -> Vec<f64> {
        let weighted: Vec<f64> = values
            .iter()
            .zip(&self.weights)
            .map(|(value, weight)| value * weight)
            .collect();
        let mut sums = UnitSums::default();
        sums.add_losses(self.units, Rows::List(credited), 1.0, 0, &weighted);
        sums.series.remove(0)
    }

    /// Sums a feature's shuffled losses by unit, and averages over the shuffles.
    ///
    /// A row moves the importance both by receiving a value and by giving one, as in any U-statistic of pairs. So each
    /// rise in loss, less their mean, is also credited to the donor. That leaves the total as it is.
    fn shuffled_sums(
        &self,
        unshuffled: &[f64],
        shuffled: impl Iterator<Item = Vec<f64>>,
        donors: &[Vec<u32>],
    ) -> Vec<f64> {
        let (mut rises, mut given) = (vec![0.0; self.rows.len()], vec![0.0; self.units.count]);
        let (share, total_weight) = (1.0 / donors.len() as f64, self.weights.iter().sum::<f64>());
        for (mut rise, donors) in shuffled.zip(donors) {
            add_scaled(&mut rise, -1.0, unshuffled);
            add_scaled(&mut rises, share, &rise);
            let mean = dot(&rise, &self.weights) / total_weight;
            for rise in &mut rise {
                *rise -= mean;
            }
            add_scaled(
                &mut given,
                share,
                &self.sums(&Rows::List(&self.rows).gather(donors), &rise),
            );
        }
        add_scaled(&mut rises, 1.0, unshuffled);
        add_scaled(&mut given, 1.0, &self.sums(&self.rows, &rises));
        given
    }
}
