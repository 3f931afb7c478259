//! Arguments that are a fixed count of numbers.

/// Reads `N` numbers with commas or colons between them, and perhaps brackets around.
pub fn numbers<const N: usize>(text: &str) -> Result<[f64; N], String> {
    let parts = text.trim_matches(['[', ']', '(', ')']).split([',', ':']);
    let values: Option<Vec<f64>> = parts.map(|part| part.trim().parse().ok()).collect();
    values.and_then(|values| values.try_into().ok()).ok_or_else(|| format!("give {N} numbers with commas between them"))
}
