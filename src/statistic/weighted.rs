//! Statistics of resamples that are given as counts of units, without building the resamples.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::aggregate::{Aggregate, Kind};
use super::area::area_of_counts;
use super::columns::StatisticColumns;
use super::formula::{Statistic, index_or_insert};
use super::moments::{CANCELLATION_LIMIT, Moment, ShiftScale, TERMS};
use super::order::{AllButOne, Counted, Positional, quantile_variance};
use super::sums::add_counted_sums;
use crate::error::Result;
use crate::expr::Expr;
use crate::linalg::vector::vectorised;
use crate::parallel;
use crate::rows::{Count, Rows, Shared, ascending, dense_ranks, distinct, expand, total};

/// This many units are summed at a time, so that their terms stay in cache.
const RUN: usize = 2048;

/// A route says how an aggregate is computed. Its numbers are indices into the arguments and the summed terms.
enum Route {
    Moment(Moment, [usize; 2], Vec<usize>),
    Positional(Positional, usize),
    Spearman([usize; 2]),
    Auc([usize; 2]),
    Count,
    Groups,
    Plain,
}

impl Route {
    /// Chooses the route of an aggregate, and registers the arguments and the products of arguments that it needs.
    fn new(aggregate: &Aggregate, exprs: &mut Vec<Expr>, products: &mut Vec<Vec<usize>>) -> Self {
        let mut argument = |index: usize| {
            index_or_insert(
                exprs,
                aggregate.arguments[index.min(aggregate.arguments.len() - 1)].clone(),
            )
        };
        match aggregate.kind {
            _ if aggregate.is_nested() => Self::Plain,
            Kind::Count => Self::Count,
            Kind::Groups => Self::Groups,
            Kind::Positional(positional) => Self::Positional(positional, argument(0)),
            Kind::Spearman => Self::Spearman([argument(0), argument(1)]),
            Kind::Auc => Self::Auc([argument(0), argument(1)]),
            Kind::Moment(moment) => {
                let pair = [argument(0), argument(1)];
                Self::Moment(
                    moment,
                    pair,
                    TERMS[..moment.terms()]
                        .iter()
                        .map(|term| {
                            index_or_insert(products, term.iter().map(|&side| pair[side]).collect())
                        })
                        .collect(),
                )
            }
        }
    }
}

/// Holds the values of a per-row expression, and caches their order and ranks.
struct Argument {
    values: Shared<f64>,
    scaling: ShiftScale,
    /// This caches the sorted values, and the unit that each belongs to.
    sorted: OnceLock<(Vec<f64>, Vec<u32>)>,
    levels: OnceLock<(Vec<u32>, usize)>,
}

impl Argument {
    /// Returns the dense rank of each value, and the number of distinct values.
    fn levels(&self) -> &(Vec<u32>, usize) {
        parallel::once(&self.levels, || dense_ranks(&self.values))
    }
}

pub struct Weighted {
    /// Each statistic is paired with the indices of its aggregates.
    statistics: Vec<(Statistic, Vec<usize>)>,
    aggregates: Vec<(Aggregate, Route)>,
    arguments: Vec<Argument>,
    /// For each term, this holds its sum over the rows of each unit.
    terms: Vec<Vec<f64>>,
    /// This is the index of the term that counts a unit's rows. It is `None` if each row is a unit.
    sizes: Option<usize>,
    unit_of_row: Option<Shared<u32>>,
    columns: StatisticColumns,
}

/// One resample, with the sums of its terms.
#[derive(Clone)]
pub(super) struct Resample<'a> {
    pub counts: &'a [Count],
    /// If this is set, the resample holds the units whose count is 0 in place of those whose count is 1.
    pub is_complement: bool,
    pub units: f64,
    pub sums: Vec<f64>,
}

impl Resample<'_> {
    fn counts(&self) -> Cow<'_, [Count]> {
        if self.is_complement {
            self.counts.iter().map(|count| 1 - count).collect()
        } else {
            self.counts.into()
        }
    }
}

/// Sums the terms for each resample. Each run of terms is fetched once, and serves all the resamples.
pub(super) fn summed<'a>(terms: &[Vec<f64>], resamples: &[&'a [Count]]) -> Vec<Resample<'a>> {
    let mut summed: Vec<Resample> = resamples
        .iter()
        .map(|&counts| Resample {
            counts,
            is_complement: false,
            units: 0.0,
            sums: vec![0.0; terms.len()],
        })
        .collect();
    for run in parallel::blocks(resamples.first().map_or(0, |counts| counts.len()), RUN) {
        for Resample {
            counts,
            units,
            sums,
            ..
        } in &mut summed
        {
            *units += total(&counts[run.clone()]) as f64;
            add_counted_sums(sums, terms, counts, run.clone());
        }
    }
    summed
}

impl Weighted {
    /// Prepares the statistics for resampling. The number of units is `columns.groups`.
    pub fn new(
        statistics: &[Statistic],
        columns: StatisticColumns,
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
                        .map(|aggregate| index_or_insert(&mut aggregates, aggregate.clone()))
                        .collect(),
                )
            })
            .collect();
        let sizes = unit_of_row
            .as_ref()
            .map(|_| index_or_insert(&mut products, Vec::new()));
        let route = |aggregate: Aggregate| {
            let route = Route::new(&aggregate, &mut exprs, &mut products);
            (aggregate, route)
        };
        let aggregates = aggregates.into_iter().map(route).collect();
        let argument = |values: Shared<f64>| Argument {
            scaling: ShiftScale::of(&values),
            values,
            sorted: OnceLock::new(),
            levels: OnceLock::new(),
        };
        let arguments: Vec<Argument> = exprs
            .iter()
            .map(|expr| columns.values(expr).map(argument))
            .collect::<Result<_>>()?;
        let summed = |factors: &Vec<usize>| {
            unit_totals(factors, &arguments, &columns, unit_of_row.as_deref())
        };
        Ok(Self {
            terms: products.iter().map(summed).collect(),
            statistics,
            aggregates,
            arguments,
            sizes,
            unit_of_row,
            columns,
        })
    }

    pub fn units(&self) -> usize {
        self.columns.groups
    }

    pub(super) fn statistics(&self) -> usize {
        self.statistics.len()
    }

    pub(super) fn terms(&self) -> &[Vec<f64>] {
        &self.terms
    }

    /// Lists the terms that a statistic depends on, if it is a statistic of moments.
    pub(super) fn terms_of(&self, statistic: usize) -> Option<Vec<usize>> {
        let mut used = Vec::from_iter(self.sizes);
        for &aggregate in &self.statistics[statistic].1 {
            match &self.aggregates[aggregate].1 {
                Route::Moment(_, _, terms) => used.extend(terms),
                Route::Count | Route::Groups => {}
                _ => return None,
            }
        }
        Some(distinct(used))
    }

    /// Computes every statistic on each resample.
    pub fn values(&self, resamples: &[&[Count]]) -> Vec<Vec<f64>> {
        let resamples = summed(&self.terms, resamples);
        resamples
            .iter()
            .map(|resample| self.values_of(resample))
            .collect()
    }

    pub(super) fn values_of(&self, resample: &Resample) -> Vec<f64> {
        let mut gathered = vec![None; self.arguments.len()];
        let values: Vec<f64> = self
            .aggregates
            .iter()
            .map(|(aggregate, route)| self.value(aggregate, route, resample, &mut gathered))
            .collect();
        self.statistics
            .iter()
            .map(|(statistic, indices)| statistic.combine(|index| values[indices[index]]))
            .collect()
    }

    /// Computes one statistic of moments.
    pub(super) fn value_of(&self, statistic: usize, resample: &Resample) -> f64 {
        let (statistic, indices) = &self.statistics[statistic];
        statistic.combine(|index| {
            let (aggregate, route) = &self.aggregates[indices[index]];
            self.value(aggregate, route, resample, &mut [])
        })
    }

    /// Estimates the variance of a statistic that is one quantile. That of any other is NaN.
    pub(super) fn quantile_variance(&self, statistic: usize, resample: &Resample) -> f64 {
        let (statistic, indices) = &self.statistics[statistic];
        match self.aggregates[indices[0]].1 {
            Route::Positional(Positional::Quantile(share), argument) if statistic.is_lone() => {
                let (values, units) = self.sorted(argument);
                let counts = Rows::List(units).gather(&resample.counts());
                quantile_variance(&Counted::new(values, &counts), share, resample.units)
            }
            _ => f64::NAN,
        }
    }

    /// `gathered` keeps, for each argument, the counts in the order of its values.
    fn value(
        &self,
        aggregate: &Aggregate,
        route: &Route,
        resample: &Resample,
        gathered: &mut [Option<Vec<Count>>],
    ) -> f64 {
        let Resample { units, sums, .. } = resample;
        let rows = self.sizes.map_or(*units, |sizes| sums[sizes]);
        match route {
            Route::Count => rows,
            Route::Groups => *units,
            Route::Plain => self.by_definition(aggregate, &resample.counts()),
            Route::Auc([label, score]) => area_of_counts(
                &self.arguments[*label].values,
                self.arguments[*score].levels(),
                &self.by_row(&resample.counts()),
            ),
            Route::Spearman(pair) => self.spearman(*pair, &self.by_row(&resample.counts())),
            Route::Moment(moment, pair, terms) => {
                let value = moment.of_sums(
                    rows,
                    std::array::from_fn(|index| terms.get(index).map_or(0.0, |&term| sums[term])),
                    pair.map(|argument| self.arguments[argument].scaling),
                );
                if value.is_nan() {
                    self.by_definition(aggregate, &resample.counts())
                } else {
                    value
                }
            }
            Route::Positional(positional, argument) => {
                let (values, units) = self.sorted(*argument);
                let counts = gathered[*argument]
                    .get_or_insert_with(|| Rows::List(units).gather(&resample.counts()));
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

    fn by_definition(&self, aggregate: &Aggregate, counts: &[Count]) -> f64 {
        let resample = self
            .columns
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

    /// Computes Spearman's correlation without sorting again. Twice a value's centred rank is a whole number, which a
    /// running count gives.
    fn spearman(&self, pair: [usize; 2], counts: &[Count]) -> f64 {
        let total = total(counts) as i64;
        let [(x_levels, x, xx), (y_levels, y, yy)] = pair.map(|argument| {
            let (levels, distinct) = self.arguments[argument].levels();
            let mut ranks = vec![0i32; *distinct];
            for (&level, &count) in levels.iter().zip(counts) {
                ranks[level as usize] += i32::from(count);
            }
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

    /// Whether [`Self::without_each`] supports all of the statistics.
    pub fn downdates(&self) -> bool {
        self.aggregates.iter().all(|(_, route)| match route {
            Route::Moment(..) | Route::Count | Route::Groups => true,
            Route::Positional(..) => self.unit_of_row.is_none(),
            Route::Spearman(_) | Route::Auc(_) | Route::Plain => false,
        })
    }

    /// Returns each statistic's value without one copy of each unit in turn, in linear time.
    /// The value for a unit that was not drawn is arbitrary.
    pub fn without_each(&self, counts: &[Count]) -> Vec<Vec<f64>> {
        let resample = summed(&self.terms, &[counts]).remove(0);
        let values: Vec<Vec<f64>> = self
            .aggregates
            .iter()
            .map(|(aggregate, route)| self.downdated(aggregate, route, &resample))
            .collect();
        let combined = |(statistic, indices): &(Statistic, Vec<usize>)| match statistic.is_lone() {
            true => values[indices[0]].clone(),
            false => (0..counts.len())
                .map(|unit| statistic.combine(|index| values[indices[index]][unit]))
                .collect(),
        };
        self.statistics.iter().map(combined).collect()
    }

    /// Computes one aggregate without one copy of each unit in turn.
    fn downdated(
        &self,
        aggregate: &Aggregate,
        route: &Route,
        Resample {
            counts,
            units,
            sums,
            ..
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
                let scalings = pair.map(|argument| self.arguments[argument].scaling);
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
                                && (left[1] < CANCELLATION_LIMIT * b.0
                                    || left[3] < CANCELLATION_LIMIT * d.0);
                            *value = if is_lost {
                                f64::NAN
                            } else {
                                moment.of_sums(*value, left, scalings)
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
                    *value = self.by_definition(aggregate, &counts);
                }
                values
            }
            Route::Positional(positional, argument) => {
                self.downdated_positional(*positional, *argument, counts, rows)
            }
            Route::Spearman(_) | Route::Auc(_) | Route::Plain => {
                unreachable!("these do not downdate")
            }
        }
    }

    /// Overwrites `values` with an order statistic that leaves out one copy of each drawn row in turn.
    fn downdated_positional(
        &self,
        positional: Positional,
        argument: usize,
        counts: &[Count],
        mut values: Vec<f64>,
    ) -> Vec<f64> {
        let (sorted, order) = self.sorted(argument);
        let indices = expand(&Rows::List(order).gather(counts));
        let sorted = Rows::List(&indices).gather(sorted);
        let mut rest = AllButOne::new(&sorted, matches!(positional, Positional::Trimmed(_)));
        for (rank, &position) in indices.iter().enumerate() {
            rest.skipped = rank;
            values[order[position as usize] as usize] = positional.of(&rest);
        }
        values
    }
}

/// Multiplies the arguments that `factors` lists, after shifting and scaling, and sums the products within each unit.
fn unit_totals(
    factors: &[usize],
    arguments: &[Argument],
    columns: &StatisticColumns,
    unit_of_row: Option<&[u32]>,
) -> Vec<f64> {
    let mut by_row = vec![1.0; columns.height];
    for Argument {
        values, scaling, ..
    } in factors.iter().map(|&factor| &arguments[factor])
    {
        for (product, &value) in by_row.iter_mut().zip(values.iter()) {
            *product *= scaling.read(value);
        }
    }
    let Some(unit_of_row) = unit_of_row else {
        return by_row;
    };
    let mut by_unit = vec![0.0; columns.groups];
    for (&unit, value) in unit_of_row.iter().zip(by_row) {
        by_unit[unit as usize] += value;
    }
    by_unit
}
