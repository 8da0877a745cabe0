//! Turns rows into the numbers of a design, using only what it learned from a training set.

mod sparse;

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

pub use sparse::{SparseDesign, has_many_levels, is_sparse};

use super::coding::{Coding, Indicators, Powers, Steps, Usage};
use super::spline::NaturalSpline;
use super::terms::{Monomial, Part};
use crate::data::{Dataset, Transform, Values};
use crate::linalg::vector::{dot, vectorised};
use crate::linalg::{self, Matrix, Vector, view};
use crate::parallel;
use crate::rows::{NO_LEVEL, Rows};
use sparse::Lookups;

/// This many rows are encoded at a time, so that a block stays in cache. With a power of two, all its columns would
/// compete for the same cache sets.
pub const BLOCK: usize = 1008;

struct Columns {
    monomials: Vec<Monomial>,
    /// A column's parent is an earlier column that needs only one more step or indicator to become it.
    parents: Vec<Option<usize>>,
    codings: HashMap<usize, Coding>,
    /// A spline is found by its variable and its degrees of freedom.
    splines: HashMap<(usize, usize), NaturalSpline>,
    imputes: bool,
    lookups: Option<Lookups>,
    /// Each column is written here as a linear combination of literal columns. Index 0 is the intercept.
    in_literal_terms: OnceLock<Vec<Vec<(usize, f64)>>>,
}

#[derive(Clone)]
pub struct Encoder {
    columns: Arc<Columns>,
    /// The columns are finally replaced by (columns − centre) · matrix.
    rotation: Option<Arc<(Vector, Matrix)>>,
}

impl Encoder {
    pub fn learn(data: &Dataset, monomials: &[Monomial], powers: Powers) -> Self {
        let mut positions: HashMap<&Monomial, usize> = HashMap::default();
        let mut usages: HashMap<usize, Usage> = HashMap::default();
        let mut parents = Vec::with_capacity(monomials.len());
        for (position, monomial) in monomials.iter().enumerate() {
            let mut parent = None;
            for (index, &part) in monomial.0.iter().enumerate() {
                let lowered = monomial.lowered(index);
                parent = positions.get(&lowered).copied();
                let usage = usages.entry(part.variable()).or_default();
                usage.anchored |= parent.is_none() && !lowered.0.is_empty();
                usage.in_product |= !lowered.0.is_empty();
                match part {
                    Part::Power { power, .. } => {
                        usage.highest_power = usage.highest_power.max(power)
                    }
                    Part::Level { level, .. } => usage.has_first_level |= level == 0,
                    Part::Spline { .. } => {}
                }
            }
            parents.push(parent);
            positions.insert(monomial, position);
        }
        let used = Monomial::variables(monomials);
        let learn = |index: usize| {
            (
                used[index],
                Coding::learn(
                    &data.variables[used[index]],
                    data.weights.as_deref(),
                    usages[&used[index]],
                    powers,
                ),
            )
        };
        let codings = parallel::map_if_costly(data.height() * monomials.len(), used.len(), learn)
            .into_iter()
            .collect();
        let imputes = used
            .iter()
            .any(|&variable| data.variables[variable].has_missing);
        Self {
            columns: Arc::new(Columns {
                monomials: monomials.to_vec(),
                parents,
                splines: learn_splines(data, monomials, &codings),
                codings,
                imputes,
                lookups: Lookups::new(monomials),
                in_literal_terms: OnceLock::new(),
            }),
            rotation: None,
        }
    }

    /// Returns an encoder for (current columns − `centre`) · `matrix`. Only the first rotation has a centre:
    /// later ones start from centred columns.
    #[must_use]
    pub fn rotated(&self, centre: &[f64], matrix: Matrix) -> Self {
        let rotation = match self.rotation.as_deref() {
            None => (Vector::from_column_slice(centre), matrix),
            Some((centre, first)) => (centre.clone(), linalg::product(view(first), view(&matrix))),
        };
        Self {
            columns: self.columns.clone(),
            rotation: Some(Arc::new(rotation)),
        }
    }

    pub fn monomials(&self) -> &[Monomial] {
        &self.columns.monomials
    }

    pub fn width(&self) -> usize {
        self.rotation
            .as_ref()
            .map_or(self.monomials().len(), |rotation| rotation.1.ncols())
    }

    /// Whether the encoder imputes missing cells. Apart from that and the knots of splines, it has only learned a change
    /// of basis, which no fit depends on.
    pub fn imputes(&self) -> bool {
        self.columns.imputes
    }

    /// Names the splines that have lost basis functions to tied knots, in sorted order.
    pub fn tied_splines(&self, data: &Dataset) -> Vec<String> {
        let mut names = Vec::new();
        for (&(variable, df), spline) in &self.columns.splines {
            if spline.df() < df {
                names.push(Transform::Spline { df }.name(&data.variables[variable].name));
            }
        }
        names.sort();
        names
    }

    /// Whether the design has many columns, nearly all of which are indicators.
    pub fn has_many_levels(&self) -> bool {
        self.rotation.is_none() && has_many_levels(self.monomials())
    }

    pub fn encode(&self, data: &Dataset, rows: Rows) -> Matrix {
        self.encode_with_room(data, rows, 0)
    }

    /// Encodes the rows, and appends `room` columns of zeros.
    pub fn encode_with_room(&self, data: &Dataset, rows: Rows, room: usize) -> Matrix {
        match self.rotation.as_deref() {
            None => self.unrotated(data, rows, room),
            Some((_, matrix)) => {
                linalg::product_with_room(view(&self.unrotated(data, rows, 0)), view(matrix), room)
            }
        }
    }

    /// Encodes the rows, and multiplies the design by `weights`.
    pub fn encode_times(&self, data: &Dataset, rows: Rows, weights: &Matrix) -> Matrix {
        if let (None, Some(lookups)) = (&self.rotation, &self.columns.lookups) {
            return self.columns.times_by_lookup(lookups, data, rows, weights);
        }
        // With many rows it is cheaper to rotate the weights than the design.
        match self
            .rotation
            .as_deref()
            .filter(|_| rows.len() > weights.ncols())
        {
            None => linalg::product(view(&self.encode(data, rows)), view(weights)),
            Some((_, matrix)) => linalg::product(
                view(&self.unrotated(data, rows, 0)),
                view(&linalg::product(view(matrix), view(weights))),
            ),
        }
    }

    /// Computes the monomials' columns and subtracts the rotation's centre, without rotating them.
    fn unrotated(&self, data: &Dataset, rows: Rows, room: usize) -> Matrix {
        let mut design = linalg::zeros(rows.len(), self.monomials().len() + room);
        vectorised(
            #[inline(always)]
            || self.columns.fill(data, rows, design.as_mut_slice()),
        );
        linalg::shift_columns(
            &mut design,
            self.rotation
                .iter()
                .flat_map(|rotation| &rotation.0)
                .map(|centre| -centre),
        );
        design
    }

    /// Encodes all rows of `data`, in parallel.
    pub fn matrix(&self, data: &Dataset) -> Matrix {
        linalg::stack(parallel::map_blocks(data.height(), 8 * BLOCK, |rows| {
            self.encode(data, rows.into())
        }))
    }

    /// Returns the size of one unit of each literal column in the data's own units.
    pub fn units(&self) -> Vec<f64> {
        let leading = |part: &Part| match (*part, &self.columns.codings[&part.variable()]) {
            (Part::Power { power, .. }, Coding::Steps(steps)) => steps.polynomial(power)[power],
            _ => 1.0,
        };
        self.monomials()
            .iter()
            .map(|monomial| monomial.0.iter().map(leading).product::<f64>().recip())
            .collect()
    }

    /// Converts a linear predictor on the encoded columns to an intercept and a coefficient for each monomial, in the
    /// data's own units.
    /// A coefficient is NaN if its meaning has changed because another level stands in for the baseline.
    pub fn coefficients(&self, intercept: f64, weights: &[f64]) -> Vec<f64> {
        let mut coefficients = vec![0.0; self.monomials().len() + 1];
        let unrotated = self
            .rotation
            .as_ref()
            .map(|rotation| &rotation.1 * Vector::from_column_slice(weights));
        let weights = unrotated.as_ref().map_or(weights, Vector::as_slice);
        coefficients[0] = intercept
            - self
                .rotation
                .as_ref()
                .map_or(0.0, |rotation| dot(rotation.0.as_slice(), weights));
        for (terms, &weight) in self
            .columns
            .in_literal_terms
            .get_or_init(|| self.columns.literal_terms())
            .iter()
            .zip(weights)
        {
            for &(literal, factor) in terms
                .iter()
                .filter(|(_, factor)| weight != 0.0 || factor.is_nan())
            {
                coefficients[literal] += weight * factor;
            }
        }
        coefficients
    }
}

fn learn_splines(
    data: &Dataset,
    monomials: &[Monomial],
    codings: &HashMap<usize, Coding>,
) -> HashMap<(usize, usize), NaturalSpline> {
    let mut splines = HashMap::default();
    for &part in monomials.iter().flat_map(|monomial| &monomial.0) {
        if let Part::Spline { variable, df, .. } = part
            && let Values::Numbers(values) = &data.variables[variable].values
            && let Coding::Steps(steps) = &codings[&variable]
        {
            splines.entry((variable, df)).or_insert_with(|| {
                NaturalSpline::learn(values, data.weights.as_deref(), df, steps.fill)
            });
        }
    }
    splines
}

/// One variable's codes in a block, worked out once for all its indicators.
#[derive(Default)]
struct KnownLevels {
    variable: Option<usize>,
    codes: Vec<u32>,
}

impl Columns {
    #[inline(always)]
    fn fill(&self, data: &Dataset, rows: Rows, design: &mut [f64]) {
        let height = rows.len();
        let mut known = KnownLevels::default();
        for (position, (monomial, parent)) in self.monomials.iter().zip(&self.parents).enumerate() {
            let (earlier, rest) = design.split_at_mut(position * height);
            let parent = parent.map(|parent| &earlier[parent * height..][..height]);
            self.fill_column(
                monomial,
                parent,
                data,
                rows,
                &mut rest[..height],
                &mut known,
            );
        }
    }

    /// Computes a column's last step, and multiplies it by the parent's values or else by every other step.
    #[inline(always)]
    fn fill_column(
        &self,
        monomial: &Monomial,
        parent: Option<&[f64]>,
        data: &Dataset,
        rows: Rows,
        out: &mut [f64],
        known: &mut KnownLevels,
    ) {
        let steps_of = |&part: &Part| {
            let count = if let Part::Power { power, .. } = part {
                power
            } else {
                1
            };
            (0..count).rev().map(move |step| (part, step))
        };
        let mut factor = Vec::new();
        for (index, (part, step)) in monomial.0.iter().rev().flat_map(steps_of).enumerate() {
            if index == 0 {
                self.step(data, part, step, rows, out, known);
                continue;
            }
            if parent.is_none() {
                factor.resize(rows.len(), 0.0);
                self.step(data, part, step, rows, &mut factor, known);
            }
            for (out, other) in out.iter_mut().zip(parent.unwrap_or(&factor)) {
                *out *= other;
            }
            if parent.is_some() {
                break;
            }
        }
    }

    #[inline(always)]
    fn step(
        &self,
        data: &Dataset,
        part: Part,
        step: usize,
        rows: Rows,
        out: &mut [f64],
        known: &mut KnownLevels,
    ) {
        match (
            part,
            &self.codings[&part.variable()],
            &data.variables[part.variable()].values,
        ) {
            (
                Part::Spline {
                    variable,
                    df,
                    function,
                },
                _,
                Values::Numbers(values),
            ) => {
                let spline = &self.splines[&(variable, df)];
                rows.map_into(values, out, |value| spline.at(function, value));
            }
            (
                _,
                Coding::Steps(Steps {
                    scale,
                    steps,
                    fill,
                    rounding,
                }),
                Values::Numbers(values),
            ) => {
                let ((node, factor), scale, fill) = (steps[step], *scale, *fill);
                let filled = |value: f64| if value.is_nan() { fill } else { value };
                match *rounding {
                    None => {
                        rows.map_into(values, out, |value| (filled(value) * scale - node) * factor)
                    }
                    Some((least, greatest)) => rows.map_into(values, out, |value| {
                        let value = filled(value);
                        (if (least..=greatest).contains(&value) {
                            least
                        } else {
                            value
                        } * scale
                            - node)
                            * factor
                    }),
                }
            }
            (Part::Level { level, .. }, Coding::Indicators(coding), Values::Levels(factor)) => {
                let share = coding.shares[level as usize];
                if !coding.has_column(level) {
                    return out.fill(0.0);
                }
                if known.variable.replace(part.variable()) != Some(part.variable()) {
                    known.codes = rows.gather(&factor.codes);
                    known
                        .codes
                        .iter_mut()
                        .for_each(|code| *code = coding.known(*code));
                }
                for (out, &code) in out.iter_mut().zip(&known.codes) {
                    *out = if code == NO_LEVEL {
                        share
                    } else {
                        f64::from(code == level)
                    };
                }
            }
            _ => unreachable!("a variable has one type in every data set"),
        }
    }

    fn literal_terms(&self) -> Vec<Vec<(usize, f64)>> {
        let positions: HashMap<&[Part], usize> = self
            .monomials
            .iter()
            .zip(1..)
            .map(|(monomial, position)| (&monomial.0[..], position))
            .chain([(&[][..], 0)])
            .collect();
        let expand = |monomial: &Monomial| {
            let mut sum = vec![(Vec::new(), 1.0)];
            for &part in &monomial.0 {
                let terms: Vec<(Option<Part>, f64)> = match (part, &self.codings[&part.variable()])
                {
                    (Part::Power { variable, power }, Coding::Steps(steps)) => {
                        let terms = steps
                            .polynomial(power)
                            .into_iter()
                            .enumerate()
                            .filter(|&(_, factor)| factor != 0.0);
                        terms
                            .map(|(power, factor)| {
                                (
                                    (power > 0).then_some(Part::Power { variable, power }),
                                    factor,
                                )
                            })
                            .collect()
                    }
                    (
                        _,
                        Coding::Indicators(Indicators {
                            stand_in: Some(_), ..
                        }),
                    ) => {
                        vec![(Some(part), f64::NAN), (None, f64::NAN)]
                    }
                    _ => vec![(Some(part), 1.0)],
                };
                sum = sum
                    .iter()
                    .flat_map(|(parts, a): &(Vec<Part>, f64)| {
                        terms
                            .iter()
                            .map(move |(part, b)| ([&parts[..], part.as_slice()].concat(), a * b))
                    })
                    .collect();
            }
            sum.into_iter()
                .filter_map(|(parts, factor)| Some((*positions.get(&parts[..])?, factor)))
                .collect()
        };
        self.monomials.iter().map(expand).collect()
    }
}
