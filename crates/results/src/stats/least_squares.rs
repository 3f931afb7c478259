//! Least squares on indicator columns, of which any number may be redundant.

/// A column is redundant if less than this share of its squared length is new.
const REDUNDANT: f64 = 1e-9;

/// A column of ones and zeros, as the rows of its ones.
pub type Indicator = Vec<usize>;

/// A fit that grows by one column at a time: Cholesky's factorisation of the normal equations, whose
/// entries are counts and so exact.
pub struct Fit<'a> {
    response: &'a [f64],
    columns: Vec<&'a Indicator>,
    /// For each row, the kept columns that are one there.
    ones: Vec<Vec<usize>>,
    /// The rows of the lower triangular factor.
    factor: Vec<Vec<f64>>,
    /// The response's component along what each kept column adds.
    effects: Vec<f64>,
}

impl<'a> Fit<'a> {
    pub fn new(response: &'a [f64]) -> Self {
        let ones = vec![Vec::new(); response.len()];
        Self { response, columns: Vec::new(), ones, factor: Vec::new(), effects: Vec::new() }
    }

    /// Gives the degrees of freedom and the sum of squares that `columns` add.
    pub fn extend(&mut self, columns: &'a [Indicator]) -> (usize, f64) {
        let before = self.effects.len();
        columns.iter().for_each(|column| self.push(column));
        (self.effects.len() - before, self.effects[before..].iter().map(|effect| effect * effect).sum())
    }

    fn push(&mut self, column: &'a Indicator) {
        let mut row = vec![0.0; self.factor.len()];
        column.iter().flat_map(|&at| &self.ones[at]).for_each(|&other| row[other] += 1.0);
        for (at, earlier) in self.factor.iter().enumerate() {
            row[at] = (row[at] - dot(&row[..at], &earlier[..at])) / earlier[at];
        }
        let new = column.len() as f64 - dot(&row, &row);
        if new > REDUNDANT * column.len() as f64 {
            let sum: f64 = column.iter().map(|&at| self.response[at]).sum();
            self.effects.push((sum - dot(&row, &self.effects)) / new.sqrt());
            column.iter().for_each(|&at| self.ones[at].push(self.factor.len()));
            row.push(new.sqrt());
            self.factor.push(row);
            self.columns.push(column);
        }
    }

    /// The residual degrees of freedom and sum of squares. Summing residuals avoids the cancellation of a close fit.
    pub fn residual(mut self) -> (usize, f64) {
        let mut residuals = self.response.to_vec();
        for (at, row) in self.factor.iter().enumerate().rev() {
            let coefficient = self.effects[at] / row[at];
            self.effects[..at].iter_mut().zip(row).for_each(|(effect, weight)| *effect -= weight * coefficient);
            self.columns[at].iter().for_each(|&at| residuals[at] -= coefficient);
        }
        (residuals.len().saturating_sub(self.factor.len()), dot(&residuals, &residuals))
    }
}

/// Separate sums let the compiler use vectors, in an order that is the same on every machine.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}
