//! Two ways to sum a node's responses by bin: one feature at a time, or all at once.

use super::features::{BinnedFeature, Bins};
use super::instructions::Instructions;
use super::split::{Profile, Response, SIZE, SUMS, WEIGHT};

/// Sums one feature in time proportional to the node's rows, however many bins there are. It is all zeros between uses.
pub struct SparseHistogram {
    /// The number of sums in a bin.
    width: usize,
    sums: Vec<f64>,
    /// A bit for each bin that holds a row.
    occupied: Vec<u64>,
}

impl SparseHistogram {
    pub fn new(features: &[BinnedFeature], width: usize) -> Self {
        let bins = features
            .iter()
            .map(|feature| feature.bin_count)
            .max()
            .unwrap_or(0)
            .max(256);
        Self {
            width,
            sums: vec![0.0; bins * width],
            occupied: vec![0; bins.div_ceil(64)],
        }
    }

    /// `responses` are those of `rows`, in the same order.
    #[inline(always)]
    pub fn fill(
        &mut self,
        feature: &BinnedFeature,
        rows: &[u32],
        responses: &[Response],
        profile: &mut Profile,
    ) {
        match (&feature.bins, self.width) {
            (Bins::Bytes(bins), 3) => self.fill_from(bins, 256, 3, rows, responses, profile),
            (Bins::Bytes(bins), width) => {
                self.fill_from(bins, 256, width, rows, responses, profile)
            }
            (Bins::Words(bins), width) => {
                self.fill_from(bins, feature.bin_count, width, rows, responses, profile)
            }
        }
    }

    #[inline(always)]
    fn fill_from(
        &mut self,
        bins: &[impl Copy + Into<u32>],
        bin_count: usize,
        width: usize,
        rows: &[u32],
        responses: &[Response],
        profile: &mut Profile,
    ) {
        let (sums, occupied) = (
            &mut self.sums[..bin_count * width],
            &mut self.occupied[..bin_count.div_ceil(64)],
        );
        for (&row, response) in rows.iter().zip(responses) {
            let bin = bins[row as usize].into() as usize;
            let sums = &mut sums[bin * width..][..width];
            sums[SIZE] += response[SIZE];
            sums[WEIGHT] += response[WEIGHT];
            sums[if width == 3 {
                SUMS
            } else {
                SUMS + response[3] as usize
            }] += response[SUMS];
            occupied[bin / 64] |= 1 << (bin % 64);
        }
        profile.bins.clear();
        if 8 * rows.len() < occupied.len() {
            // A few rows are sorted sooner than the bits of many bins are read.
            profile
                .bins
                .extend(rows.iter().map(|&row| bins[row as usize].into()));
            profile.bins.sort_unstable();
            profile.bins.dedup();
            for &bin in &profile.bins {
                occupied[bin as usize / 64] = 0;
            }
        } else {
            for (word, bits) in occupied.iter_mut().enumerate() {
                let mut bits = std::mem::take(bits);
                profile.bins.extend((0..bits.count_ones()).map(|_| {
                    let bit = bits.trailing_zeros();
                    bits &= bits - 1;
                    64 * word as u32 + bit
                }));
            }
        }
        profile.sums.resize(profile.bins.len() * width, 0.0);
        for (out, &bin) in profile.sums.chunks_exact_mut(width).zip(&profile.bins) {
            for (out, sum) in out
                .iter_mut()
                .zip(&mut sums[bin as usize * width..][..width])
            {
                *out = std::mem::take(sum);
            }
        }
    }
}

/// The room that one feature takes. It is no power of two, so that the features fall on different cache sets.
const STRIDE: usize = 256 + 36;
/// The bins of this many features are read together.
const GROUP: usize = 4;
/// Rows are asked for this far ahead of the one being summed, since a small node's rows lie far apart in memory.
const LOOKAHEAD: usize = 24;
/// The bins of this many rows are read before any cell is written, since a processor may hold back each read until it
/// knows where all earlier writes go.
const RUN: usize = 4;

/// The bins of the features that fit in bytes, row by row, so that one fetch of a row serves them all.
pub struct RowBins {
    groups: Vec<[u8; GROUP]>,
    groups_per_row: usize,
    /// Each feature's position in a row, if it has one.
    positions: Vec<Option<usize>>,
}

impl RowBins {
    pub fn new(features: &[BinnedFeature], rows: usize) -> Self {
        let count = features
            .iter()
            .filter(|feature| matches!(feature.bins, Bins::Bytes(_)))
            .count();
        let groups_per_row = count.div_ceil(GROUP);
        let (mut groups, mut positions, mut next) =
            (vec![[0; GROUP]; rows * groups_per_row], Vec::new(), 0);
        for feature in features {
            let Bins::Bytes(bins) = &feature.bins else {
                positions.push(None);
                continue;
            };
            for (row, &bin) in groups.chunks_exact_mut(groups_per_row).zip(bins) {
                row[next / GROUP][next % GROUP] = bin;
            }
            positions.push(Some(next));
            next += 1;
        }
        Self {
            groups,
            groups_per_row,
            positions,
        }
    }

    pub fn has_all_features(&self) -> bool {
        self.positions.iter().all(Option::is_some)
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Cell([f32; 4]);

/// The sums of one output for every feature that fits in bytes. Single precision is enough to choose a split, and a
/// node's histogram less one child's gives the other child's.
pub struct DenseHistogram(Vec<[[Cell; STRIDE]; GROUP]>);

impl DenseHistogram {
    pub fn new(bins: &RowBins) -> Self {
        Self(vec![
            [[Cell::default(); STRIDE]; GROUP];
            bins.groups_per_row
        ])
    }

    /// `responses` are those of all the rows. Only the first `bin_count` bins of each feature are in use.
    #[inline(always)]
    pub fn fill(&mut self, bins: &RowBins, bin_count: usize, rows: &[u32], responses: &[Response]) {
        for cells in self.0.as_flattened_mut() {
            cells[..bin_count].fill(Cell::default());
        }
        let (instructions, groups, width) = (
            Instructions::detect(),
            &bins.groups[..],
            bins.groups_per_row,
        );
        let (runs, rest) = rows.as_chunks::<RUN>();
        for (index, &run) in runs.iter().enumerate() {
            for row in *runs.get(index + LOOKAHEAD / RUN).unwrap_or(&run) {
                instructions.prefetch(responses, row as usize);
                instructions.prefetch(groups, (row as usize + 1) * width);
                instructions.prefetch(groups, row as usize * width);
            }
            self.add(groups, run, responses);
        }
        for &row in rest {
            self.add(groups, [row], responses);
        }
    }

    #[inline(always)]
    fn add<const ROWS: usize>(
        &mut self,
        groups: &[[u8; GROUP]],
        rows: [u32; ROWS],
        responses: &[Response],
    ) {
        let width = self.0.len();
        let (mut of_rows, mut terms) = ([&groups[..width]; ROWS], [[0.0; 4]; ROWS]);
        for (slot, row) in rows.into_iter().enumerate() {
            of_rows[slot] = &groups[row as usize * width..][..width];
            terms[slot] = responses[row as usize].map(|value| value as f32);
        }
        for (group, features) in self.0.iter_mut().enumerate() {
            let mut words = [0; ROWS];
            for (word, groups) in words.iter_mut().zip(of_rows) {
                *word = u32::from_le_bytes(groups[group]);
            }
            for (word, term) in words.into_iter().zip(terms) {
                for (cells, bin) in features.iter_mut().zip(word.to_le_bytes()) {
                    let cell = &mut cells[usize::from(bin)];
                    cell.0 = std::array::from_fn(|lane| cell.0[lane] + term[lane]);
                }
            }
        }
    }

    #[inline(always)]
    pub fn subtract(&mut self, other: &Self, bin_count: usize) {
        for (cells, others) in self
            .0
            .as_flattened_mut()
            .iter_mut()
            .zip(other.0.as_flattened())
        {
            for (cell, other) in cells[..bin_count].iter_mut().zip(others) {
                cell.0 = std::array::from_fn(|lane| cell.0[lane] - other.0[lane]);
            }
        }
    }

    /// Copies one feature's occupied bins into `profile`. It returns false for a feature that it does not hold.
    #[inline(always)]
    pub fn read(
        &self,
        bins: &RowBins,
        feature: usize,
        bin_count: usize,
        profile: &mut Profile,
    ) -> bool {
        let Some(position) = bins.positions[feature] else {
            return false;
        };
        profile.bins.resize(bin_count, 0);
        profile.sums.resize(3 * bin_count, 0.0);
        let (sums, mut count) = (profile.sums.as_chunks_mut::<3>().0, 0);
        for (bin, cell) in self.0.as_flattened()[position][..bin_count]
            .iter()
            .enumerate()
        {
            profile.bins[count] = bin as u32;
            sums[count] = std::array::from_fn(|lane| cell.0[lane].into());
            count += usize::from(cell.0[SIZE] > 0.0);
        }
        profile.bins.truncate(count);
        profile.sums.truncate(3 * count);
        true
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn runs_give_the_sums_of_one_row_after_another() {
        const ROWS: usize = 2000;
        let mut random = stream(1, Purpose::Noise, 0);
        let columns = [1, 2, 7, 128, 200, 255].map(|count: u8| {
            (0..ROWS)
                .map(|_| random.random_range(0..count))
                .collect::<Vec<u8>>()
        });
        let features = columns.clone().map(|bins| BinnedFeature {
            bins: Bins::Bytes(bins),
            bin_count: 256,
            ranges: None,
        });
        let responses: Vec<Response> = (0..ROWS)
            .map(|_| [1.0, random.random(), random.random::<f64>().recip(), 0.0])
            .collect();
        let bins = RowBins::new(&features, ROWS);
        let mut histogram = DenseHistogram::new(&bins);
        for count in [999, LOOKAHEAD, RUN + 1, 1, 0] {
            let rows: Vec<u32> = (0..count as u32).map(|index| 2 * index + 1).collect();
            histogram.fill(&bins, 256, &rows, &responses);
            for (cells, column) in histogram.0.as_flattened().iter().zip(&columns) {
                let mut expected = [[0.0; 4]; STRIDE];
                for &row in &rows {
                    let sums = &mut expected[usize::from(column[row as usize])];
                    *sums = std::array::from_fn(|lane| {
                        sums[lane] + responses[row as usize][lane] as f32
                    });
                }
                assert_eq!(cells.map(|cell| cell.0), expected);
            }
        }
    }
}
