//! Which scans exist, and what was published with them.

use std::ops::RangeInclusive;

#[rustfmt::skip]
const OFFICIAL: [RangeInclusive<u32>; 17] = [
    1..=6, 9..=19, 21..=25, 28..=51, 55..=55, 59..=65, 69..=69, 74..=77, 83..=84, 93..=100, 102..=103, 105..=106,
    110..=110, 114..=114, 118..=118, 122..=122, 126..=128,
];

/// The 124 published scans, in order.
pub fn scans() -> impl Iterator<Item = u32> {
    (1..=77).chain(82..=128)
}

/// Whether DTU has a scan of this number.
pub fn is_scan(number: u32) -> bool {
    scans().any(|scan| scan == number)
}

/// Whether the scan has a ground plane, as only the 80 of the official evaluation do.
pub fn has_plane(scan: u32) -> bool {
    OFFICIAL.iter().any(|range| range.contains(&scan))
}
