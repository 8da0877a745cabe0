//! Statistics of resamples that are given as counts of units, without building the resamples.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::aggregate::{Aggregate, Kind};
use super::columns::StatisticColumns;
use super::formula::{Statistic, place_of};
use super::moments::{Gauge, Moment, TERMS};
use super::order::{AllButOne, Counted, Positional};
use crate::error::Result;
use crate::linalg::vector::vectorised;
use crate::linalg::wide::counted_sum;
use crate::parallel;
use crate::rows::{Count, Rows, Shared, ascending, dense_ranks, expand, total};

/// Units that are summed at a time, so that their terms stay in cache.
const RUN: usize = 4096;

/// How an aggregate is computed. Numbers are places among the arguments and among the summed terms.
enum Route {
    Moment(Moment, [usize; 2], Vec<usize>),
    Positional(Positional, usize),
    Spearman([usize; 2]),
    Count,
    Groups,
    Plain,
}

/// A per-row expression, with what has been worked out about it.
struct Argument {
    values: Shared<f64>,
    gauge: Gauge,
    /// The values in order, and the unit of each.
    sorted: OnceLock<(Vec<f64>, Vec<u32>)>,
    levels: OnceLock<(Vec<u32>, usize)>,
}

pub struct Weighted {
    /// Each statistic, with the places of its aggregates.
    statistics: Vec<(Statistic, Vec<usize>)>,
    aggregates: Vec<(Aggregate, Route)>,
    arguments: Vec<Argument>,
    /// Each unit's sum of each term.
    terms: Vec<Vec<f64>>,
    /// The term that counts a unit's rows, unless each row is a unit.
    sizes: Option<usize>,
    unit_of_row: Option<Shared<u32>>,
    sheet: StatisticColumns,
}

/// One resample, with the sums of its terms.
struct Resample<'a> {
    counts: &'a [Count],
    units: f64,
    sums: Vec<f64>,
}

impl Weighted {
    /// The sheet's `groups` are the units.
    pub fn new(
        statistics: &[Statistic],
        sheet: StatisticColumns,
        unit_of_row: Option<Shared<u32>>,
    ) -> Result<Self> {
        let (mut aggregates, mut exprs, mut products) = (Vec::new(), Vec::new(), Vec::new());
        let statistics = statistics
            .iter()
            .map(|statistic| {
                (
                    statistic.clone(),
                    statistic
                        .aggregates
                        .iter()
                        .map(|aggregate| place_of(&mut aggregates, aggregate.clone()))
                        .collect(),
                )
            })
            .collect();
        let sizes = unit_of_row
            .as_ref()
            .map(|_| place_of(&mut products, Vec::new()));
        let route = |aggregate: Aggregate| {
            let mut argument = |index: usize| {
                place_of(
                    &mut exprs,
                    aggregate.arguments[index.min(aggregate.arguments.len() - 1)].clone(),
                )
            };
            let route = match aggregate.kind {
                _ if aggregate.is_nested() => Route::Plain,
                Kind::Count => Route::Count,
                Kind::Groups => Route::Groups,
                Kind::Positional(positional) => Route::Positional(positional, argument(0)),
                Kind::Spearman => Route::Spearman([argument(0), argument(1)]),
                Kind::Moment(moment) => {
                    let pair = [argument(0), argument(1)];
                    Route::Moment(
                        moment,
                        pair,
                        TERMS[..moment.terms()]
                            .iter()
                            .map(|term| {
                                place_of(
                                    &mut products,
                                    term.iter().map(|&side| pair[side]).collect(),
                                )
                            })
                            .collect(),
                    )
                }
            };
            (aggregate, route)
        };
        let aggregates = aggregates.into_iter().map(route).collect();
        let argument = |values: Shared<f64>| Argument {
            gauge: Gauge::of(&values),
            values,
            sorted: OnceLock::new(),
            levels: OnceLock::new(),
        };
        let arguments: Vec<Argument> = exprs
            .iter()
            .map(|expr| sheet.values(expr).map(argument))
            .collect::<Result<_>>()?;
        let summed = |factors: &Vec<usize>| {
            let mut by_row = vec![1.0; sheet.height];
            for Argument { values, gauge, .. } in factors.iter().map(|&factor| &arguments[factor]) {
                by_row
                    .iter_mut()
                    .zip(values.iter())
                    .for_each(|(product, &value)| *product *= gauge.read(value));
            }
            let Some(unit_of_row) = &unit_of_row else {
                return by_row;
            };
            let mut by_unit = vec![0.0; sheet.groups];
            unit_of_row
                .iter()
                .zip(by_row)
                .for_each(|(&unit, value)| by_unit[unit as usize] += value);
            by_unit
        };
        Ok(Self {
            terms: products.iter().map(summed).collect(),
            statistics,
            aggregates,
            arguments,
            sizes,
            unit_of_row,
            sheet,
        })
    }

    pub fn units(&self) -> usize {
        self.sheet.groups
    }

    /// Each resample's value of each statistic.
    pub fn values(&self, resamples: &[&[Count]]) -> Vec<Vec<f64>> {
        let of_resample = |resample: Resample| {
            let mut gathered = vec![None; self.arguments.len()];
            let values: Vec<f64> = self
                .aggregates
                .iter()
                .map(|(aggregate, route)| self.value(aggregate, route, &resample, &mut gathered))
                .collect();
            self.statistics
                .iter()
                .map(|(statistic, places)| statistic.combine(|index| values[places[index]]))
                .collect()
        };
        self.summed(resamples)
            .into_iter()
            .map(of_resample)
            .collect()
    }

    /// Each run of terms is fetched once, and serves all the resamples.
    fn summed<'a>(&self, resamples: &[&'a [Count]]) -> Vec<Resample<'a>> {
        let mut summed: Vec<Resample> = resamples
            .iter()
            .map(|&counts| Resample {
                counts,
                units: total(counts) as f64,
                sums: vec![0.0; self.terms.len()],
            })
            .collect();
        for run in parallel::blocks(self.sheet.groups, RUN) {
            for Resample { counts, sums, .. } in &mut summed {
                sums.iter_mut().zip(&self.terms).for_each(|(sum, term)| {
                    *sum += counted_sum(&term[run.clone()], &counts[run.clone()], 0.0)
                });
            }
        }
        summed
    }

    /// `gathered` keeps, for each argument, the counts in the order of its values.
    fn value(
        &self,
        aggregate: &Aggregate,
        route: &Route,
        Resample {
            counts,
            units,
            sums,
        }: &Resample,
        gathered: &mut [Option<Vec<Count>>],
    ) -> f64 {
        let rows = self.sizes.map_or(*units, |sizes| sums[sizes]);
        match route {
            Route::Count => rows,
            Route::Groups => *units,
            Route::Plain => self.plainly(aggregate, counts),
            Route::Spearman(pair) => self.spearman(*pair, &self.by_row(counts)),
            Route::Moment(moment, pair, terms) => {
                let value = moment.of_sums(
                    rows,
                    std::array::from_fn(|index| terms.get(index).map_or(0.0, |&term| sums[term])),
                    pair.map(|argument| self.arguments[argument].gauge),
                );
                if value.is_nan() {
                    self.plainly(aggregate, counts)
                } else {
                    value
                }
            }
            Route::Positional(positional, argument) => {
                let (values, units) = self.sorted(*argument);
                let counts =
                    gathered[*argument].get_or_insert_with(|| Rows::List(units).gather(counts));
                vectorised(
                    #[inline(always)]
                    || positional.of(&Counted::new(values, counts)),
                )
            }
        }
    }

    fn by_row<'a>(&self, counts: &'a [Count]) -> Cow<'a, [Count]> {
        self.unit_of_row.as_ref().map_or(counts.into(), |units| {
            Rows::List(units).gather(counts).into()
        })
    }

    fn plainly(&self, aggregate: &Aggregate, counts: &[Count]) -> f64 {
        let resample = self
            .sheet
            .take(Rows::List(&expand(&self.by_row(counts))), total(counts));
        resample.aggregate(aggregate).unwrap_or(f64::NAN)
    }

    fn sorted(&self, argument: usize) -> &(Vec<f64>, Vec<u32>) {
        let Argument { values, sorted, .. } = &self.arguments[argument];
        parallel::once(sorted, || {
            let order = ascending(values);
            (
                Rows::List(&order).gather(values),
                self.unit_of_row
                    .as_ref()
                    .map(|units| Rows::List(&order).gather(units))
                    .unwrap_or(order),
            )
        })
    }

    /// Twice each distinct value's rank less the middle rank is a whole number, from a running count.
    fn spearman(&self, pair: [usize; 2], counts: &[Count]) -> f64 {
        let total = total(counts) as i64;
        let [(x_levels, x, xx), (y_levels, y, yy)] = pair.map(|argument| {
            let Argument { values, levels, .. } = &self.arguments[argument];
            let (levels, distinct) = parallel::once(levels, || dense_ranks(values));
            let mut ranks = vec![0i32; *distinct];
            levels
                .iter()
                .zip(counts)
                .for_each(|(&level, &count)| ranks[level as usize] += i32::from(count));
            let (mut below, mut squares) = (0, 0.0);
            for rank in &mut ranks {
                let tied = i64::from(*rank);
                *rank = (2 * below + tied - total) as i32;
                below += tied;
                squares += (tied * i64::from(*rank)) as f64 * f64::from(*rank);
            }
            (levels, ranks, squares)
        });
        let products = x_levels
            .iter()
            .zip(y_levels)
            .zip(counts)
            .map(|((&a, &b), &count)| {
                (i64::from(x[a as usize]) * i64::from(count)) as f64 * f64::from(y[b as usize])
            });
        products.sum::<f64>() / (xx * yy).sqrt()
    }

    /// Whether [`Self::without_each`] can serve.
    pub fn downdates(&self) -> bool {
        self.aggregates.iter().all(|(_, route)| match route {
            Route::Moment(..) | Route::Count | Route::Groups => true,
            Route::Positional(..) => self.unit_of_row.is_none(),
            Route::Spearman(_) | Route::Plain => false,
        })
    }

    /// For each statistic, its value without one copy of each unit in turn, in linear time.
    /// A unit that was not drawn gets any value.
    pub fn without_each(&self, counts: &[Count]) -> Vec<Vec<f64>> {
        let resample = self.summed(&[counts]).remove(0);
        let values: Vec<Vec<f64>> = self
            .aggregates
            .iter()
            .map(|(aggregate, route)| self.downdated(aggregate, route, &resample))
            .collect();
        let combined = |(statistic, places): &(Statistic, Vec<usize>)| match statistic.is_lone() {
            true => values[places[0]].clone(),
            false => (0..counts.len())
                .map(|unit| statistic.combine(|index| values[places[index]][unit]))
                .collect(),
        };
        self.statistics.iter().map(combined).collect()
    }

    fn downdated(
        &self,
        aggregate: &Aggregate,
        route: &Route,
        Resample {
            counts,
            units,
            sums,
        }: &Resample,
    ) -> Vec<f64> {
        let rows: Vec<f64> = self.sizes.map_or_else(
            || vec![units - 1.0; counts.len()],
            |sizes| {
                self.terms[sizes]
                    .iter()
                    .map(|size| sums[sizes] - size)
                    .collect()
            },
        );
        match route {
            Route::Count => rows,
            Route::Groups => vec![units - 1.0; counts.len()],
            Route::Moment(moment, pair, terms) => {
                let mut values = rows;
                let gauges = pair.map(|argument| self.arguments[argument].gauge);
                let [a, b, c, d, e] = std::array::from_fn(|index| terms[index % terms.len()])
                    .map(|term: usize| (sums[term], &self.terms[term][..values.len()]));
                vectorised(
                    #[inline(always)]
                    || {
                        for (unit, value) in values.iter_mut().enumerate() {
                            let left = [
                                a.0 - a.1[unit],
                                b.0 - b.1[unit],
                                c.0 - c.1[unit],
                                d.0 - d.1[unit],
                                e.0 - e.1[unit],
                            ];
                            // A unit that held nearly all of a sum of squares leaves only rounding errors behind.
                            let is_lost = moment.terms() > 1
                                && (left[1] < 1e-5 * b.0 || left[3] < 1e-5 * d.0);
                            *value = if is_lost {
                                f64::NAN
                            } else {
                                moment.of_sums(*value, left, gauges)
                            };
                        }
                    },
                );
                for (unit, value) in values
                    .iter_mut()
                    .enumerate()
                    .filter(|(unit, value)| value.is_nan() && counts[*unit] > 0)
                {
                    let mut counts = counts.to_vec();
                    counts[unit] -= 1;
                    *value = self.plainly(aggregate, &counts);
                }
                values
            }
            Route::Positional(positional, argument) => {
                let (sorted, order) = self.sorted(*argument);
                let places = expand(&Rows::List(order).gather(counts));
                let sorted = Rows::List(&places).gather(sorted);
                let mut rest =
                    AllButOne::new(&sorted, matches!(positional, Positional::Trimmed(_)));
                let mut values = rows;
                for (rank, &place) in places.iter().enumerate() {
                    rest.skipped = rank;
                    values[order[place as usize] as usize] = positional.of(&rest);
                }
                values
            }
            Route::Spearman(_) | Route::Plain => unreachable!("these do not downdate"),
        }
    }
}
