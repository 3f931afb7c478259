//! Two methods on the same scans.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// Up to this many non-zero differences, the signed-rank test is exact.
const EXACT_RANKS: usize = 50;

/// The differences `first - second`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Paired {
    /// The number of pairs.
    pub count: usize,
    /// The mean difference.
    pub mean: f64,
    /// Its confidence interval by Student's t, not corrected for other comparisons.
    pub interval: [f64; 2],
    /// Absent if all differences are equal.
    pub t: Option<f64>,
    /// Of the two-sided paired t-test.
    pub p_t: Option<f64>,
    /// Of Wilcoxon's two-sided signed-rank test, without the zeros. Absent if all differences are zero.
    pub p_wilcoxon: Option<f64>,
}

impl Paired {
    /// Needs two pairs, and a `confidence` between 0 and 1.
    pub fn of(pairs: &[[f64; 2]], confidence: f64) -> Option<Self> {
        let count = pairs.len();
        let student =
            StudentsT::new(0.0, 1.0, count as f64 - 1.0).ok().filter(|_| confidence > 0.0 && confidence < 1.0)?;
        let differences = || pairs.iter().map(|[first, second]| first - second);
        let mean = differences().sum::<f64>() / count as f64;
        let variance = differences().map(|difference| (difference - mean).powi(2)).sum::<f64>() / (count - 1) as f64;
        let standard_error = Some((variance / count as f64).sqrt()).filter(|error| error.is_finite())?;
        let margin = student.inverse_cdf(0.5 + confidence / 2.0) * standard_error;

        // In binary, 0.34 - 0.33 and 0.58 - 0.57 differ. On this grid they tie, as they do on paper.
        let largest = pairs.as_flattened().iter().fold(1e-200, |largest: f64, value| largest.max(value.abs()));
        let step = 10f64.powi(largest.log10().ceil() as i32 - 12);
        let steps: Vec<i64> = differences().map(|difference| (difference / step).round() as i64).collect();
        let t = (steps.iter().any(|&other| other != steps[0]) && standard_error > 0.0).then(|| mean / standard_error);
        let p_t = t.map(|t| 2.0 * student.sf(t.abs()));
        Some(Self { count, mean, interval: [mean - margin, mean + margin], t, p_t, p_wilcoxon: signed_rank(steps) })
    }
}

fn signed_rank(mut differences: Vec<i64>) -> Option<f64> {
    differences.retain(|&difference| difference != 0);
    differences.sort_by_key(|difference| difference.abs());
    // Ranks are doubled, so that the mean rank of a tie is whole.
    let mut ranks: Vec<usize> = Vec::new();
    for tie in differences.chunk_by(|a, b| a.abs() == b.abs()) {
        ranks.extend(std::iter::repeat_n(2 * ranks.len() + tie.len() + 1, tie.len()));
    }
    let total: usize = ranks.iter().sum();
    let positive: usize = ranks.iter().zip(&differences).filter(|(_, sign)| **sign > 0).map(|(rank, _)| rank).sum();
    let smaller = positive.min(total - positive);
    if ranks.len() > EXACT_RANKS {
        let variance = ranks.iter().map(|&rank| (rank as f64).powi(2)).sum::<f64>() / 4.0;
        return Some(statrs::function::erf::erfc((total as f64 / 2.0 - smaller as f64) / (2.0 * variance).sqrt()));
    }
    let mut ways_to_sum = vec![0u64; smaller + 1];
    ways_to_sum[0] = 1;
    for &rank in &ranks {
        for sum in (rank..=smaller).rev() {
            ways_to_sum[sum] += ways_to_sum[sum - rank];
        }
    }
    let tail = ways_to_sum.iter().sum::<u64>() as f64 / (1u64 << ranks.len()) as f64;
    (!ranks.is_empty()).then_some((2.0 * tail).min(1.0))
}

/// Holm's correction of a family of p-values. Absent ones are no part of the family.
pub fn holm(p_values: &[Option<f64>]) -> Vec<Option<f64>> {
    let mut order: Vec<(usize, f64)> = p_values.iter().enumerate().filter_map(|(at, p)| Some((at, (*p)?))).collect();
    order.sort_by(|a, b| a.1.total_cmp(&b.1));
    let mut corrected = vec![None; p_values.len()];
    let mut floor = 0.0;
    for (rank, &(at, p)) in order.iter().enumerate() {
        floor = (p * (order.len() - rank) as f64).clamp(floor, 1.0);
        corrected[at] = Some(floor);
    }
    corrected
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_pairs_follow_the_cauchy_distribution() {
        let paired = Paired::of(&[[1.0, 0.0], [3.0, 0.0]], 0.5).unwrap();
        assert_eq!((paired.mean, paired.t, paired.p_wilcoxon), (2.0, Some(2.0), Some(0.5)));
        assert!((paired.p_t.unwrap() - (1.0 - 2f64.atan() / std::f64::consts::FRAC_PI_2)).abs() < 1e-12);
        assert!((paired.interval[0] - 1.0).abs() < 1e-9 && (paired.interval[1] - 3.0).abs() < 1e-9);
    }

    #[test]
    fn differences_that_are_equal_on_paper_have_no_t() {
        let paired = Paired::of(&[[0.34, 0.33], [0.58, 0.57], [1.08, 1.07]], 0.95).unwrap();
        assert_eq!((paired.t, paired.p_wilcoxon), (None, Some(0.25)));
        assert_eq!(Paired::of(&[[1.0, 1.0]; 3], 0.95).unwrap().p_wilcoxon, None);
        assert_eq!(Paired::of(&[[1.0, 2.0]], 0.95), None);
    }

    #[test]
    fn holm_never_reorders() {
        assert_eq!(holm(&[Some(0.375), None, Some(0.125), Some(0.25)]), [Some(0.5), None, Some(0.375), Some(0.5)]);
    }
}
