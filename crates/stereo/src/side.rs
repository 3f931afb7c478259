//! The two views of a pair.

/// One view. As a number, its place in an array of two.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];

    /// The direction in which disparity moves a pixel of this view to its match.
    pub fn sign(self) -> isize {
        match self {
            Self::Left => -1,
            Self::Right => 1,
        }
    }

    /// This view's item of `pair`, and then the other's.
    pub fn first<T>(self, pair: &[T; 2]) -> (&T, &T) {
        (&pair[self as usize], &pair[1 - self as usize])
    }
}

/// Does `work` for both views at once.
pub fn both<T: Send>(work: impl Fn(Side) -> T + Sync) -> [T; 2] {
    rayon::join(|| work(Side::Left), || work(Side::Right)).into()
}
