//! Analysis of variance with several factors, by Type II sums of squares.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use statrs::function::beta::checked_beta_reg;

use super::least_squares::{Fit, Indicator};
use crate::words::list;

/// Time grows with the cube of this. Ten methods as points and meshes under seven lights on 124 scans need 2,200.
const MAX_COLUMNS: usize = 2500;
const MAX_FACTORS: usize = 12;

/// Something that differs between observations.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Factor {
    /// Its name in the table.
    pub name: String,
    /// Each observation's level.
    pub levels: Vec<usize>,
    /// Whether its levels are the units that were sampled, as scans are. A factor that merely sorts
    /// these units into types is tested against the differences between them.
    pub is_unit: bool,
}

impl Factor {
    /// From each observation's value.
    pub fn new<T: Ord>(name: &str, values: impl IntoIterator<Item = T>) -> Self {
        let mut known = BTreeMap::new();
        let level = |value| {
            let next = known.len();
            *known.entry(value).or_insert(next)
        };
        Self { name: name.into(), levels: values.into_iter().map(level).collect(), is_unit: false }
    }

    /// Whether knowing this factor's level gives the other's.
    fn determines(&self, other: &Self) -> bool {
        let mut seen = BTreeMap::new();
        self.levels.iter().zip(&other.levels).all(|(ours, theirs)| *seen.entry(ours).or_insert(theirs) == theirs)
    }
}

/// A factor's main effect, or an interaction.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Term {
    /// One name for a main effect.
    pub factors: Vec<String>,
    /// Degrees of freedom.
    pub df: usize,
    /// What the term adds to all terms that do not contain it.
    pub sum_of_squares: f64,
    /// The factors of the term that is the denominator of `f`. Empty for the residual.
    pub against: Vec<String>,
    /// Absent if the denominator is zero.
    pub f: Option<f64>,
    /// The chance of so large an `f` without an effect.
    pub p: Option<f64>,
    /// The term's share of its own and the denominator's sum of squares.
    pub partial_eta_squared: Option<f64>,
}

/// The table of an analysis of variance.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Anova {
    /// The number of figures.
    pub observations: usize,
    /// Main effects, then interactions.
    pub terms: Vec<Term>,
    /// The degrees of freedom that the model leaves.
    pub residual_df: usize,
    /// The variation that the model leaves.
    pub residual_sum_of_squares: f64,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

impl Anova {
    /// Fits main effects, and interactions of up to `order` factors as far as they leave a residual.
    ///
    /// Gives `None` if no factor varies, or if even the main effects leave no residual or are too many.
    pub fn of(response: &[f64], factors: &[Factor], order: usize) -> Option<Self> {
        let mean = response.iter().sum::<f64>() / response.len() as f64;
        let centred: Vec<f64> = response.iter().map(|value| value - mean).collect();
        let mut notes = Vec::new();
        let mut model = Model::new(&centred, factors, order, &mut notes)?;
        let (residual_df, residual_sum_of_squares) = model.shrink_to_fit(&mut notes)?;
        let noise = 1e-24 * response.iter().map(|value| value * value).sum::<f64>();

        let sums: Vec<(usize, f64)> = model.terms.iter().map(|term| model.added_by(term)).collect();
        let mut terms = Vec::new();
        for (term, &(df, sum_of_squares)) in model.terms.iter().zip(&sums) {
            if df == 0 {
                notes.push(format!("{} cannot be told from the other terms.", model.title(term)));
                continue;
            }
            let against = model.error_term(term).filter(|&at| sums[at].0 > 0);
            let (error_df, error) = against.map_or((residual_df, residual_sum_of_squares), |at| sums[at]);
            let share = (error > noise).then(|| error / (error + sum_of_squares));
            terms.push(Term {
                factors: model.names(term),
                df,
                sum_of_squares,
                against: against.map_or_else(Vec::new, |at| model.names(&model.terms[at])),
                f: share.map(|_| (sum_of_squares / df as f64) / (error / error_df as f64)),
                p: share.and_then(|share| checked_beta_reg(error_df as f64 / 2.0, df as f64 / 2.0, share).ok()),
                partial_eta_squared: share.map(|_| sum_of_squares / (error + sum_of_squares)),
            });
        }
        Some(Self { observations: response.len(), terms, residual_df, residual_sum_of_squares, notes })
    }
}

struct ModelTerm {
    factors: Vec<usize>,
    columns: Vec<Indicator>,
    /// Whether each observation has a combination of levels to itself.
    saturates: bool,
}

struct Model<'a> {
    response: &'a [f64],
    factors: Vec<&'a Factor>,
    /// `determines[a][b]`: factor `a` is `b`, or is nested in it.
    determines: Vec<Vec<bool>>,
    intercept: [Indicator; 1],
    terms: Vec<ModelTerm>,
}

impl<'a> Model<'a> {
    fn new(response: &'a [f64], candidates: &'a [Factor], order: usize, notes: &mut Vec<String>) -> Option<Self> {
        let mut factors: Vec<&Factor> = Vec::new();
        let varies = |factor: &&Factor| factor.levels.iter().any(|&level| level != factor.levels[0]);
        for factor in candidates.iter().filter(|factor| factor.levels.len() == response.len()).filter(varies) {
            match factors.iter().find(|kept| kept.determines(factor) && factor.determines(kept)) {
                Some(twin) => {
                    notes.push(format!("{} varies exactly as {} does, and is left out.", factor.name, twin.name))
                }
                None => factors.push(factor),
            }
        }
        if !(1..=MAX_FACTORS).contains(&factors.len()) {
            return None;
        }
        let determines: Vec<Vec<bool>> =
            factors.iter().map(|a| factors.iter().map(|b| a.determines(b)).collect()).collect();
        let subsets = (1usize..1 << factors.len()).filter(|subset| subset.count_ones() as usize <= order.max(1));
        let mut subsets: Vec<Vec<usize>> =
            subsets.map(|subset| (0..factors.len()).filter(|at| subset >> at & 1 == 1).collect()).collect();
        // A factor cannot interact with one that it is nested in.
        subsets.retain(|subset| subset.iter().all(|&a| subset.iter().all(|&b| a == b || !determines[a][b])));
        subsets.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        let term = |subset: Vec<usize>| {
            let mut cells: BTreeMap<Vec<usize>, Indicator> = BTreeMap::new();
            for row in 0..response.len() {
                cells.entry(subset.iter().map(|&at| factors[at].levels[row]).collect()).or_default().push(row);
            }
            let saturates = cells.len() == response.len();
            // Each factor's first level is spanned by the terms of lower order.
            let columns = cells.into_iter().filter(|(levels, _)| !levels.contains(&0)).map(|(_, rows)| rows).collect();
            ModelTerm { factors: subset, columns, saturates }
        };
        let terms = subsets.into_iter().map(term).filter(|term| !term.saturates || term.factors.len() == 1).collect();
        Some(Self { response, factors, determines, intercept: [(0..response.len()).collect()], terms })
    }

    /// Drops the largest interactions until the model is small enough and leaves a residual, which it gives.
    fn shrink_to_fit(&mut self, notes: &mut Vec<String>) -> Option<(usize, f64)> {
        let mut dropped = BTreeSet::new();
        loop {
            if self.terms.iter().map(|term| term.columns.len()).sum::<usize>() <= MAX_COLUMNS {
                let residual = self.fit(|_| true).residual();
                if residual.0 > 0 {
                    let why = "Left out, to keep a residual and a model of bounded size";
                    notes.extend((!dropped.is_empty()).then(|| format!("{why}: {}.", list(dropped))));
                    return Some(residual);
                }
            }
            let size = |&at: &usize| (self.terms[at].factors.len(), self.terms[at].columns.len());
            let largest = (0..self.terms.len()).max_by_key(size).filter(|at| size(at).0 > 1)?;
            let term = self.terms.remove(largest);
            dropped.insert(self.title(&term));
        }
    }

    fn fit(&self, includes: impl Fn(&ModelTerm) -> bool) -> Fit<'_> {
        let mut fit = Fit::new(self.response);
        fit.extend(&self.intercept);
        for term in self.terms.iter().filter(|term| includes(term)) {
            fit.extend(&term.columns);
        }
        fit
    }

    fn added_by(&self, term: &ModelTerm) -> (usize, f64) {
        let contains_it = |other: &ModelTerm| {
            term.factors.iter().all(|&inner| other.factors.iter().any(|&outer| self.determines[outer][inner]))
        };
        self.fit(|other| !contains_it(other)).extend(&term.columns)
    }

    /// The term that has the sampled units in place of their types, if the model has it.
    fn error_term(&self, term: &ModelTerm) -> Option<usize> {
        let unit = self.factors.iter().position(|factor| factor.is_unit)?;
        let wanted: BTreeSet<usize> =
            term.factors.iter().map(|&at| if self.determines[unit][at] { unit } else { at }).collect();
        self.terms.iter().position(|other| other.factors != term.factors && other.factors.iter().eq(&wanted))
    }

    fn names(&self, term: &ModelTerm) -> Vec<String> {
        term.factors.iter().map(|&at| self.factors[at].name.clone()).collect()
    }

    fn title(&self, term: &ModelTerm) -> String {
        self.names(term).join(" × ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Factors `a`, `b` and `c` of two levels each, crossed.
    fn cube() -> Vec<Factor> {
        ["a", "b", "c"]
            .iter()
            .enumerate()
            .map(|(bit, name)| Factor::new(name, (0..8).map(|row| row >> bit & 1)))
            .collect()
    }

    #[test]
    fn orthogonal_effects_come_back_as_their_squares() {
        let sign = |row: usize, bits: usize| if (row & bits).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
        let response: Vec<f64> =
            (0..8).map(|row| 10.0 + 3.0 * sign(row, 1) + 2.0 * sign(row, 3) + 0.5 * sign(row, 7)).collect();
        let anova = Anova::of(&response, &cube(), 3).unwrap();
        let sums: Vec<f64> = anova.terms.iter().map(|term| (term.sum_of_squares * 1e9).round() / 1e9).collect();
        assert_eq!(sums, [72.0, 0.0, 0.0, 32.0, 0.0, 0.0]);
        assert_eq!(anova.residual_df, 1);
        assert!((anova.terms[0].f.unwrap() - 36.0).abs() < 1e-9);
    }

    #[test]
    fn a_twin_factor_is_left_out_and_a_perfect_fit_has_no_test() {
        let mut factors = cube();
        factors[2] = Factor { name: "twin".into(), ..factors[0].clone() };
        let anova = Anova::of(&[0.1, 0.7, 0.1, 0.7, 0.1, 0.7, 0.1, 0.7], &factors, 2).unwrap();
        assert_eq!(anova.notes, ["twin varies exactly as a does, and is left out."]);
        assert_eq!(anova.terms.iter().map(|term| term.p).collect::<Vec<_>>(), [None; 3]);
    }
}
