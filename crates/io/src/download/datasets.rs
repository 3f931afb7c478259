//! Where each data set is published, and how its archives name their files. Errors are about the options.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::plan::{Archive, Packing, Want};
use super::{Dataset, DownloadOptions, Part};
use crate::dtu;
use crate::layout::Light;

const MIDDLEBURY_SCENES: &str = "Aloe Baby1 Baby2 Baby3 Bowling1 Bowling2 Cloth1 Cloth2 Cloth3 Cloth4 Flowerpots \
                                 Lampshade1 Lampshade2 Midd1 Midd2 Monopoly Plastic Rocks1 Rocks2 Wood1 Wood2";
const MVS_SYNTH_SIZES: [&str; 3] = ["540", "720", "1080"];
const MVS_SYNTH_SEQUENCES: u32 = 120;

/// The address that an [`Archive`]'s path is relative to.
pub fn home(dataset: Dataset) -> &'static str {
    match dataset {
        Dataset::Dtu => "https://roboimagedata2.compute.dtu.dk/data/MVS",
        Dataset::Middlebury2006 => "https://vision.middlebury.edu/stereo/data/scenes2006",
        Dataset::MvsSynth => "https://huggingface.co/datasets/phuang17/MVS-Synth/resolve/main",
    }
}

/// The size of images that an archive's name gives away.
pub fn size_in_name(dataset: Dataset, name: &str) -> Option<&'static str> {
    MVS_SYNTH_SIZES.into_iter().find(|size| dataset == Dataset::MvsSynth && name.starts_with(&format!("GTAV_{size}")))
}

pub fn archives(dataset: Dataset, options: &DownloadOptions) -> Result<Vec<Archive>, String> {
    use Dataset::{Dtu, Middlebury2006, MvsSynth};
    let flags: [(&str, bool, &[Dataset]); 6] = [
        ("--split", options.split.is_some(), &[Dtu]),
        ("--only", !options.only.is_empty(), &[Dtu]),
        ("--light", !options.lights.is_empty(), &[Dtu, Middlebury2006]),
        ("--exposure", !options.exposures.is_empty(), &[Middlebury2006]),
        ("--all-views", options.all_views, &[Middlebury2006]),
        ("--size", options.size.is_some(), &[Middlebury2006, MvsSynth]),
    ];
    if let Some((flag, ..)) = flags.iter().find(|(_, is_given, datasets)| *is_given && !datasets.contains(&dataset)) {
        return Err(format!("{flag} does not apply to this data set. Leave it out"));
    }
    match dataset {
        Dtu => dtu(options),
        Middlebury2006 => middlebury(options),
        MvsSynth => mvs_synth(options),
    }
}

fn dtu(options: &DownloadOptions) -> Result<Vec<Archive>, String> {
    let mut scans: BTreeSet<u32> = options.split.into_iter().flat_map(dtu::Split::scans).collect();
    for listed in &options.scans {
        scans.extend(dtu::parse_scans(listed)?);
    }
    if scans.is_empty() {
        return Err("say which scans to fetch, as in --scan 24 or --split mvsnet-test".into());
    }
    let numbered: Vec<Light> = options.lights.iter().copied().filter(|&light| light != Light::Max).collect();
    let mut lights: Vec<String> = lights(&numbered, 0..=6)?.iter().map(|light| format!("{light}_r????")).collect();
    lights.extend(options.lights.contains(&Light::Max).then(|| "max".into()));
    if lights.is_empty() {
        lights.push("3_r????".into());
    }
    let parts: &[Part] = if options.only.is_empty() { &[Part::Images, Part::Reference] } else { &options.only };

    let mut sample_set = Vec::new();
    let has_images = parts.contains(&Part::Images) || parts.contains(&Part::Cleaned);
    // Scoring needs the cameras only to align or cull.
    if has_images || parts.contains(&Part::Reference) {
        sample_set
            .push(Want { required: has_images, ..Want::new("SampleSet/MVS Data/Calibration/", "cal18/pos_???.txt") });
    }
    if parts.contains(&Part::Cleaned) {
        // It holds the lens distortion that the Cleaned images still have.
        let lenses = Want::new("SampleSet/MVS Data/Calibration/", "cal18/Calib_Results_stereo.mat");
        sample_set.push(Want { required: false, ..lenses });
    }
    let (mut points, mut rectified, mut cleaned, mut baselines, mut surfaces) =
        (vec![], vec![], vec![], vec![], vec![]);
    for scan in scans {
        points.push(Want::new("Points/stl/", format!("stl{scan:03}_total.ply")));
        if parts.contains(&Part::Reference) {
            let masks = "SampleSet/MVS Data/ObsMask/";
            sample_set.push(Want::new(masks, format!("ObsMask{scan}_10.mat")));
            sample_set.push(Want { required: dtu::has_plane(scan), ..Want::new(masks, format!("Plane{scan}.mat")) });
        }
        for light in &lights {
            rectified.push(Want::new("Rectified/", format!("scan{scan}/rect_???_{light}.png")));
            cleaned.push(Want::new("Cleaned/", format!("scan{scan}/clean_???_{light}.png")));
        }
        for method in ["camp", "furu", "tola"] {
            let name = format!("{method}{scan:03}_l?");
            baselines.push(Want::new(format!("Points/{method}/"), format!("{name}.ply")));
            surfaces.push(Want::new(format!("Surfaces/{method}/"), format!("{name}_surf_11_trim_8.ply")));
        }
    }
    let by_part = [
        (Part::Reference, "Points.zip", points),
        (Part::Images, "Rectified.zip", rectified),
        (Part::Cleaned, "Cleaned.zip", cleaned),
        (Part::Baselines, "Points_MVS.zip", baselines),
        (Part::Surfaces, "Surfaces.zip", surfaces),
    ];
    let chosen = by_part.into_iter().filter(|(part, ..)| parts.contains(part)).map(|(_, name, wants)| (name, wants));
    let archives = [("SampleSet.zip", sample_set)].into_iter().chain(chosen).filter(|(_, wants)| !wants.is_empty());
    Ok(archives.map(|(name, wants)| Archive { path: name.into(), packing: Packing::Zip, wants }).collect())
}

/// Each scene's zip has one illumination and exposure. The others are loose files beside it.
fn middlebury(options: &DownloadOptions) -> Result<Vec<Archive>, String> {
    let size = match options.size.as_deref().unwrap_or("third").to_ascii_lowercase().as_str() {
        "full" => "FullSize",
        "half" => "HalfSize",
        "third" => "ThirdSize",
        other => return Err(format!("Middlebury 2006 has no size {other:?}. Give --size full, half or third")),
    };
    let scenes = || MIDDLEBURY_SCENES.split(' ');
    let is_named = |scene: &str, name: &str| scene.eq_ignore_ascii_case(name.trim());
    if let Some(name) = options.scans.iter().find(|name| !scenes().any(|scene| is_named(scene, name))) {
        return Err(format!("Middlebury 2006 has no scene {name:?}. The scenes are {MIDDLEBURY_SCENES}"));
    }
    let mut lights = lights(&options.lights, 1..=3)?;
    let mut exposures: BTreeSet<u8> = options.exposures.iter().copied().collect();
    if exposures.iter().any(|&exposure| exposure > 2) {
        return Err("Middlebury 2006 has the exposures 0, 1 and 2".into());
    }
    let is_zipped = lights.is_empty() && exposures.is_empty();
    if !is_zipped {
        lights.extend(lights.is_empty().then_some(1));
        exposures.extend(exposures.is_empty().then_some(2));
    }
    let views: &[u8] = if options.all_views { &[0, 1, 2, 3, 4, 5, 6] } else { &[1, 5] };
    let images = || views.iter().map(|view| format!("view{view}.png"));

    let mut archives = Vec::new();
    let is_chosen = |scene: &&str| options.scans.is_empty() || options.scans.iter().any(|name| is_named(scene, name));
    for scene in scenes().filter(is_chosen) {
        let want = |file: &str| Want::new(format!("{size}/"), format!("{scene}/{file}"));
        let loose = |want: Want| Archive { path: want.to_string(), packing: Packing::Loose, wants: vec![want] };
        let dmin = Want { required: false, ..want("dmin.txt") };
        let mut wants = vec![want("disp1.png"), want("disp5.png"), dmin.clone()];
        wants.extend(images().filter(|_| is_zipped).map(|image| want(&image)));
        let path = format!("{size}/zip-{0}views/{scene}-{0}views.zip", if is_zipped { views.len() } else { 2 });
        // Some zips lack `dmin.txt`.
        archives.extend([Archive { path, packing: Packing::Zip, wants }, loose(dmin)]);
        for light in &lights {
            for exposure in &exposures {
                let shot = |file: &str| want(&format!("Illum{light}/Exp{exposure}/{file}"));
                archives.push(loose(Want { required: false, ..shot("exposure_ms.txt") }));
                archives.extend(images().map(|image| loose(shot(&image))));
            }
        }
    }
    Ok(archives)
}

fn mvs_synth(options: &DownloadOptions) -> Result<Vec<Archive>, String> {
    let size = options.size.as_deref().unwrap_or(MVS_SYNTH_SIZES[0]);
    if !MVS_SYNTH_SIZES.contains(&size) {
        return Err(format!("MVS-Synth has no size {size:?}. Give --size 540, 720 or 1080"));
    }
    let sequence = |name: &String| {
        let number = name.trim().parse().ok().filter(|&number| number < MVS_SYNTH_SEQUENCES);
        number.ok_or(format!("MVS-Synth has no sequence {name:?}. Give --scan numbers from 0 to 119"))
    };
    let named: BTreeSet<u32> = options.scans.iter().map(sequence).collect::<Result<_, _>>()?;
    let folder = format!("GTAV_{size}/");
    let mut wants = vec![Want { required: false, ..Want::new(&folder, "num_images.json") }];
    for sequence in (0..MVS_SYNTH_SEQUENCES).filter(|sequence| named.is_empty() || named.contains(sequence)) {
        let files = ["images/????.png", "depths/????.exr", "poses/????.json"];
        wants.extend(files.map(|file| Want::new(&folder, format!("{sequence:04}/{file}"))));
    }
    Ok(vec![Archive { path: format!("GTAV_{size}.tar.gz"), packing: Packing::TarGz, wants }])
}

/// The numbers of the chosen lights, which must be among those that `exist`.
fn lights(chosen: &[Light], exist: RangeInclusive<u8>) -> Result<BTreeSet<u8>, String> {
    let mut numbers = BTreeSet::new();
    for &light in chosen {
        match light {
            Light::Index(number) if exist.contains(&number) => numbers.extend([number]),
            Light::Random => numbers.extend(exist.clone()),
            _ => return Err(format!("give --light numbers from {} to {}, or all", exist.start(), exist.end())),
        }
    }
    Ok(numbers)
}
