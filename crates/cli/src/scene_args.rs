//! The flags of every command that opens a scene.

use mvskit::geometry::{Size, Window};
use mvskit::io::layout::middlebury::Resolution;
use mvskit::io::layout::{Layout, Light, OpenOptions, Scan};

/// The most views that a list may name.
const MAX_VIEWS: usize = 1_000_000;

/// Flatten this into a command, after its own arguments.
#[derive(clap::Args)]
#[command(next_help_heading = "Choosing the scene", about = None, long_about = None)]
pub struct SceneArgs {
    /// Which scene, by number or name, where the folder holds several
    #[arg(long, value_name = "N|NAME")]
    scan: Option<Scan>,
    /// The views to keep, counted from 0, such as 0,3,10-15 [default: all]
    #[arg(long, value_name = "IDS", value_parser = parse_views)]
    views: Option<ViewIds>,
    /// DTU's lighting, 0 to 6 or `random` [default: 3]; Middlebury's illumination, 1 to 3 [default: 1]
    #[arg(long, value_name = "N|random")]
    light: Option<Light>,
    /// The seed of --light random
    #[arg(long, value_name = "N", default_value_t = OpenOptions::default().light_seed)]
    light_seed: u64,
    /// Middlebury's exposure, 0 to 2 [default: 2]
    #[arg(long, value_name = "N")]
    exposure: Option<u8>,
    /// Which layout, where the folder fits several
    #[arg(long, value_name = "NAME")]
    layout: Option<Layout>,
    /// The image size that K is for, if the images are that whole frame resized
    #[arg(long, value_name = "WxH")]
    k_size: Option<Size>,
    /// Multiply the depth maps, where their unit is not that of the poses
    #[arg(long, value_name = "FACTOR")]
    depth_scale: Option<f64>,
    /// The value of a Middlebury 2006 scene's missing dmin.txt
    #[arg(long, value_name = "PX")]
    dmin: Option<f64>,
    /// Which Middlebury 2006 size cropped images were cut from
    #[arg(long, value_name = "full|half|third")]
    resolution: Option<Resolution>,
}

impl SceneArgs {
    /// What the flags ask for.
    pub fn options(self) -> OpenOptions {
        let Self { scan, views, light, light_seed, exposure, layout, k_size, depth_scale, dmin, resolution } = self;
        let views = views.map(|ViewIds(ids)| ids);
        OpenOptions {
            for_matching: false,
            scan,
            views,
            light,
            light_seed,
            exposure,
            layout,
            k_size,
            depth_scale,
            dmin,
            resolution,
            ..OpenOptions::default()
        }
    }
}

/// The part of each view to keep, and its scale.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct FrameArgs {
    /// Keep this window of each image, before any resizing: 1280x1024+160+88, or X,Y,W,H
    #[arg(long, value_name = "WxH+X+Y")]
    pub crop: Option<Window>,
    /// Multiply the images' sides
    #[arg(long, value_name = "FACTOR")]
    pub scale: Option<f64>,
}

/// A heading over a list, such as what a reader assumed. Nothing if the list is empty.
pub fn bullets(heading: &str, sentences: &[String]) -> String {
    let items: String = sentences.iter().map(|sentence| format!("- {sentence}\n")).collect();
    if items.is_empty() { items } else { format!("\n{heading}:\n{items}") }
}

#[derive(Clone)]
struct ViewIds(Vec<u32>);

fn parse_views(text: &str) -> Result<ViewIds, String> {
    let mut ids = Vec::new();
    for item in text.split([',', ' ']).filter(|item| !item.is_empty()) {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        match (first.parse::<u32>(), last.parse::<u32>()) {
            (Ok(first), Ok(last)) if first <= last => ids.extend((first..=last).take(MAX_VIEWS + 1)),
            _ => return Err(format!("`{item}` is neither a view's number nor a range such as 10-15")),
        }
        if ids.len() > MAX_VIEWS {
            return Err(format!("that is over the limit of {MAX_VIEWS} views"));
        }
    }
    Ok(ViewIds(ids))
}
