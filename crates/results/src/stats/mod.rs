//! Tests of significance, on plain numbers.

mod anova;
mod least_squares;
mod paired;

pub use anova::{Anova, Factor, Term};
pub use paired::{Paired, holm};
