//! A sweep along one feature computes each local fit in constant time.
//!
//! The tricube 1 − 3|u|³ + 3u⁶ − |u|⁹ is a polynomial on each side of the query, so a window's weighted sums follow
//! from its plain sums of powers up to 13. Those are kept running as the window slides. They are taken about a centre
//! near the query, and begun afresh before the query strays far enough from it to cost digits.

use super::direct::{Local, window_start};
use crate::linalg::vector::{LANES, Lanes, lanes, vectorised};

const POWERS: usize = 14;
/// Queries may move on by this many window widths before the sums are begun afresh.
const REACH: f64 = 0.25;

/// The first half holds the sums of w·tʲ, and the second those of w·y·tʲ. Each half is padded to whole vectors.
type Sums = [f64; 32];
const WITH_TARGET: usize = 16;
/// A query is fitted directly unless its leverage times the window's total weight is below this.
const MAX_LEVERAGE_GROWTH: f64 = 1e4;
/// A query is fitted directly unless the inverse squared lengths of the linear and quadratic polynomials, times the
/// window's total weight, add up to less than this.
const MAX_INVERSE_NORM_GROWTH: f64 = 1e6;

/// This is a sliding window of rows. It keeps the sums over all of them, and the sums right of the query less those
/// left of it.
struct Running<'a> {
    local: &'a Local<'a>,
    sorted: &'a [f64],
    centre: f64,
    scale: f64,
    /// These sums may serve queries up to this value.
    limit: f64,
    start: usize,
    middle: usize,
    all: Sums,
    signed: Sums,
}

/// A batch holds queries that wait to be solved side by side.
struct Batch {
    all: [Lanes; 32],
    signed: [Lanes; 32],
    /// The offset is the query's position in the units of the sums.
    offset: Lanes,
    /// This is the window's width in the units of the sums.
    rescale: Lanes,
    /// These are the target and weight of the row that each query leaves out, or 0 if it leaves none out.
    left_out_target: Lanes,
    left_out_weight: Lanes,
}

/// Returns the fit at each of the ascending `queries`, and the leverage of a row there. If `without` is given, it names
/// the row to leave out for each query.
pub fn smooth(local: &Local, queries: &[f64], without: Option<&[u32]>) -> Vec<(f64, f64)> {
    let mut results = Vec::with_capacity(queries.len());
    vectorised(
        #[inline(always)]
        || {
            let sorted = local.points.as_slice();
            let mut running = Running {
                local,
                sorted,
                centre: 0.0,
                scale: 0.0,
                limit: f64::NEG_INFINITY,
                start: 0,
                middle: 0,
                all: [0.0; 32],
                signed: [0.0; 32],
            };
            let mut batch = Batch {
                all: [[0.0; LANES]; 32],
                signed: [[0.0; LANES]; 32],
                offset: [0.0; LANES],
                rescale: [0.0; LANES],
                left_out_target: [0.0; LANES],
                left_out_weight: [0.0; LANES],
            };
            for (index, chunk) in queries.chunks(LANES).enumerate() {
                for (lane, &query) in chunk.iter().enumerate() {
                    running.move_to(query);
                    for power in 0..WITH_TARGET + POWERS - 2 {
                        (batch.all[power][lane], batch.signed[power][lane]) =
                            (running.all[power], running.signed[power]);
                    }
                    batch.offset[lane] = (query - running.centre) * running.scale;
                    batch.rescale[lane] = running.width(query) * running.scale;
                    if let Some(rows) = without {
                        (batch.left_out_target[lane], batch.left_out_weight[lane]) =
                            (local.target[rows[index * LANES + lane] as usize], 1.0);
                    }
                }
                let (values, leverages) = batch.solve(local.window.degree);
                results.extend((0..chunk.len()).map(|lane| (values[lane], leverages[lane])));
            }
        },
    );
    fit_declined_directly(local, queries, without, &mut results);
    results
}

/// Replaces each result that the sweep left as NaN or infinite by a direct fit.
fn fit_declined_directly(
    local: &Local,
    queries: &[f64],
    without: Option<&[u32]>,
    results: &mut [(f64, f64)],
) {
    // Tied queries share one direct fit, so that heavy ties stay cheap.
    for index in 0..results.len() {
        if results[index].0.is_finite() {
            continue;
        }
        let repeats = index > 0 && queries[index] == queries[index - 1] && without.is_none();
        results[index] = if repeats {
            results[index - 1]
        } else {
            local
                .fit(
                    &queries[index..=index],
                    without.map(|rows| rows[index] as usize),
                )
                .summary()
        };
    }
}

impl Running<'_> {
    #[inline(always)]
    fn width(&self, query: f64) -> f64 {
        let (left, right) = (
            query - self.sorted[self.start],
            self.sorted[self.start + self.local.window.neighbors - 1] - query,
        );
        (if left > right { left } else { right }) * self.local.window.widening
    }

    #[inline(always)]
    fn move_to(&mut self, query: f64) {
        let count = self.local.window.neighbors;
        if query > self.limit {
            return self.begin(query);
        }
        loop {
            while self.middle < self.start + count && self.sorted[self.middle] < query {
                let terms = self.terms(self.middle);
                (0..32).for_each(|j| self.signed[j] = terms[j].mul_add(-2.0, self.signed[j]));
                self.middle += 1;
            }
            if !self
                .sorted
                .get(self.start + count)
                .is_some_and(|next| next - query < query - self.sorted[self.start])
                || self.middle == self.start
            {
                return;
            }
            let (leaving, entering) = (self.terms(self.start), self.terms(self.start + count));
            for j in 0..32 {
                self.all[j] += entering[j] - leaving[j];
                self.signed[j] += entering[j] + leaving[j];
            }
            self.start += 1;
        }
    }

    #[inline(always)]
    fn begin(&mut self, query: f64) {
        let count = self.local.window.neighbors;
        self.start = window_start(self.sorted, query, count);
        self.middle =
            self.start + self.sorted[self.start..][..count].partition_point(|&value| value < query);
        let width = self.width(query);
        (self.centre, self.scale, self.limit) = (
            query + 0.5 * REACH * width,
            width.recip(),
            query + REACH * width,
        );
        let (left, right) = (
            self.sums(self.start..self.middle),
            self.sums(self.middle..self.start + count),
        );
        (0..32)
            .for_each(|j| (self.all[j], self.signed[j]) = (right[j] + left[j], right[j] - left[j]));
    }

    /// Returns one row's terms of the sums. Each power is built from its binary digits, so that all are made side by
    /// side.
    #[inline(always)]
    fn terms(&self, row: usize) -> Sums {
        let t = (self.sorted[row] - self.centre) * self.scale;
        let (t2, weight) = (t * t, self.local.weights[row]);
        let (t4, weighted) = (t2 * t2, weight * self.local.target[row]);
        let pick = |factor: f64, digit: usize| lanes(|j| if j & digit == 0 { 1.0 } else { factor });
        let (ones, twos, fours) = (pick(t, 1), pick(t2, 2), pick(t4, 4));
        let low = lanes(|j| ones[j] * twos[j] * fours[j]);
        let mut terms = [0.0; 32];
        for (part, factor) in terms.as_chunks_mut::<LANES>().0.iter_mut().zip([
            weight,
            weight * (t4 * t4),
            weighted,
            weighted * (t4 * t4),
        ]) {
            *part = lanes(|j| low[j] * factor);
        }
        terms
    }

    /// Sums the terms of many rows, working on several rows side by side.
    #[inline(always)]
    fn sums(&self, rows: std::ops::Range<usize>) -> Sums {
        let (values, weights, targets) = (
            self.sorted[rows.clone()].as_chunks::<LANES>().0,
            self.local.weights[rows.clone()].as_chunks::<LANES>().0,
            self.local.target[rows.clone()].as_chunks::<LANES>().0,
        );
        let (mut plain, mut with_target) = ([[0.0; LANES]; POWERS], [[0.0; LANES]; POWERS]);
        for ((value, &weight), target) in values.iter().zip(weights).zip(targets) {
            let t = lanes(|lane| (value[lane] - self.centre) * self.scale);
            let mut term = weight;
            for power in 0..POWERS {
                plain[power] = lanes(|lane| plain[power][lane] + term[lane]);
                with_target[power] =
                    lanes(|lane| term[lane].mul_add(target[lane], with_target[power][lane]));
                term = lanes(|lane| term[lane] * t[lane]);
            }
        }
        let mut sums = [0.0; 32];
        for power in 0..POWERS {
            (sums[power], sums[WITH_TARGET + power]) =
                (plain[power].iter().sum(), with_target[power].iter().sum());
        }
        for row in rows.start + values.len() * LANES..rows.end {
            let terms = self.terms(row);
            (0..32).for_each(|j| sums[j] += terms[j]);
        }
        sums
    }
}

impl Batch {
    /// Returns the sums of `N` powers from index `first` on, recentred at the query and measured in window widths.
    #[inline(always)]
    fn recentred<const N: usize>(
        &self,
        sums: &[Lanes; 32],
        first: usize,
        shrink: &[Lanes; POWERS],
    ) -> [Lanes; N] {
        let mut moved = [[0.0; LANES]; N];
        moved.copy_from_slice(&sums[first..first + N]);
        for pass in 1..N {
            for power in (1..N).rev() {
                if power >= pass {
                    moved[power] = lanes(|lane| {
                        (-self.offset[lane]).mul_add(moved[power - 1][lane], moved[power][lane])
                    });
                }
            }
        }
        for power in 0..N {
            moved[power] = lanes(|lane| moved[power][lane] * shrink[power][lane]);
        }
        moved
    }

    /// Returns the fits and the leverages. A fit is NaN where too many digits would be lost.
    #[inline(always)]
    fn solve(&self, degree: usize) -> (Lanes, Lanes) {
        let mut shrink = [[1.0; LANES]; POWERS];
        let inverse = lanes(|lane| self.rescale[lane].recip());
        for power in 1..POWERS {
            shrink[power] = lanes(|lane| shrink[power - 1][lane] * inverse[lane]);
        }
        let (all, signed) = (
            self.recentred::<11>(&self.all, 0, &shrink),
            self.recentred::<14>(&self.signed, 0, &shrink),
        );
        let (all_y, signed_y) = (
            self.recentred::<9>(&self.all, WITH_TARGET, &shrink),
            self.recentred::<12>(&self.signed, WITH_TARGET, &shrink),
        );
        let (mut values, mut leverages) = ([0.0; LANES], [0.0; LANES]);
        for lane in 0..LANES {
            let tricube = |all: &[Lanes], signed: &[Lanes], k: usize| {
                all[k][lane] - signed[k + 9][lane] + 3.0 * (all[k + 6][lane] - signed[k + 3][lane])
            };
            let (s0, s1, s2) = (
                tricube(&all, &signed, 0) - self.left_out_weight[lane],
                tricube(&all, &signed, 1),
                tricube(&all, &signed, 2),
            );
            let (s3, s4) = (tricube(&all, &signed, 3), tricube(&all, &signed, 4));
            let (y0, y1, y2) = (
                tricube(&all_y, &signed_y, 0) - self.left_out_target[lane],
                tricube(&all_y, &signed_y, 1),
                tricube(&all_y, &signed_y, 2),
            );
            // The fit uses the orthogonal polynomials 1, u − a and u² − b·u + c, through their squared lengths and
            // their values at 0.
            let over_first = s0.recip();
            let a = s1 * over_first;
            let (second, mixed) = (s2 - a * s1, s3 - a * s2);
            let over_second = if degree > 0 { second.recip() } else { 0.0 };
            let b = mixed * over_second;
            let c = b * a - s2 * over_first;
            let third = s4 - s2 * s2 * over_first - b * mixed;
            let over_third = if degree > 1 { third.recip() } else { 0.0 };
            let value = y0 * over_first - a * (y1 - a * y0) * over_second
                + c * (y2 - b * y1 + c * y0) * over_third;
            leverages[lane] = over_first + a * a * over_second + c * c * over_third;
            // Rounding errors in the sums are in proportion to the rows' weight before the tricube.
            let mass = all[0][lane].abs() + 1.0;
            let is_sound = (leverages[lane] * mass < MAX_LEVERAGE_GROWTH)
                & (over_first > 0.0)
                & (over_second >= 0.0)
                & (over_third >= 0.0)
                & ((over_second + over_third) * mass < MAX_INVERSE_NORM_GROWTH);
            values[lane] = if is_sound { value } else { f64::NAN };
        }
        (values, leverages)
    }
}
