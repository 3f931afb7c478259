//! A typical value, which stray ones do not move.

/// The middle value, or the greater of the two middle ones. Reorders `values`.
pub fn upper_median<T: Copy + Into<f64>>(values: &mut [T]) -> Option<T> {
    let by_value = |a: &T, b: &T| f64::total_cmp(&(*a).into(), &(*b).into());
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(values.len() / 2, by_value).1)
}
