//! The similarity between points that are known to correspond (Umeyama, 1991).

use glam::{DAffine3, DMat3, DVec3};
use nalgebra::Matrix3;

use super::Fit;
use crate::{Error, Result};

/// Below this ratio of the two largest singular values, points are on a line to within 1% of its length.
const MIN_FLATNESS: f64 = 1e-4;

/// How the scale is chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScaleRule {
    /// The scale with the least squared error.
    LeastSquares,
    /// The ratio of the mean distances from the centroids, as in Gaussian Opacity Fields.
    MeanDistance,
}

/// Takes the first point of each pair to the second. Needs three pairs that are not on a line.
pub fn fit_pairs(pairs: &[(DVec3, DVec3)], scale_rule: ScaleRule) -> Result<Fit> {
    let count = pairs.len() as f64;
    let source_centre = pairs.iter().map(|pair| pair.0).sum::<DVec3>() / count;
    let target_centre = pairs.iter().map(|pair| pair.1).sum::<DVec3>() / count;
    let centred = || pairs.iter().map(|(source, target)| (source - source_centre, target - target_centre));
    let covariance: DMat3 = centred()
        .map(|(source, target)| DMat3::from_cols(target * source.x, target * source.y, target * source.z))
        .sum();

    let degenerate =
        || Error::Alignment("fewer than three cameras pair up, or they lie on a line. Give --transform instead");
    let svd = Matrix3::from_column_slice(&covariance.to_cols_array()).try_svd(true, true, f64::EPSILON, 1000);
    let svd =
        svd.filter(|svd| svd.singular_values[1] > MIN_FLATNESS * svd.singular_values[0]).ok_or_else(degenerate)?;
    let (u, v_t) = svd.u.zip(svd.v_t).ok_or_else(degenerate)?;
    let (u, v_t) = (DMat3::from_cols_slice(u.as_slice()), DMat3::from_cols_slice(v_t.as_slice()));
    let rotation = u * DMat3::from_diagonal(DVec3::new(1.0, 1.0, (u * v_t).determinant().signum())) * v_t;

    let total =
        |term: &dyn Fn(DVec3, DVec3) -> f64| centred().map(|(source, target)| term(source, target)).sum::<f64>();
    let scale = match scale_rule {
        ScaleRule::LeastSquares => {
            total(&|source, target| target.dot(rotation * source)) / total(&|source, _| source.length_squared())
        }
        ScaleRule::MeanDistance => total(&|_, target| target.length()) / total(&|source, _| source.length()),
    };
    let linear = rotation * scale;
    Ok(Fit {
        target_from_source: DAffine3::from_mat3_translation(linear, target_centre - linear * source_centre),
        residual: (total(&|source, target| target.distance_squared(linear * source)) / count).sqrt(),
        pairs: pairs.len(),
    })
}
