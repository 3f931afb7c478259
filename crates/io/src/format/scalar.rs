//! The number types of binary files.

/// The order of a number's bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// How one number is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Scalar {
    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// The number that `bytes` begins with. The caller has checked that it is all there.
    #[inline(always)]
    pub fn decode(self, bytes: &[u8], order: ByteOrder) -> f64 {
        macro_rules! decode {
            ($type:ty) => {{
                let bytes = *bytes.first_chunk().expect("the caller checked the length");
                match order {
                    ByteOrder::Little => <$type>::from_le_bytes(bytes),
                    ByteOrder::Big => <$type>::from_be_bytes(bytes),
                }
            }};
        }
        match self {
            Self::I8 => decode!(i8).into(),
            Self::U8 => decode!(u8).into(),
            Self::I16 => decode!(i16).into(),
            Self::U16 => decode!(u16).into(),
            Self::I32 => decode!(i32).into(),
            Self::U32 => decode!(u32).into(),
            Self::I64 => decode!(i64) as f64,
            Self::U64 => decode!(u64) as f64,
            Self::F32 => decode!(f32).into(),
            Self::F64 => decode!(f64),
        }
    }
}
