//! Reading `cameras.txt`, `images.txt` and `points3D.txt`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::str::FromStr;

use glam::DVec3;

use super::model::{self, Kind, Model, Point, Pose};
use crate::layout::text;
use crate::{Error, Result};

/// Calls `read` with each line that is neither blank nor a comment. The files can be too large to hold.
fn for_each_line(path: &Path, mut read: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let file = std::fs::File::open(path).map_err(Error::reading(path))?;
    for (number, line) in (1..).zip(BufReader::new(file).split(b'\n')) {
        let line = line.map_err(Error::reading(path))?;
        for line in text::decode(path, &line)?.split('\r').map(str::trim) {
            if !line.is_empty() && !line.starts_with('#') {
                read(line).map_err(|error| match error {
                    Error::Invalid { path, cause, fix } => {
                        Error::Invalid { path, cause: format!("on line {number}, {cause}"), fix }
                    }
                    other => other,
                })?;
            }
        }
    }
    Ok(())
}

fn whole<T: FromStr>(path: &Path, word: Option<&str>) -> Result<T> {
    word.and_then(|word| word.parse().ok()).ok_or_else(|| {
        let cause = format!("`{}` stands where a whole number should", word.unwrap_or_default());
        Error::invalid(path, cause, "Restore the file, or export the model again")
    })
}

pub(super) fn model(cameras_file: &Path, images_file: &Path) -> Result<Model> {
    let mut model = Model { cameras: BTreeMap::new(), poses: Vec::new() };
    let path = cameras_file;
    for_each_line(path, |line| {
        let mut words = line.split_whitespace();
        let (id, kind) = (whole(path, words.next())?, Kind::find(path, words.next().unwrap_or_default())?);
        let size = [whole(path, words.next())?, whole(path, words.next())?];
        let parameters = words.map(|word| text::number(path, word)).collect::<Result<Vec<_>>>()?;
        model.cameras.insert(id, kind.calibration(path, size, &parameters)?);
        Ok(())
    })?;
    let path = images_file;
    let mut after_pose = false;
    for_each_line(path, |line| {
        // A pose is followed by its observations. Editors drop that line when it is empty, so its content decides.
        let is_observations = || {
            line.split_whitespace().nth(9).is_none_or(|name| name.parse::<f64>().is_ok())
                && line.split_whitespace().nth(10).is_none_or(|rest| rest.parse::<f64>().is_ok())
                && line.split_whitespace().take(12).count().is_multiple_of(3)
        };
        if std::mem::take(&mut after_pose) && is_observations() {
            return Ok(());
        }
        let mut words = line.split_whitespace();
        let image_id = whole(path, words.next())?;
        let cam_from_world = model::pose(text::numbers(path, "the pose", words.by_ref().take(7))?);
        let camera_id = whole(path, words.next())?;
        model.poses.push(Pose { image_id, camera_id, cam_from_world, name: words.collect::<Vec<_>>().join(" ") });
        after_pose = true;
        Ok(())
    })?;
    Ok(model)
}

pub(super) fn points(path: &Path) -> Result<Vec<Point>> {
    let mut points = Vec::new();
    for_each_line(path, |line| {
        let mut words = line.split_whitespace().skip(1);
        let position = DVec3::from(text::numbers::<3>(path, "the point", words.by_ref().take(3))?);
        let color = text::numbers(path, "the colour", words.by_ref().take(3))?.map(|value| value as u8);
        let image_ids = words.skip(1).step_by(2).map(|word| whole(path, Some(word))).collect::<Result<_>>()?;
        points.push(Point { position, color, image_ids });
        Ok(())
    })?;
    Ok(points)
}
