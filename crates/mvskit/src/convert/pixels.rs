//! Writing each view's image, depth map and mask, with every file read once.

use std::io::Write;
use std::path::Path;

use mvskit_geometry::Image;
use mvskit_io::format::{npz, pfm, picture};
use mvskit_io::layout::nerfstudio;
use mvskit_io::write_atomically;
use mvskit_scene::View;
use rayon::prelude::*;

use super::survey::Glimpse;
use super::{ImageFormat, Job, Target};
use crate::Result;

const JPEG_QUALITY: u8 = 95;

/// Where a view's files go, relative to the output.
#[derive(Default)]
pub(super) struct Written {
    /// Set even if there is no image: camera files still name one.
    pub image: String,
    pub depth: Option<String>,
    pub mask: Option<String>,
    pub glimpse: Glimpse,
    is_copy: bool,
}

fn format_of(path: &Path) -> Option<ImageFormat> {
    match path.extension()?.to_str()?.to_lowercase().as_str() {
        "png" => Some(ImageFormat::Png),
        "jpg" | "jpeg" => Some(ImageFormat::Jpg),
        _ => None,
    }
}

impl Job<'_> {
    /// Writes all views. With `survey`, keeps what source views and depth ranges can be estimated from.
    pub(super) fn write_views(&mut self, survey: bool) -> Result<Vec<Written>> {
        let views = self.scene.views();
        self.progress.stage("Converting", views.len() as u64);
        let failure = std::sync::atomic::AtomicUsize::new(usize::MAX);
        let write = |(index, view)| {
            use std::sync::atomic::Ordering::Relaxed;
            // Views after a failed one are skipped; those before it still run, so the error is always the first.
            if index > failure.load(Relaxed) {
                return Ok(Written::default());
            }
            self.write_view(view, survey).inspect_err(|_| _ = failure.fetch_min(index, Relaxed))
        };
        let outcomes: Vec<Result<Written>> = views.par_iter().with_max_len(1).enumerate().map(write).collect();
        let written = outcomes.into_iter().collect::<Result<Vec<_>>>()?;

        let sources = || views.iter().filter_map(|view| self.opened.files[&view.id].image.as_deref());
        let count = |test: fn(&Written) -> bool| written.iter().filter(|files| test(files)).count();
        let loses_detail = sources()
            .any(|path| format_of(path) != Some(ImageFormat::Jpg) && self.format_for(Some(path)) == ImageFormat::Jpg);
        self.report.images = sources().count();
        self.report.images_copied = count(|files| files.is_copy);
        self.report.depths = count(|files| files.depth.is_some());
        self.report.masks = count(|files| files.mask.is_some());
        if loses_detail && self.options.images.is_none() {
            self.note("The images are saved as JPEG, which MVSNet's loaders look for. --images png keeps them exact.");
        }
        if self.opened.depth_is_estimate && self.report.depths == 0 {
            self.note(
                "The depth maps are left out: they are estimates, and this layout would show them as a reference.",
            );
        }
        Ok(written)
    }

    fn format_for(&self, source: Option<&Path>) -> ImageFormat {
        self.options.images.unwrap_or(match self.report.to {
            Target::Mvsnet => ImageFormat::Jpg,
            Target::Idr | Target::Middlebury => ImageFormat::Png,
            Target::Colmap | Target::Nerfstudio => source.and_then(format_of).unwrap_or(ImageFormat::Png),
        })
    }

    /// The paths of the image, the depth map and the mask.
    fn names(&self, id: u32, format: ImageFormat) -> (String, Option<String>, Option<String>) {
        let extension = if format == ImageFormat::Png { "png" } else { "jpg" };
        let image = format!("{id:08}.{extension}");
        let (image, depth, mask) = match self.report.to {
            Target::Mvsnet if self.opened.depth_is_estimate => {
                return (
                    format!("images/{image}"),
                    Some(format!("depth_est/{id:08}.pfm")),
                    Some(format!("masks/{id:08}.png")),
                );
            }
            Target::Mvsnet => (format!("images/{image}"), format!("depths/{id:08}.pfm"), format!("masks/{id:08}.png")),
            Target::Colmap => (format!("images/{image}"), format!("depths/{id:08}.pfm"), format!("masks/{image}.png")),
            Target::Nerfstudio => {
                (format!("images/{image}"), format!("depths/{id:08}.npy"), format!("masks/{id:08}.png"))
            }
            Target::Idr => {
                // Its loader sorts the names as text, so all have one width.
                let digits = self.scene.views().last().map_or(0, |last| last.id.to_string().len());
                let (wide, narrow) = (digits.max(6), digits.max(3));
                (
                    format!("image/{id:0wide$}.{extension}"),
                    format!("depth/{id:0wide$}.pfm"),
                    format!("mask/{id:0narrow$}.png"),
                )
            }
            Target::Middlebury => return (format!("im{}.{extension}", u8::from(self.left_id != Some(id))), None, None),
        };
        (image, Some(depth).filter(|_| !self.opened.depth_is_estimate), Some(mask))
    }

    fn write_view(&self, view: &View, survey: bool) -> Result<Written> {
        self.progress.check()?;
        let files = &self.opened.files[&view.id];
        let format = self.format_for(files.image.as_deref().or(Some(Path::new(&view.name))));
        let (image, depth, mask) = self.names(view.id, format);
        let mut written = Written { image, ..Written::default() };
        if let Some(name) = depth
            && let Some(depth) = self.scene.depth(view)?
        {
            if survey {
                written.glimpse = Glimpse::of_depth(view, &depth);
            }
            self.write_depth(&self.folder.join(&name), &depth)?;
            written.depth = Some(name);
        }
        if let Some(name) = mask
            && let Some(mask) = self.scene.mask(view)?
        {
            picture::write_png(&self.folder.join(&name), &mask.map(|&set| [u8::from(set) * 255; 3]))?;
            written.mask = Some(name);
        }
        if let Some(source) = &files.image {
            let path = self.folder.join(&written.image);
            written.is_copy = self.has_source_pixels && format_of(source) == Some(format);
            let keeps_thumbnail = survey && matches!(written.glimpse, Glimpse::Nothing);
            let image = (!written.is_copy || keeps_thumbnail).then(|| self.scene.image(view)).transpose()?;
            match (&image, format) {
                (Some(image), ImageFormat::Png) if !written.is_copy => picture::write_png(&path, image)?,
                (Some(image), ImageFormat::Jpg) if !written.is_copy => picture::write_jpeg(&path, image, JPEG_QUALITY)?,
                _ => {
                    let bytes = std::fs::read(source).map_err(mvskit_io::Error::reading(source))?;
                    write_atomically(&path, |out| out.write_all(&bytes))?;
                }
            }
            if let Some(image) = image.filter(|_| keeps_thumbnail) {
                written.glimpse = Glimpse::of_image(image);
            }
        }
        self.progress.advance(1);
        Ok(written)
    }

    fn write_depth(&self, path: &Path, depth: &Image<f32>) -> mvskit_io::Result<()> {
        match self.report.to {
            Target::Nerfstudio => npz::write_map(path, &depth.map(|depth| depth / nerfstudio::DEPTH_UNIT)),
            _ => pfm::write(path, depth),
        }
    }
}
