//! Bootstrap resamples, as the number of times that each unit is drawn.

use rand::RngExt;
use rand_distr::Exp1;

use super::counts::Multinomial;
use super::units::Units;
use crate::random::Stream;
use crate::rows::{Count, Shared};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BlockScheme {
    /// Blocks have a fixed length and lie within the series (Künsch 1989).
    Block,
    /// Blocks have a fixed length and wrap around the end of the series (Politis and Romano 1992).
    Circular,
    /// Blocks have geometric lengths and wrap around the end of the series (Politis and Romano 1994).
    Stationary,
}

pub struct Resampler {
    pub units: Units,
    /// The block scheme and the mean block length are set if neighbouring units are drawn together.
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

    /// Draws a resample, and returns how often each row occurs in it.
    pub fn draw_rows(&self, stream: &mut Stream) -> Shared<Count> {
        self.units.spread(self.draw(stream)).into()
    }

    /// Draws a resample, and returns how often each unit occurs in it.
    pub fn draw(&self, stream: &mut Stream) -> Vec<Count> {
        let mut counts = vec![0; self.units.count];
        match (self.runs, &self.by_stratum[..]) {
            (Some((runs, length)), _) => draw_blocks(runs, length, &mut counts, stream),
            (None, [only]) => only.draw(&mut counts, stream),
            (None, several) => {
                let mut stratum_counts = Vec::new();
                for (multinomial, stratum) in several.iter().zip(&self.units.strata) {
                    stratum_counts.resize(stratum.len(), 0);
                    multinomial.draw(&mut stratum_counts, stream);
                    for (&unit, &count) in stratum.iter().zip(&stratum_counts) {
                        counts[unit as usize] = count;
                    }
                }
            }
        }
        counts
    }
}

/// Draws blocks until the resample is as long as the series. The last block is cut to fit.
fn draw_blocks(runs: BlockScheme, length: f64, counts: &mut [Count], stream: &mut Stream) {
    let units = counts.len();
    let starts = if runs == BlockScheme::Block {
        units - length as usize + 1
    } else {
        units
    } as u32;
    let decay = -(-length.recip()).ln_1p().recip();
    // Each block marks where it begins and ends, and one running sum then counts them all.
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
