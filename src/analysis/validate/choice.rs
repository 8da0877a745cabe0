//! Chooses the winning candidate.

use super::assessment::{Assessment, target_variance};
use super::criteria::Criteria;
use super::scores::Scores;
use crate::analysis::uncertainty::IntervalEstimate;
use crate::data::Dataset;
use crate::diagnostics::Diagnostics;
use crate::error::{Error, Result};
use crate::metric::{Measure, Metric};
use crate::model::{Candidate, Candidates, Coefficients, Fit, Model, Role};
use crate::named::named_enum;
use crate::parallel;
use crate::rows::ascending;

named_enum! {
    /// How the winner is picked from the estimates.
    pub enum SelectionRule {
        /// The best estimate.
        Min = "min",
        /// The simplest candidate within one standard error of the best.
        OneSe = "1se",
    }
}

named_enum! {
    /// What the candidates are compared by.
    pub enum Criterion {
        /// The held-out estimate of the first metric.
        Cv = "cv",
        /// Akaike's criterion, for linear and logistic.
        Aic = "aic",
        /// Schwarz's criterion, for linear and logistic.
        Bic = "bic",
        /// Mallows's Cp, for linear and ridge.
        Cp = "cp",
        /// Adjusted R², for linear and ridge.
        AdjR2 = "adj-r2",
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Choice {
    pub rule: SelectionRule,
    pub criterion: Criterion,
}

/// Scores tie if they differ by less than this. For squared errors it is a share of the target's variance.
const TIE: f64 = 1e-12;

impl Choice {
    /// Returns the winner, if any candidate has a score. Each candidate has `stride` series, of which the first
    /// decides.
    pub(super) fn by_scores(
        self,
        candidates: &Candidates,
        scores: &Scores,
        stride: usize,
        metric: Metric,
        data: &Dataset,
    ) -> Option<usize> {
        let cost = candidates.candidates.len() * scores.series[0].values.len();
        let estimates = parallel::map_if_costly(cost, candidates.candidates.len(), |candidate| {
            scores.mean_estimate(candidate * stride, 0.5)
        });
        let losses: Vec<f64> = estimates
            .iter()
            .map(|estimate| metric.measure().badness(estimate.mean))
            .collect();
        let tie = match metric.measure() {
            Measure::Squared => TIE * target_variance(data, data.all_rows()),
            Measure::Absolute => TIE * target_variance(data, data.all_rows()).sqrt(),
            _ => TIE,
        };
        let best = simplest_within(&candidates.candidates, &losses, tie)?;
        if self.rule == SelectionRule::Min {
            Some(best)
        } else {
            simplest_within(
                &candidates.candidates,
                &losses,
                tie + estimates[best].se.max(0.0),
            )
        }
    }

    pub(super) fn by_criterion(
        self,
        candidates: &Candidates,
        fits: &[&Fit],
        data: &Dataset,
    ) -> Result<Option<usize>> {
        let floor = TIE * target_variance(data, data.all_rows()) + f64::MIN_POSITIVE;
        let sign = if self.criterion == Criterion::AdjR2 {
            -1.0
        } else {
            1.0
        };
        let loss = |criteria: Criteria| sign * criteria.by(self.criterion);
        Ok(simplest_within(
            &candidates.candidates,
            &Criteria::of_all(candidates, fits, data, None, floor)?
                .into_iter()
                .map(loss)
                .collect::<Vec<_>>(),
            0.0,
        ))
    }

    /// Returns whether the criterion is defined for a model.
    pub fn suits(self, model: &Model, data: &Dataset) -> bool {
        match self.criterion {
            Criterion::Cv => true,
            Criterion::Aic | Criterion::Bic => model.has_likelihood,
            Criterion::Cp | Criterion::AdjR2 => {
                model.is_least_squares && data.target.numbers().is_some()
            }
        }
    }
}

/// Finds the simplest candidate whose loss is within `margin` of the least. A model given earlier counts as simpler.
fn simplest_within(candidates: &[Candidate], losses: &[f64], margin: f64) -> Option<usize> {
    let least = losses
        .iter()
        .copied()
        .filter(|loss| loss.is_finite())
        .reduce(f64::min)?;
    let near = || {
        (0..candidates.len()).filter(|&candidate| {
            losses[candidate].is_finite() && losses[candidate] <= least + margin
        })
    };
    let model = candidates[near().next()?].model;
    let key = |&candidate: &usize| candidates[candidate].flexibility();
    near()
        .filter(|&candidate| candidates[candidate].model == model)
        .min_by(|a, b| {
            key(a)
                .partial_cmp(&key(b))
                .unwrap_or(std::cmp::Ordering::Equal)
        })
}

impl Assessment {
    /// Returns the candidate with the best estimate of the first metric.
    pub fn best(&self) -> usize {
        self.choose(Choice {
            rule: SelectionRule::Min,
            criterion: Criterion::Cv,
        })
        .unwrap_or(0)
    }

    /// Returns each model's candidate with the best estimate, best first. The winner stands for its own model.
    pub fn best_of_each_model(&self, selection: Option<&Selection>) -> Vec<usize> {
        let candidates = &self.lineup.candidates;
        let loss = |candidate: usize| {
            let estimate = self
                .scores
                .mean_estimate(self.series(candidate, 0), 0.5)
                .mean;
            self.metrics[0]
                .measure()
                .badness(estimate)
                .min(f64::INFINITY)
        };
        let losses: Vec<f64> = (0..candidates.len()).map(loss).collect();
        let mut leaders = Vec::from_iter(selection.map(|selection| selection.winner));
        for candidate in ascending(&losses)
            .into_iter()
            .map(|candidate| candidate as usize)
        {
            if leaders
                .iter()
                .all(|&leader| candidates[leader].model != candidates[candidate].model)
            {
                leaders.push(candidate);
            }
        }
        leaders.sort_by(|&a, &b| losses[a].total_cmp(&losses[b]));
        leaders
    }

    /// Names the columns that a candidate's fit to all learning rows keeps, if it is one that selects.
    pub fn kept_columns(&self, candidate: usize) -> Result<Option<Vec<String>>> {
        let (fit, member) = self.fit(candidate);
        if self.lineup.candidates[candidate].model.coefficients == Coefficients::Sparse {
            let names = fit.predictor.term_names(member, &self.data.variables);
            let coefficients = fit.predictor.coefficients(member).unwrap_or_default();
            let is_kept = |term: usize| {
                coefficients
                    .chunks(names.len() + 1)
                    .any(|of_class| of_class[term + 1].abs() > 0.0)
            };
            return Ok(Some(
                (0..names.len())
                    .filter(|&term| is_kept(term))
                    .map(|term| names[term].clone())
                    .collect(),
            ));
        }
        let chosen = self.lineup.chosen_columns(candidate, &self.data)?;
        Ok(chosen.map(|columns| {
            columns
                .iter()
                .map(|column| column.name(&self.data.variables))
                .collect()
        }))
    }

    pub fn choose(&self, choice: Choice) -> Result<usize> {
        let winner = match choice.criterion {
            Criterion::Cv => choice.by_scores(
                &self.lineup,
                &self.scores,
                self.metrics.len(),
                self.metrics[0],
                &self.data,
            ),
            _ => choice.by_criterion(&self.lineup, &self.fits(), &self.data)?,
        };
        winner.ok_or_else(|| {
            Error::data(
                "the criterion is undefined for every candidate",
                "use candidates with fewer parameters than rows, or --criterion cv",
            )
        })
    }
}

/// Returns a note if the winner is at an end of a range of hyperparameters that could be longer.
fn edge_note(candidates: &[Candidate], winner: usize) -> Option<String> {
    let winner = &candidates[winner];
    winner.settings.iter().find_map(|setting| {
        let chosen = setting.value.number()?;
        // A default path may differ from one design to the next.
        let is_tuning = matches!(setting.role, Role::Tuning { .. });
        let is_alike = |other: &&Candidate| {
            other.model == winner.model && (!is_tuning || other.columns == winner.columns)
        };
        let tried: Vec<f64> = candidates
            .iter()
            .filter(is_alike)
            .filter_map(|other| other.setting(&setting.name)?.number())
            .collect();
        let side = match (
            tried.iter().any(|&value| value < chosen),
            tried.iter().any(|&value| value > chosen),
        ) {
            (true, false) if !setting.is_greatest() => "larger",
            (false, true) if !setting.is_least() => "smaller",
            _ => return None,
        };
        Some(format!(
            "the winner, {setting}, is at the edge of the range tried; \
             a {side} value might do better"
        ))
    })
}

/// Holds the winner, and each metric's nested estimate if `--nested` was given.
pub struct Selection {
    pub choice: Choice,
    pub winner: usize,
    pub nested: Option<Vec<IntervalEstimate>>,
}

impl Selection {
    pub fn new(
        assessment: &Assessment,
        choice: Choice,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let winner = assessment.choose(choice)?;
        if let Some(note) = edge_note(&assessment.lineup.candidates, winner) {
            diagnostics.note(note);
        }
        Ok(Self {
            choice,
            winner,
            nested: None,
        })
    }
}
