//! Reading `cameras.bin`, `images.bin` and `points3D.bin`: a count, then little-endian records.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use super::model::{self, Kind, Model, Point, Pose};
use crate::{Error, Result};

/// X, Y and a point's id.
const OBSERVATION_BYTES: u64 = 24;
const MAX_NAME_BYTES: u64 = 4096;

struct Records<'a> {
    path: &'a Path,
    file: BufReader<File>,
}

impl<'a> Records<'a> {
    /// Nothing is reserved by the count, so a damaged one ends at the end of the file.
    fn read_all<T>(path: &'a Path, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut records = Self { path, file: BufReader::new(File::open(path).map_err(Error::reading(path))?) };
        (0..records.u64()?).map(|_| read(&mut records)).collect()
    }

    fn truncated(&self) -> Error {
        Error::invalid(self.path, "it ends before its last record", "It is truncated or damaged: copy it again")
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        match self.file.read_exact(&mut bytes) {
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => Err(self.truncated()),
            outcome => outcome.map(|()| bytes).map_err(Error::reading(self.path)),
        }
    }

    fn u32(&mut self) -> Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64> {
        self.bytes().map(u64::from_le_bytes)
    }

    fn f64s<const N: usize>(&mut self) -> Result<[f64; N]> {
        let mut values = [0.0; N];
        for value in &mut values {
            *value = f64::from_le_bytes(self.bytes()?);
        }
        Ok(values)
    }

    fn name(&mut self) -> Result<String> {
        let mut name = Vec::new();
        self.file.by_ref().take(MAX_NAME_BYTES).read_until(0, &mut name).map_err(Error::reading(self.path))?;
        name.strip_suffix(&[0]).map(|name| String::from_utf8_lossy(name).into_owned()).ok_or_else(|| self.truncated())
    }

    fn skip(&mut self, bytes: u64) -> Result<()> {
        let Some(all_but_last) = bytes.checked_sub(1) else { return Ok(()) };
        i64::try_from(all_but_last)
            .ok()
            .and_then(|bytes| self.file.seek_relative(bytes).ok())
            .ok_or_else(|| self.truncated())?;
        // Seeking past the end succeeds; reading there does not.
        self.bytes::<1>().map(drop)
    }
}

pub(super) fn model(cameras_file: &Path, images_file: &Path) -> Result<Model> {
    let cameras = Records::read_all(cameras_file, |file| {
        let (id, kind) = (file.u32()?, Kind::find(cameras_file, &file.u32()?.to_string())?);
        let size = [file.u64()?, file.u64()?];
        let parameters = (0..kind.parameter_count()).map(|_| file.f64s::<1>()).collect::<Result<Vec<_>>>()?;
        Ok((id, kind.calibration(cameras_file, size, parameters.as_flattened())?))
    })?;
    let poses = Records::read_all(images_file, |file| {
        let (image_id, cam_from_world) = (file.u32()?, model::pose(file.f64s()?));
        let (camera_id, name, observations) = (file.u32()?, file.name()?, file.u64()?);
        file.skip(observations.saturating_mul(OBSERVATION_BYTES))?;
        Ok(Pose { image_id, camera_id, name, cam_from_world })
    })?;
    Ok(Model { cameras: cameras.into_iter().collect(), poses })
}

pub(super) fn points(path: &Path) -> Result<Vec<Point>> {
    Records::read_all(path, |file| {
        let (_id, position, color, _error) = (file.u64()?, file.f64s::<3>()?, file.bytes()?, file.u64()?);
        if !position.iter().all(|value| value.is_finite()) {
            return Err(Error::invalid(path, "a point is not finite", "It is damaged: copy it again"));
        }
        // Each element of the track is an image's id, then the observation's index.
        let image_ids = (0..file.u64()?).map(|_| file.u64().map(|both| both as u32)).collect::<Result<_>>()?;
        Ok(Point { position: position.into(), color, image_ids })
    })
}
