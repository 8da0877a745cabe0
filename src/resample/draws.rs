//! Bootstrap resamples, as the number of times that each unit is drawn.

use rand::RngExt;
use rand_distr::Exp1;

use super::counts::Multinomial;
use super::units::Units;
use crate::random::Stream;
use crate::rows::{Count, Shared};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BlockScheme {
    /// Of one length, within the series (Künsch 1989).
    Block,
    /// Of one length, wrapping around its end (Politis and Romano 1992).
    Circular,
    /// Of geometric length, wrapping around (Politis and Romano 1994).
    Stationary,
}

pub struct Resampler {
    pub units: Units,
    /// The kind and the mean length of runs, if neighbouring units are drawn together.
    pub runs: Option<(BlockScheme, f64)>,
    by_stratum: Vec<Multinomial>,
}

impl Resampler {
    pub fn new(units: Units, runs: Option<(BlockScheme, f64)>) -> Self {
        Self {
            by_stratum: units
                .strata
                .iter()
                .map(|stratum| Multinomial::new(stratum.len()))
                .collect(),
            units,
            runs,
        }
    }

    /// Each row's count.
    pub fn draw_rows(&self, stream: &mut Stream) -> Shared<Count> {
        self.units.spread(self.draw(stream)).into()
    }

    /// Each unit's count.
    pub fn draw(&self, stream: &mut Stream) -> Vec<Count> {
        let mut counts = vec![0; self.units.count];
        match (self.runs, &self.by_stratum[..]) {
            (Some((runs, length)), _) => draw_runs(runs, length, &mut counts, stream),
            (None, [only]) => only.draw(&mut counts, stream),
            (None, several) => {
                let mut own = Vec::new();
                for (multinomial, stratum) in several.iter().zip(&self.units.strata) {
                    own.resize(stratum.len(), 0);
                    multinomial.draw(&mut own, stream);
                    stratum
                        .iter()
                        .zip(&own)
                        .for_each(|(&unit, &count)| counts[unit as usize] = count);
                }
            }
        }
        counts
    }
}

/// Runs are added until the resample is as long as the series; the last is cut.
fn draw_runs(runs: BlockScheme, length: f64, counts: &mut [Count], stream: &mut Stream) {
    let units = counts.len();
    let starts = if runs == BlockScheme::Block {
        units - length as usize + 1
    } else {
        units
    } as u32;
    let decay = -(-length.recip()).ln_1p().recip();
    // Each run marks where it begins and ends, and one running sum then counts them all.
    let mut mark = |at: usize, step: i16| {
        counts
            .get_mut(at)
            .map(|count| *count = count.wrapping_add_signed(step))
    };
    let mut left = units;
    while left > 0 {
        let start = stream.random_range(0..starts) as usize;
        let drawn = if runs == BlockScheme::Stationary {
            1 + (stream.sample::<f64, _>(Exp1) * decay) as u32 as usize
        } else {
            length as usize
        };
        let end = start + drawn.min(left);
        left -= end - start;
        mark(start, 1);
        if end > units {
            mark(0, 1);
        }
        mark(if end > units { end - units } else { end }, -1);
    }
    let mut open: Count = 0;
    for count in counts {
        open = open.wrapping_add(*count);
        *count = open;
    }
}
