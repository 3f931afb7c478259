//! What can go wrong with a score.

use mvskit_geometry::Cancelled;

use crate::dtu::Diagnosis;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// No score could be given.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range.
    #[error("--{flag} is {value}. Give {expected}")]
    Setting {
        /// The setting, as the command spells it.
        flag: &'static str,
        /// Its value.
        value: f64,
        /// What it may be.
        expected: &'static str,
    },
    /// The reference lacks something that the settings need, or contradicts itself.
    #[error("{0}")]
    Reference(&'static str),
    /// The surface is empty.
    #[error("there is no finite point to score. Check the program that wrote it")]
    NoPoints,
    /// No distance entered one of the means.
    #[error("{what} is within the cut-off of {cutoff}. {fix}")]
    NothingWithinCutoff {
        /// The points that were looked for, as a negative subject.
        what: &'static str,
        /// The cut-off.
        cutoff: f64,
        /// What to check.
        fix: &'static str,
    },
    /// The surface could not be scored, and it is plain why.
    #[error("{what}. {diagnosis}")]
    OutOfPlace {
        /// What failed.
        what: String,
        /// The cause and its fix.
        diagnosis: Box<Diagnosis>,
    },
    /// The preset works on triangles.
    #[error("--cull {0} keeps connected triangles, but this is a point cloud. Give a mesh, or --cull 2dgs")]
    CullNeedsMesh(&'static str),
    /// A mask cannot serve the preset.
    #[error("{0}. Give masks that are white on the object, or choose another preset or other --cull-views")]
    Mask(&'static str),
    /// Ray casting failed.
    #[error(transparent)]
    Render(#[from] mvskit_render::Error),
    /// Every vertex is outside some mask.
    #[error("culling left nothing. Check that the cameras and masks are of this scan, and in the mesh's frame")]
    NothingAfterCulling,
    /// No transform could be fitted.
    #[error("cannot align: {0}")]
    Alignment(&'static str),
    /// A map or an image is not of the size that it is scored at.
    #[error("it is {found}, and the reference is {wanted}. {fix}")]
    Size {
        /// Its size.
        found: mvskit_geometry::Size,
        /// The reference's size.
        wanted: mvskit_geometry::Size,
        /// What to do about it, as a sentence.
        fix: &'static str,
    },
    /// A map or an image holds nothing that can be scored. The message gives the cause and the fix.
    #[error("{0}")]
    Pixels(&'static str),
    /// Sampling, thinning or searching failed.
    #[error(transparent)]
    Spatial(#[from] mvskit_spatial::Error),
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl Error {
    /// Gives a surface's diagnosis as the cause, if this error can follow from it.
    pub fn explained_by(self, diagnosis: Option<&Diagnosis>) -> Self {
        let what = match self {
            Self::NothingWithinCutoff { what, cutoff, .. } => format!("{what} is within the cut-off of {cutoff} mm"),
            Self::Alignment(_) => "ICP cannot start".into(),
            Self::NothingAfterCulling => "culling left nothing".into(),
            Self::Spatial(mvskit_spatial::Error::TooManySamples { .. }) => "the mesh is too large to sample".into(),
            _ => return self,
        };
        diagnosis.map_or(self, |diagnosis| Self::OutOfPlace { what, diagnosis: Box::new(diagnosis.clone()) })
    }
}

/// Requires a finite length above zero.
pub(crate) fn check_length(flag: &'static str, value: f64) -> Result<()> {
    if (1e-30..=1e30).contains(&value) {
        Ok(())
    } else {
        Err(Error::Setting { flag, value, expected: "a length above 0" })
    }
}
