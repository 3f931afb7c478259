//! What matching gives for one view.

use mvskit_geometry::Image;

/// One view's maps, all of its image's size.
#[derive(Debug, Clone, PartialEq)]
pub struct DepthMaps {
    /// z in the unit of the poses, and 0 where there is no estimate.
    pub depth: Image<f32>,
    /// From 0 to 1: how well the views match, and how precisely that fixes the depth.
    pub confidence: Image<f32>,
    /// Unit normals that face the camera, and zero where there is no estimate.
    pub normal_in_cam: Image<[f32; 3]>,
}
