//! The kinds of pixel that cameras give.

/// A channel's value: `u8` or `u16`.
pub trait Level: bytemuck::Pod + Into<u16> + Send + Sync {
    /// White.
    const FULL: u16;

    /// From a value that is at most [`Self::FULL`].
    fn of(value: u16) -> Self;
}

impl Level for u8 {
    const FULL: u16 = 255;

    #[inline]
    fn of(value: u16) -> Self {
        value as u8
    }
}

impl Level for u16 {
    const FULL: u16 = u16::MAX;

    #[inline]
    fn of(value: u16) -> Self {
        value
    }
}

/// Grey or colour, of 8 or 16 bits.
pub trait Pixel: bytemuck::Pod + Send + Sync {
    /// One channel.
    type Level: Level;
    /// 1 or 3.
    const CHANNELS: usize = size_of::<Self>() / size_of::<Self::Level>();

    /// Its channels.
    #[inline(always)]
    fn levels(&self) -> &[Self::Level] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    /// The pixel whose channels are `level(index)`.
    #[inline(always)]
    fn from_fn(level: impl Fn(usize) -> u16) -> Self {
        let mut pixel = [Self::zeroed()];
        for (index, slot) in bytemuck::cast_slice_mut::<_, Self::Level>(&mut pixel).iter_mut().enumerate() {
            *slot = Level::of(level(index));
        }
        pixel[0]
    }
}

impl Pixel for u8 {
    type Level = u8;
}

impl Pixel for u16 {
    type Level = u16;
}

impl Pixel for [u8; 3] {
    type Level = u8;
}

impl Pixel for [u16; 3] {
    type Level = u16;
}
