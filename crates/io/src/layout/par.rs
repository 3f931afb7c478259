//! Middlebury's multi-view scenes: `*_par.txt` has a count, then an image's name, K, R and t on each line.

use std::collections::BTreeMap;
use std::path::PathBuf;

use glam::{DAffine3, DVec3};

use super::assemble::Reading;
use super::frame::Frame;
use super::{ViewFiles, text};
use crate::{Error, Result};

pub(super) fn is_camera_file(name: &str) -> bool {
    name.ends_with("_par.txt")
}

pub(super) fn read(reading: &mut Reading) -> Result<Vec<Frame>> {
    let path = reading.camera_file(is_camera_file, &[])?;
    let content = text::read(&path)?;
    let mut lines = content.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let [count] = text::numbers(&path, "the first line", lines.next().unwrap_or_default().split_whitespace())?;
    let mut cameras = BTreeMap::new();
    let mut images: BTreeMap<u32, PathBuf> = BTreeMap::new();
    for (id, line) in (0..).zip(lines) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let (name, values) = words.split_at(words.len().saturating_sub(21).max(1));
        let name = name.join(" ");
        images.extend(reading.folder.file(&name).map(|image| (id, image.to_owned())));
        let values = text::numbers::<21>(&path, &format!("the line of {name}"), values.iter().copied())?;
        cameras.insert(id, (name, values));
    }
    if count != cameras.len() as f64 {
        let cause = format!("it announces {count} cameras and holds {}", cameras.len());
        return Err(Error::invalid(&path, cause, "Restore the file, or correct its first line"));
    }
    reading.assume("View ids count the camera file's lines from 0.");
    reading.frames(&cameras, &images, |id, (name, values)| {
        let pose = DAffine3::from_mat3_translation(text::matrix3(&values[9..18]), DVec3::from_slice(&values[18..]));
        let files = ViewFiles { camera: path.clone(), image: images.get(&id).cloned(), ..ViewFiles::default() };
        Ok(Frame { name: name.clone(), ..Frame::new(id, files, text::matrix3(&values[..9]), pose)? })
    })
}
