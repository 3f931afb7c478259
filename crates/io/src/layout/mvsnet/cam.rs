//! `cam.txt`: `extrinsic` and 16 numbers, `intrinsic` and 9, then up to four about depth.

use std::io::Write;
use std::path::Path;

use glam::{DAffine3, DMat3};
use mvskit_geometry::Camera;
use mvskit_scene::DepthRange;

use crate::layout::text;
use crate::{Error, Result, write_atomically};

/// The number of depth planes that MVSNet's descendants use on DTU.
const PLANES: f64 = 192.0;
/// What they multiply a stored step by there. No file records it.
const INTERVAL_SCALE: f64 = 1.06;
/// The place of the number of planes in the depth line.
const COUNT_AT: usize = 2;

/// The numbers that end a `cam.txt`. Loaders differ in what they make of them, so a copy keeps their form.
#[derive(Debug, Clone, PartialEq)]
pub struct DepthLine(Vec<f64>);

impl DepthLine {
    /// Minimum, step, 192 and maximum; without a range, zeros.
    pub fn of_range(range: Option<DepthRange>) -> Self {
        let DepthRange { near, far } = range.unwrap_or(DepthRange { near: 0.0, far: 0.0 });
        Self(vec![near, (far - near) / (PLANES - 1.0), PLANES, far])
    }

    /// Reads that of a `cam.txt`.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(read(path)?.depth_line)
    }

    /// With its lengths multiplied by `factor`.
    pub fn scaled(mut self, factor: f64) -> Self {
        self.0.iter_mut().enumerate().filter(|(at, _)| *at != COUNT_AT).for_each(|(_, length)| *length *= factor);
        self
    }
}

pub(in crate::layout) struct Cam {
    pub cam_from_world: DAffine3,
    pub k: DMat3,
    pub depth_range: Option<DepthRange>,
    depth_line: DepthLine,
    /// How the depth numbers were read, if they leave room for doubt.
    pub assumption: Option<&'static str>,
}

pub(in crate::layout) fn read(path: &Path) -> Result<Cam> {
    let content = text::read(path)?;
    let words: Vec<&str> = content.split_whitespace().collect();
    let position = |heading: &str| words.iter().position(|word| word.eq_ignore_ascii_case(heading));
    let (Some(0), Some(middle)) = (position("extrinsic"), position("intrinsic")) else {
        let cause = "it does not have the heading `extrinsic` first and `intrinsic` later";
        return Err(Error::invalid(path, cause, "Give a camera in MVSNet's cam.txt form"));
    };
    let pose = text::numbers::<16>(path, "the extrinsic matrix", words[1..middle].iter().copied())?;
    let mut rest = words[middle + 1..].iter().copied();
    let k = text::numbers::<9>(path, "the intrinsic matrix", rest.by_ref().take(9))?;
    let depth_numbers = rest.map(|word| text::number(path, word)).collect::<Result<Vec<_>>>()?;
    let (near, far, assumption) = match depth_numbers[..] {
        [] | [_] => (0.0, 0.0, None),
        [near, far] if far > near => (near, far, Some("The two depth numbers are the minimum and the maximum.")),
        [near, step] => (
            near,
            near + step * INTERVAL_SCALE * PLANES,
            Some("The two depth numbers are the minimum and the step; the range spans 192 steps, widened by 1.06."),
        ),
        [near, step, count] => (near, near + step * count, None),
        [near, _, _, far] => (near, far, None),
        _ => {
            let cause = format!("{} numbers follow the intrinsic matrix", depth_numbers.len());
            return Err(Error::invalid(path, cause, "Write at most four: minimum depth, step, count and maximum"));
        }
    };
    // Writers that know no range put zeros.
    let depth_range = (near > 0.0 && far > near && far.is_finite()).then_some(DepthRange { near, far });
    Ok(Cam {
        cam_from_world: text::pose(path, &pose)?,
        k: text::matrix3(&k),
        assumption: assumption.filter(|_| depth_range.is_some()),
        depth_range,
        depth_line: DepthLine(depth_numbers),
    })
}

/// Writes a `cam.txt` with every digit, and each item on the line where the PyTorch readers look for it.
pub fn write_cam(path: &Path, camera: &Camera, depth_line: &DepthLine) -> Result<()> {
    let pose = text::rows(camera.cam_from_world.affine()).map(text::spaced).join("\n");
    let k = camera.intrinsics.matrix().transpose().to_cols_array_2d().map(text::spaced).join("\n");
    let word = |(at, value): (usize, &f64)| if at == COUNT_AT { value.to_string() } else { format!("{value:?}") };
    let depths = depth_line.0.iter().enumerate().map(word).collect::<Vec<_>>().join(" ");
    write_atomically(path, |out| write!(out, "extrinsic\n{pose}\n\nintrinsic\n{k}\n\n{depths}\n"))
}
