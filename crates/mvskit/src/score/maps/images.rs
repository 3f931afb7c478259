//! `score images`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use mvskit_geometry::{Image, Progress, Rgb, Size};
use mvskit_io::format::{pfm, picture};
use mvskit_io::layout::{OpenOptions, Opened, find_scenes};
use mvskit_io::{Error as IoError, dtu};
use mvskit_results::{InputFile, Label};
use mvskit_score::image::{ImageProtocol, ImageScore, Levels, regnerf_quarter};
use serde::{Deserialize, Serialize};

use super::estimates::{self, Kind, NamedBy, Paired, same_shape};
use super::{MapsResult, Notes, SceneViews, for_each, receipts};
use crate::files::{check_outputs, extension};
use crate::{Error, Result};

const RENDERS: Kind = Kind {
    extensions: &["png", "jpg", "jpeg", "ppm", "pgm", "pfm"],
    folders: &["renders", "render", "rgb"],
    words: &["color", "colour", "rgb", "render", "image", "img", "pred", "view", "frame", "png", "jpg", "rect", "r"],
};
const MASKS: Kind = Kind { extensions: &["png"], folders: &["mask", "masks"], words: &["mask"] };

/// How [`score_images`] scores, and what it saves.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScoreImagesOptions {
    /// Whose rules to follow.
    pub protocol: ImageProtocol,
    /// How many input views the method had: 1, 3, 6 or 9. pixelNeRF's test views depend on it.
    pub inputs: Option<usize>,
    /// A folder of object masks, 255 on the object, for the masked scores.
    pub masks: Option<PathBuf>,
    /// Whether photographs larger than the renders are shrunk, by averaging areas.
    pub resize: bool,
    /// Which scenes and views to score, and how to read them. By default, all that have a render.
    #[serde(flatten)]
    pub scene: OpenOptions,
    /// The result's name and tags.
    #[serde(flatten)]
    pub label: Label,
    /// Where to save the result.
    pub output: Option<PathBuf>,
}

/// Everything that makes two image scores comparable or not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ImagesProtocol {
    /// Whose rules were followed.
    pub name: ImageProtocol,
    /// The L of SSIM's constants, for images from 0 to 1.
    pub data_range: f64,
    /// [`ScoreImagesOptions::inputs`].
    pub inputs: Option<usize>,
    /// The views scored in every scene, if they were prescribed.
    pub views: Option<Vec<u32>>,
    /// [`ScoreImagesOptions::resize`].
    pub resize: bool,
}

/// One view's score.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ImagesView {
    /// The view's id.
    pub view: u32,
    /// The size that it was scored at.
    pub size: Size,
    /// The figures.
    #[serde(flatten)]
    pub score: ImageScore,
    /// The files that were read, by their role.
    pub inputs: BTreeMap<String, InputFile>,
}

/// The result of [`score_images`].
pub type ImagesResult = MapsResult<ImagesProtocol, SceneViews<ImagesView, ImageScore>, ImageScore>;

/// PSNR and SSIM of the renders at `path` against the photographs of the scenes in `reference`.
///
/// ```no_run
/// use mvskit::score::maps::{ScoreImagesOptions, score_images};
/// use mvskit::score::protocols::image::ImageProtocol;
///
/// let options = ScoreImagesOptions { protocol: ImageProtocol::Pixelnerf, inputs: Some(3), ..Default::default() };
/// let result = score_images("renders".as_ref(), "rs_dtu_4".as_ref(), &options, &mvskit::Silent)?;
/// println!("SSIM {:.3}", result.mean.whole.ssim);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn score_images(
    path: &Path,
    reference: &Path,
    options: &ScoreImagesOptions,
    progress: &dyn Progress,
) -> Result<ImagesResult> {
    let ScoreImagesOptions { protocol: name, inputs, resize, .. } = *options;
    let protocol =
        ImagesProtocol { name, data_range: name.data_range(), inputs, views: prescribed_views(options)?, resize };
    let mut notes = Notes::new(progress);
    let paired = estimates::pair_views(path, reference, &RENDERS, &options.scene, &mut notes, |views, opened| {
        number_by_place(views, &protocol, path, opened)?;
        estimates::select(views, protocol.views.as_deref(), path, opened)
    })?;
    let masks = match &options.masks {
        Some(folder) => find_masks(folder, reference, &options.scene, &paired, progress)?,
        None => vec![BTreeMap::new(); paired.len()],
    };
    let mask_files = masks.iter().flat_map(BTreeMap::values).map(PathBuf::as_path);
    check_outputs(options.output.as_deref(), paired.iter().flat_map(Paired::files).chain(mask_files))?;

    progress.stage("Scoring images", paired.iter().map(|scene| scene.views.len() as u64).sum());
    let mut scenes = Vec::new();
    for (scene, masks) in paired.iter().zip(&masks) {
        let views = for_each(&scene.views, progress, |(id, file)| {
            let (render, mask_file) = (read_levels(file)?, masks.get(id).map(PathBuf::as_path));
            let truth = read_truth(scene, *id, render.size(), &protocol)?;
            let mask = mask_file.map(|mask| read_mask(mask, truth.size())).transpose()?;
            let score = name.score(&render, &truth, mask.as_ref()).map_err(Error::on(file))?;
            let photograph = scene.opened.files[id].image.as_deref();
            let inputs =
                receipts([("estimate", Some(file.as_path())), ("reference", photograph), ("mask", mask_file)])?;
            Ok(ImagesView { view: *id, size: render.size(), score, inputs })
        })?;
        let exact = views.iter().find(|view| view.score.whole.psnr.is_none());
        let warning = exact.map(|view| infinite_psnr(&format!("the render of view {} of {}", view.view, scene.name)));
        notes.warn_of_each(warning.as_slice());
        scenes.push(scene.scored(views, Vec::from_iter(warning), |view| &view.score));
    }
    notes.conclude(("images", &options.label, &options.output), protocol, scenes, |scene| &scene.mean)
}

/// One render's scores, with the warning of [`score_images`].
pub fn score_image_arrays(
    render: &Image<Levels>,
    truth: &Image<Levels>,
    mask: Option<&Image<[f32; 3]>>,
    protocol: ImageProtocol,
    progress: &dyn Progress,
) -> Result<ImageScore> {
    let score = protocol.score(render, truth, mask)?;
    if score.whole.psnr.is_none() {
        progress.warn(&infinite_psnr("the render"));
    }
    Ok(score)
}

fn infinite_psnr(render: &str) -> String {
    format!("{render} equals its photograph, so PSNR is infinite")
}

/// Gives renders that are counted from 0 to the test views in turn. It is an error if those views are not known.
fn number_by_place(
    views: &mut BTreeMap<u32, PathBuf>,
    protocol: &ImagesProtocol,
    path: &Path,
    opened: &mut Opened,
) -> Result<()> {
    let count = views.len();
    let is_counted = views.keys().copied().eq(0..count as u32) || path.is_file() && is_named_by_splatting(path);
    let is_named =
        |(id, file): (&u32, &PathBuf)| estimates::has_own_name(file, *id, opened) && !is_named_by_splatting(file);
    if !is_counted || views.iter().all(is_named) {
        return Ok(());
    }
    let total = opened.scene.views().len();
    match &protocol.views {
        Some(ids) if views.keys().eq(ids) => {}
        Some(ids) if ids.len() == count => {
            *views = ids.iter().copied().zip(std::mem::take(views).into_values()).collect();
            opened.assumptions.push("The renders are numbered by their place among the test views.".into());
        }
        _ if protocol.name == ImageProtocol::Plain && count < total => {
            let cause = format!(
                "it has renders of {count} of the {total} views of {}, and their numbers may be places among the test views",
                opened.folder.display()
            );
            let fix =
                "List all the views that were rendered with --views, or name each render as the scene names its image";
            return Err(IoError::invalid(path, cause, fix).into());
        }
        _ => {}
    }
    Ok(())
}

/// 3DGS and 2DGS count `renders/00000.png` upwards, even in a scene whose own images have such names.
fn is_named_by_splatting(file: &Path) -> bool {
    let name = file.file_stem().unwrap_or_default().as_encoded_bytes();
    name.len() == 5
        && name.iter().all(u8::is_ascii_digit)
        && file.parent().is_some_and(|folder| folder.ends_with("renders"))
}

fn prescribed_views(options: &ScoreImagesOptions) -> Result<Option<Vec<u32>>> {
    let refuse = |message: &str| Err(Error::Options(message.into()));
    match (options.protocol, options.inputs) {
        (ImageProtocol::Plain, None) => {
            Ok(options.scene.views.clone().map(|ids| BTreeSet::from_iter(ids).into_iter().collect()))
        }
        (ImageProtocol::Plain, Some(_)) => refuse("--inputs chooses a protocol's views. Pass --protocol pixelnerf too"),
        _ if options.scene.views.is_some() => {
            refuse("this protocol prescribes its views. Leave out --views, or use --protocol plain")
        }
        (ImageProtocol::Regnerf, None | Some(1 | 3 | 6 | 9)) => Ok(Some(dtu::regnerf_test_views())),
        (ImageProtocol::Pixelnerf, Some(inputs @ (1 | 3 | 6 | 9))) => Ok(Some(dtu::pixelnerf_test_views(inputs))),
        _ => refuse("the protocol needs the number of input views. Pass --inputs 1, 3, 6 or 9"),
    }
}

/// For each scene, the mask of each view to score.
fn find_masks(
    folder: &Path,
    reference: &Path,
    open: &OpenOptions,
    paired: &[Paired],
    progress: &dyn Progress,
) -> Result<Vec<BTreeMap<u32, PathBuf>>> {
    let found = find_scenes(reference, open)?;
    let matched =
        estimates::by_scene(folder, estimates::list(folder, MASKS.extensions, progress)?, &found, NamedBy::Folder)?;
    let masks_of = |scene: &Paired| {
        let (_, files) = matched.iter().find(|(other, _)| other.name == scene.name).ok_or_else(|| {
            IoError::invalid(
                folder,
                format!("it has no masks for {}", scene.name),
                "Add them, in a folder of that name",
            )
        })?;
        let mut masks = estimates::by_view(files.clone(), &MASKS, &scene.opened)?;
        let ids: Vec<u32> = scene.views.iter().map(|(id, _)| *id).collect();
        estimates::select(&mut masks, Some(&ids), folder, &scene.opened)?;
        Ok(masks)
    };
    paired.iter().map(masks_of).collect()
}

fn levels(pixel: &Rgb) -> Levels {
    pixel.map(f32::from)
}

fn read_deep(path: &Path) -> Result<Option<Image<Levels>>> {
    Ok(picture::read_rgb16(path)?.map(|deep| deep.map(|pixel| pixel.map(|value| f32::from(value) / 257.0))))
}

fn read_levels(path: &Path) -> Result<Image<Levels>> {
    if extension(path) != "pfm" {
        return read_deep(path)?.map_or_else(|| Ok(picture::read_rgb(path)?.map(levels)), Ok);
    }
    let colours = pfm::read_rgb(path)?;
    let mean = colours.pixels().as_flattened().iter().map(|&value| f64::from(value)).sum::<f64>()
        / (3 * colours.size().area()) as f64;
    if mean > 2.0 {
        return Err(IoError::invalid(path, format!("its mean value is {mean:.1}"), "Save colours from 0 to 1").into());
    }
    Ok(colours.map(|pixel| pixel.map(|value| 255.0 * value)))
}

/// The photograph, at `size` if the protocol allows it to be brought there.
fn read_truth(scene: &Paired, id: u32, size: Size, protocol: &ImagesProtocol) -> Result<Image<Levels>> {
    let Opened { files, undistorted, .. } = &scene.opened;
    let own_size = scene.view(id).camera.intrinsics.size;
    let photograph = || scene.opened.scene.image(scene.view(id));
    let by_regnerf = protocol.name == ImageProtocol::Regnerf && is_quarter(size, own_size);
    if !by_regnerf && protocol.resize && size.area() < own_size.area() && same_shape(size, own_size) {
        return Ok(photograph()?.resized(size).map(levels));
    }
    Ok(match files[&id].image.as_deref().filter(|_| !undistorted).map(read_deep).transpose()?.flatten() {
        Some(deep) if by_regnerf => regnerf_quarter(&deep, |pixel| *pixel),
        Some(deep) => deep,
        None if by_regnerf => regnerf_quarter(&photograph()?, levels),
        None => photograph()?.map(levels),
    })
}

fn read_mask(path: &Path, size: Size) -> Result<Image<[f32; 3]>> {
    let (stored, weights) = (picture::read_rgb(path)?, |pixel: &Rgb| pixel.map(|level| f32::from(level == 255)));
    if is_quarter(size, stored.size()) {
        Ok(regnerf_quarter(&stored, weights))
    } else if stored.size() == size {
        Ok(stored.map(weights))
    } else {
        let cause = format!("it is {}, and the images are scored at {size}", stored.size());
        Err(IoError::invalid(path, cause, "Give masks of that size, or of four times that size").into())
    }
}

fn is_quarter(small: Size, large: Size) -> bool {
    large == Size::new(4 * small.width, 4 * small.height)
}
