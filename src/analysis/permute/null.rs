//! Runs through the arrangements, and puts the values that they give on a common scale.

use std::ops::Range;

use super::{Alternative, Settings, TIE};
use crate::analysis::Context;
use crate::error::{Error, Result};
use crate::linalg::vector::mean_and_sd;
use crate::random::{Purpose, Stream, stream};
use crate::resample::Arrangements;
use crate::rows::finite;
use crate::statistic::Measured;
use crate::{limits, parallel};

/// The arrangements are cut into at most about this many parallel tasks.
const TASKS: usize = 64;
/// A null mean within this many standard errors of a natural centre is taken to be that centre.
const CENTRE_ERRORS: f64 = 4.0;
/// Differences and correlations are symmetric about the first of these, and an AUC about the second.
const NATURAL_CENTRES: [f64; 2] = [0.0, 0.5];
/// A statistic is constant if its null SD is below this share of its size.
const ROUNDING: f64 = 1e-13;

/// A t statistic is lopsided if a value with the first one-sided p-value has a two-sided one above the second.
const LOPSIDED: (f64, f64) = (0.005, 0.05);
/// The variance in a lopsided t statistic is kept above this share of its mean. A larger share gives false alarms.
const LOPSIDED_FLOOR: f64 = 0.5;

/// Numbers the arrangements of a test. The observed one is number 0.
pub struct Sequence<'a> {
    pub arrangements: &'a Arrangements,
    pub is_exact: bool,
    count: usize,
    context: Context<'a>,
}

impl<'a> Sequence<'a> {
    /// Checks that there is something to shuffle, and room for `numbers` results of each arrangement.
    pub fn new(
        arrangements: &'a Arrangements,
        numbers: usize,
        settings: Settings,
        context: Context<'a>,
    ) -> Result<Self> {
        let exact = arrangements.count(settings.replicates);
        if exact == Some(1) {
            return Err(Error::data(
                "there is only one arrangement, since what is shuffled never varies within a stratum",
                "check that it has two values at least, and is not determined by --strata",
            ));
        }
        let count = 1 + exact.unwrap_or(settings.replicates);
        limits::require_memory(
            4.0 * (count * numbers) as f64,
            "keeping the null values",
            "lower -B, or test fewer statistics or groups",
        )?;
        Ok(Self {
            arrangements,
            is_exact: exact.is_some(),
            count,
            context,
        })
    }

    /// Returns the stream that draws an arrangement, or `None` for one that is not random.
    pub fn stream(&self, number: usize) -> Option<Stream> {
        (number > 0 && !self.is_exact)
            .then(|| stream(self.context.seed, Purpose::Permutation, number))
    }

    pub fn labels(&self, number: usize) -> Vec<u32> {
        match self.stream(number) {
            Some(mut stream) => self.arrangements.draw(&mut stream),
            None if number == 0 => self.arrangements.observed.clone(),
            None => self.arrangements.nth(number - 1),
        }
    }

    /// Runs `work` on the arrangements' numbers, at least `batch` at a time. It gives a list for each arrangement, and
    /// the result has a series for each place in those lists.
    pub fn measure<T: Send>(
        &self,
        batch: usize,
        work: impl Fn(Range<usize>) -> Result<Vec<Vec<T>>> + Sync + Send,
    ) -> Result<Vec<Vec<T>>> {
        let task = batch * (self.count / TASKS / batch).max(1);
        self.context.progress.expect(self.count);
        let of_task = |numbers: Range<usize>| {
            let lists = work(numbers.clone());
            self.context.progress.advance(numbers.len());
            lists
        };
        let mut series: Vec<Vec<T>> = Vec::new();
        parallel::stream(self.count, task, of_task, |lists| {
            for list in lists {
                series.resize_with(list.len(), Vec::new);
                for (series, value) in series.iter_mut().zip(list) {
                    series.push(value);
                }
            }
        })?;
        Ok(series)
    }

    /// Returns the value that is expected under the null, and the SD about it. The SD of a constant is NaN.
    pub fn centre_and_sd(&self, values: &[f64]) -> (f64, f64) {
        let values = finite(&values[usize::from(self.is_exact)..]);
        let (mean, sd) = mean_and_sd(&values);
        let error = if self.is_exact {
            0.0
        } else {
            sd / (values.len() as f64).sqrt()
        };
        // Without this, Monte-Carlo error would break the tie between a value and its mirror image.
        let is_near = |centre: &f64| (mean - centre).abs() <= CENTRE_ERRORS * error;
        let centre = NATURAL_CENTRES.into_iter().find(is_near).unwrap_or(mean);
        (
            centre,
            if sd > ROUNDING * mean.abs() {
                sd
            } else {
                f64::NAN
            },
        )
    }

    /// Returns each value's distance from the centre and its variance, both in units of the null SD. The variance is
    /// 1 where it is unknown, and is otherwise at least `least_variance`.
    pub fn standardised(&self, series: &[Measured], least_variance: f64) -> Vec<Measured> {
        let (centre, sd) = self.centre_and_sd(&values_of(series));
        let standardise = |measured: &Measured| {
            let variance = measured.variance / sd / sd;
            Measured {
                value: (measured.value - centre) / sd,
                variance: if variance.is_finite() {
                    variance.max(least_variance)
                } else {
                    1.0
                },
            }
        };
        let mut standardised: Vec<Measured> = series.iter().map(standardise).collect();
        if is_lopsided(&standardised[usize::from(self.is_exact)..]) {
            let floor = LOPSIDED_FLOOR * self.mean_variance(&standardised);
            for measured in &mut standardised {
                measured.variance = measured.variance.max(floor);
            }
        }
        standardised
    }

    fn mean_variance(&self, series: &[Measured]) -> f64 {
        let series = &series[usize::from(self.is_exact)..];
        series.iter().map(|measured| measured.variance).sum::<f64>() / series.len() as f64
    }

    /// Studentizes the values, and turns them so that larger is more extreme. They are rescaled to the same mean size
    /// for every statistic, because pairs and strata make a variance too small by a constant factor.
    pub fn scores(
        &self,
        series: &[Measured],
        least_variance: f64,
        alternative: Alternative,
    ) -> Vec<f64> {
        let standardised = self.standardised(series, least_variance);
        let usual = self.mean_variance(&standardised);
        let score = |measured: &Measured| {
            let t = measured.value / (measured.variance / usual).sqrt();
            match alternative {
                Alternative::TwoSided => t.abs(),
                Alternative::Greater => t,
                Alternative::Less => -t,
            }
        };
        standardised.iter().map(score).collect()
    }
}

/// Tells whether one tail of the t statistics is so long that hardly any value on the other side would stand out. That
/// happens when a small group often gets none of the few large values, and so seems to have no spread.
fn is_lopsided(standardised: &[Measured]) -> bool {
    let t = |measured: &Measured| measured.value / measured.variance.sqrt();
    let mut sorted: Vec<f64> = standardised
        .iter()
        .map(t)
        .filter(|t| t.is_finite())
        .collect();
    if sorted.is_empty() {
        return false;
    }
    sorted.sort_unstable_by(f64::total_cmp);
    let rank = (LOPSIDED.0 * sorted.len() as f64) as usize;
    let shorter_tail = f64::min(-sorted[rank], sorted[sorted.len() - 1 - rank]);
    let beyond = sorted
        .iter()
        .filter(|t| t.abs() > shorter_tail * (1.0 + TIE))
        .count();
    beyond as f64 > LOPSIDED.1 * sorted.len() as f64
}

pub fn values_of(series: &[Measured]) -> Vec<f64> {
    series.iter().map(|measured| measured.value).collect()
}

/// Returns the least variance of a statistic, as a share of its null variance. Among tied values a quantile often
/// seems not to vary at all. For other statistics the bound only keeps the scores finite.
pub fn least_variance(statistic: &crate::statistic::Statistic) -> f64 {
    if statistic.has_quantile() { 0.1 } else { 1e-9 }
}
