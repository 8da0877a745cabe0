//! Statistics of sorted values, and the views that let one sort serve every resample.

use std::ops::Range;

use rand::RngExt;
use rand_distr::Beta;

use crate::linalg::vector::sum_of;
use crate::linalg::wide::counted_sum;
use crate::random::Stream;
use crate::rows::{Count, ascending, nearest_run};

/// Makes the median absolute deviation of normal data their SD, as in R.
const MAD_SCALE: f64 = 1.4826;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Positional {
    Quantile(f64),
    Iqr,
    Mad,
    Trimmed(f64),
}

/// Gives access by rank to values that are in ascending order.
pub trait Ranked {
    fn size(&self) -> usize;
    fn at(&self, rank: usize) -> f64;
    /// Sums the values of the given ranks, after subtracting `origin` from each.
    fn sum(&self, ranks: Range<usize>, origin: f64) -> f64;
}

/// Computes a quantile by linear interpolation, as R's type 7 does.
#[inline(always)]
fn quantile(size: usize, share: f64, mut at: impl FnMut(usize) -> f64) -> f64 {
    let position = (size - 1) as f64 * share;
    let rank = position as usize;
    let (low, fraction) = (at(rank), position - rank as f64);
    let high = if fraction > 0.0 { at(rank + 1) } else { low };
    if high == low {
        low
    } else {
        (1.0 - fraction) * low + fraction * high
    }
}

impl Positional {
    #[inline(always)]
    pub fn of(self, values: &(impl Ranked + ?Sized)) -> f64 {
        let size = values.size();
        let at_share = |share: f64| quantile(size, share, |rank| values.at(rank));
        match self {
            _ if size == 0 => f64::NAN,
            Self::Quantile(share) => at_share(share),
            Self::Iqr => at_share(0.75) - at_share(0.25),
            Self::Mad => {
                let median = at_share(0.5);
                MAD_SCALE * quantile(size, 0.5, |rank| distance_from(values, median, rank))
            }
            Self::Trimmed(share) => {
                let (cut, origin) = ((size as f64 * share) as usize, values.at(size / 2));
                origin + values.sum(cut..size - cut, origin) / (size - 2 * cut) as f64
            }
        }
    }
}

/// Estimates a quantile's variance from the width of its 95% binomial interval (McKean and Schrader 1984), given the
/// number of independent units.
pub fn quantile_variance(values: &impl Ranked, share: f64, units: f64) -> f64 {
    const Z: f64 = 1.96;
    let reach = Z * (share * (1.0 - share) / units).sqrt();
    if !(0.0..=share.min(1.0 - share)).contains(&reach) || reach == 0.0 {
        return f64::NAN;
    }
    let [low, high] =
        [share - reach, share + reach].map(|share| Positional::Quantile(share).of(values));
    ((high - low) / (2.0 * Z)).powi(2)
}

/// Returns the absolute deviation from `centre` that has the given rank. The nearest values form a run, whose start is
/// found by bisection.
fn distance_from(values: &(impl Ranked + ?Sized), centre: f64, rank: usize) -> f64 {
    let low = nearest_run(values.size(), rank + 1, centre, |rank| values.at(rank));
    (centre - values.at(low)).max(values.at(low + rank) - centre)
}

/// Ranks the values from 1. Tied values share the mean of their ranks.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0.0);
    for tie in ascending(values).chunk_by(|&a, &b| values[a as usize] == values[b as usize]) {
        for &row in tie {
            ranks[row as usize] = below + (tie.len() + 1) as f64 / 2.0;
        }
        below += tie.len() as f64;
    }
    ranks
}

/// Draws a quantile of one resample in constant time, since the k-th of n uniform draws is Beta(k, n − k + 1).
pub fn draw_quantile(sorted: &[f64], share: f64, stream: &mut Stream) -> f64 {
    let size = sorted.len();
    let (mut passed, mut uniform) = (0, 0.0);
    quantile(size, share, |rank| {
        let beta = Beta::new((rank + 1 - passed) as f64, (size - rank) as f64)
            .expect("both shapes are at least 1");
        (passed, uniform) = (
            rank + 1,
            uniform + (1.0 - uniform) * stream.sample::<f64, _>(beta),
        );
        sorted[((uniform * size as f64) as usize).min(size - 1)]
    })
}

impl Ranked for [f64] {
    fn size(&self) -> usize {
        self.len()
    }

    fn at(&self, rank: usize) -> f64 {
        self[rank]
    }

    fn sum(&self, ranks: Range<usize>, origin: f64) -> f64 {
        sum_of(&self[ranks], |value| value - origin)
    }
}

/// Views sorted values as if each were repeated as often as it is counted.
pub struct Counted<'a> {
    values: &'a [f64],
    counts: &'a [Count],
    /// This holds the total count before each run of [`Self::RUN`] values, and after the last run.
    before: Vec<usize>,
}

impl<'a> Counted<'a> {
    const RUN: usize = 64;

    #[inline(always)]
    pub fn new(values: &'a [f64], counts: &'a [Count]) -> Self {
        let mut before = Vec::with_capacity(counts.len() / Self::RUN + 2);
        before.push(0);
        for run in counts.chunks(Self::RUN) {
            before.push(
                before[before.len() - 1]
                    + run.iter().map(|&count| u32::from(count)).sum::<u32>() as usize,
            );
        }
        Self {
            values,
            counts,
            before,
        }
    }

    /// Returns the index of the value of this rank, and how many of its copies come earlier.
    fn find(&self, rank: usize) -> (usize, usize) {
        let run = self.before.partition_point(|&before| before <= rank) - 1;
        let (mut index, mut left) = (run * Self::RUN, rank - self.before[run]);
        while left >= self.counts[index].into() {
            left -= usize::from(self.counts[index]);
            index += 1;
        }
        (index, left)
    }
}

impl Ranked for Counted<'_> {
    fn size(&self) -> usize {
        self.before[self.before.len() - 1]
    }

    fn at(&self, rank: usize) -> f64 {
        self.values[self.find(rank).0]
    }

    #[inline(always)]
    fn sum(&self, ranks: Range<usize>, origin: f64) -> f64 {
        let ((first, skipped), (last, earlier)) =
            (self.find(ranks.start), self.find(ranks.end - 1));
        let between = counted_sum(&self.values[first..last], &self.counts[first..last], origin);
        between - skipped as f64 * (self.values[first] - origin)
            + (earlier + 1) as f64 * (self.values[last] - origin)
    }
}

/// Views sorted values without the one of rank `skipped`.
pub struct AllButOne<'a> {
    values: &'a [f64],
    /// The cumulative sums run from the middle outwards, so that an outlier at one end spoils none of the others.
    running: Vec<f64>,
    pub skipped: usize,
}

impl<'a> AllButOne<'a> {
    pub fn new(values: &'a [f64], with_sums: bool) -> Self {
        let mut running = Vec::new();
        if with_sums {
            let middle = values.len() / 2;
            running.resize(values.len() + 1, 0.0);
            for rank in middle..values.len() {
                running[rank + 1] = running[rank] + (values[rank] - values[middle]);
            }
            for rank in (0..middle).rev() {
                running[rank] = running[rank + 1] - (values[rank] - values[middle]);
            }
        }
        Self {
            values,
            running,
            skipped: 0,
        }
    }
}

impl Ranked for AllButOne<'_> {
    fn size(&self) -> usize {
        self.values.len() - 1
    }

    #[inline(always)]
    fn at(&self, rank: usize) -> f64 {
        self.values[rank + usize::from(rank >= self.skipped)]
    }

    fn sum(&self, ranks: Range<usize>, origin: f64) -> f64 {
        let middle = self.values[self.values.len() / 2];
        let (start, end) = (
            ranks.start + usize::from(ranks.start >= self.skipped),
            ranks.end + usize::from(ranks.end > self.skipped),
        );
        let skipped = if (start..end).contains(&self.skipped) {
            self.values[self.skipped] - middle
        } else {
            0.0
        };
        self.running[end] - self.running[start] - skipped + (middle - origin) * ranks.len() as f64
    }
}
