//! Arguments that are a fixed count of numbers.

/// Reads `N` numbers with commas between them.
pub fn numbers<const N: usize>(text: &str) -> Result<[f64; N], String> {
    let number = |part: &str| part.trim().parse::<f64>().ok().filter(|number| !number.is_nan());
    let numbers: Option<Vec<_>> = text.split(',').map(number).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| format!("give {N} numbers, with commas between"))
}

/// The same for the ends of a range or a box, which may also have colons between them, and brackets around.
pub fn limits<const N: usize>(text: &str) -> Result<[f64; N], String> {
    numbers(&text.trim_matches(['[', ']', '(', ')']).replace(':', ","))
}
