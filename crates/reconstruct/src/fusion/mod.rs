//! Joining depth maps into one point cloud, keeping what the views agree on.

mod consensus;
mod fusibile;
mod mvsnet;
mod rows;
mod rule;
mod tally;
mod texels;
mod view;

use fearless_simd::dispatch;
use glam::{DVec3, Vec3};
use mvskit_geometry::{Camera, Coordinate, Image, PointCloud, Positions, Progress, Rgb, with_positions};
use mvskit_scene::neighbours::rank_sources;
use mvskit_scene::{Scene, View};
use rayon::prelude::*;

use self::rows::{Harvest, Reference};
pub use self::rule::{Consensus, Dynamic, Fixed, Fusibile, Rule};
pub use self::tally::Tally;
pub use self::view::Grid;
use self::view::{MapView, Padded, Pair, Transfer, colour_bits};
use crate::cache::Cache;
use crate::{Error, Result};

/// Depth maps are kept up to this size, or as many as the views in hand need.
const CACHE_BYTES: usize = 640 << 20;
const MAP_BYTES_PER_PIXEL: usize = 12;
/// The length of the lists in DTU's `pair.txt`.
const MVSNET_SOURCES: usize = 10;
const BAND_HEIGHT: usize = 8;
/// Views that are fused at once, so that reading their files is shared out too. Many threads take more, up to so many
/// pixels.
const MIN_BATCH: usize = 4;
const BATCH_PIXELS: usize = 16_000_000;

/// Loads each view's maps when asked. Nothing is cached.
pub trait MapSource: Sync {
    /// z in the unit of the poses. Anything but a finite, positive number means no estimate.
    fn depth(&self, view: &View) -> mvskit_scene::Result<Image<f32>>;

    /// The confidence map, if there is one, which has the depth map's size.
    fn confidence(&self, view: &View) -> mvskit_scene::Result<Option<Image<f32>>>;

    /// The normal map, if there is one, which has the depth map's size.
    fn normal_in_cam(&self, view: &View) -> mvskit_scene::Result<Option<Image<[f32; 3]>>>;
}

/// A cloud, and what became of the pixels that it was made from.
#[derive(Debug, Clone, PartialEq)]
pub struct Fused {
    /// The points, with colours.
    pub cloud: PointCloud,
    /// Of all pixels.
    pub tally: Tally,
    /// Of each view's.
    pub view_tallies: Vec<Tally>,
}

/// Fuses the depth maps of `scene`'s views into a coloured cloud, view by view and row by row.
///
/// It has normals under [`Rule::Consensus`], and under [`Rule::Fusibile`] if it compares normal maps. An empty
/// cloud is an error.
pub fn fuse(scene: &Scene, maps: &dyn MapSource, grid: Grid, rule: &Rule, progress: &dyn Progress) -> Result<Fused> {
    let views = scene.views();
    if views.len() < 2 {
        return Err(Error::TooFewViews(views.len()));
    }
    progress.stage("Fusing", views.len() as u64);
    let fusion = Fusion { scene, maps, grid, rule };
    let (cloud, view_tallies) = match rule {
        Rule::Consensus(rule) => fuse_in_batches(&fusion, &Kernel::Consensus(*rule), progress),
        Rule::Fixed(rule) => fuse_in_batches(&fusion, &Kernel::Mvsnet(rule.into()), progress),
        Rule::Dynamic(rule) => fuse_in_batches(&fusion, &Kernel::Mvsnet(rule.into()), progress),
        Rule::Fusibile(rule) => fusibile::fuse(&fusion, rule, progress),
    }?;
    let mut tally = Tally::default();
    view_tallies.iter().for_each(|of_view| tally.add(of_view));
    if tally.kept == 0 { Err(Error::NothingFused(tally)) } else { Ok(Fused { cloud, tally, view_tallies }) }
}

/// For the rules that compare each view with a few sources, so that not all maps are held at once.
fn fuse_in_batches(fusion: &Fusion, kernel: &Kernel, progress: &dyn Progress) -> Result<(PointCloud, Vec<Tally>)> {
    let views = fusion.scene.views();
    let largest = views.iter().map(|view| view.camera.intrinsics.size.area()).max().unwrap_or(0);
    let mut cache = Cache::new(CACHE_BYTES, largest * MAP_BYTES_PER_PIXEL);
    let load = |index: usize| progress.check().map_err(Error::from).and_then(|()| fusion.load(index));
    let all: Vec<usize> = (0..views.len()).collect();
    let (mut cloud, mut tallies) = (empty_cloud(views), Vec::new());
    cloud.normals.take_if(|_| !matches!(kernel, Kernel::Consensus(_)));
    let mut harvest = |batch: &[usize]| {
        let references = cache.get(batch, load)?;
        let sources: Vec<_> =
            batch.par_iter().zip(&references).map(|(&index, view)| fusion.sources(index, view)).collect();
        let mut in_use: Vec<usize> = sources.iter().flatten().chain(batch).copied().collect();
        in_use.sort_unstable();
        in_use.dedup();
        let loaded = cache.get(&in_use, load)?;
        let view = |index: usize| loaded[in_use.partition_point(|&other| other < index)].as_ref();
        let harvests: Vec<Result<_>> = (batch.par_iter().zip(&sources))
            .map(|(&index, sources)| {
                // A view without a single depth was blank or left out, which says nothing about any point.
                let sources = sources.iter().filter(|&&source| view(source).has_depths);
                let pairs = sources.map(|&source| Pair::new(&view(index).camera, source, view(source)));
                Ok((view(index).camera, kernel.run(&fusion.reference(index, view(index), pairs.collect())?)))
            })
            .collect();
        harvests.into_iter().collect::<Result<Vec<_>>>()
    };
    // The cloud grows in order, which few threads can share, so it does so while the next batch is fused.
    let batch_length = (rayon::current_num_threads() / 2).min(BATCH_PIXELS / largest.max(1)).max(MIN_BATCH);
    let mut ready = Vec::new();
    for batch in all.chunks(batch_length).chain([&[][..]]) {
        let grow = || tallies.extend(ready.into_iter().map(|(camera, bands)| append(&mut cloud, &camera, bands)));
        ready = rayon::join(grow, || harvest(batch)).1?;
        progress.check()?;
        progress.advance(batch.len() as u64);
    }
    Ok((cloud, tallies))
}

enum Kernel {
    Consensus(Consensus),
    Mvsnet(mvsnet::Filter),
}

impl Kernel {
    fn run(&self, reference: &Reference) -> Vec<Harvest> {
        let (level, height) = (mvskit_geometry::simd::level(), reference.size().height);
        let band = |top: usize| {
            let mut harvest = Harvest::default();
            for y in top..height.min(top + BAND_HEIGHT) {
                match self {
                    Self::Consensus(rule) => {
                        dispatch!(level, simd => consensus::fuse_row(simd, rule, reference, y, &mut harvest))
                    }
                    Self::Mvsnet(filter) => {
                        dispatch!(level, simd => mvsnet::fuse_row(simd, filter, reference, y, &mut harvest))
                    }
                }
            }
            harvest
        };
        (0..height).into_par_iter().step_by(BAND_HEIGHT).map(band).collect()
    }
}

struct Fusion<'a> {
    scene: &'a Scene,
    maps: &'a dyn MapSource,
    grid: Grid,
    rule: &'a Rule,
}

impl Fusion<'_> {
    /// The camera of a view's maps, its depths and its confidence.
    fn read(&self, view: &View) -> Result<(Camera, Image<f32>, Option<Image<f32>>)> {
        let (depth, confidence) = rayon::join(|| self.maps.depth(view), || self.maps.confidence(view));
        let depth = depth?;
        let size = depth.size();
        crate::patchmatch::check_size(view, size)?;
        Ok((self.grid.camera(&view.camera, size), depth, same_size(view, size, confidence?)?))
    }

    fn load(&self, index: usize) -> Result<MapView> {
        let (camera, depth, confidence) = self.read(&self.scene.views()[index])?;
        let size = depth.size();
        let has_depths = depth.pixels().iter().copied().any(is_depth);
        let depth = Padded::new(size, depth.pixels().iter().map(|&depth| if is_depth(depth) { depth } else { 0.0 }));
        let confidence = confidence.map(|confidence| Padded::new(size, confidence.pixels().iter().copied()));
        let mixes_colours = matches!(self.rule, Rule::Consensus(_));
        let colours = mixes_colours.then(|| self.colours(&self.scene.views()[index], &camera)).transpose()?;
        let colours = colours.map(|colours| Padded::new(size, colours.pixels().iter().copied().map(colour_bits)));
        Ok(MapView { camera, depth, has_depths, confidence, colours })
    }

    fn colours(&self, view: &View, map_camera: &Camera) -> Result<Image<Rgb>> {
        Ok(self.grid.colours(self.scene.image(view)?, &view.camera.intrinsics, &map_camera.intrinsics))
    }

    fn sources(&self, index: usize, map: &MapView) -> Vec<usize> {
        let views = self.scene.views();
        let ranked = |count: usize| {
            rank_sources(views, index, &map.some_points_in_world())
                .iter()
                .take(count)
                .map(|source| source.index)
                .collect()
        };
        match *self.rule {
            Rule::Consensus(rule) => ranked(rule.sources),
            Rule::Fixed(Fixed { sources, .. }) | Rule::Dynamic(Dynamic { sources, .. }) => {
                let ids = &views[index].neighbour_ids;
                let listed = ids.iter().filter_map(|id| views.binary_search_by_key(id, |view| view.id).ok());
                if ids.is_empty() {
                    ranked(sources.unwrap_or(MVSNET_SOURCES))
                } else {
                    listed.take(sources.unwrap_or(usize::MAX)).collect()
                }
            }
            Rule::Fusibile(_) => (0..views.len()).filter(|&other| other != index).collect(),
        }
    }

    fn reference<'v>(&self, index: usize, map: &'v MapView, sources: Vec<Pair<'v>>) -> Result<Reference<'v>> {
        let (view, size) = (&self.scene.views()[index], map.camera.intrinsics.size);
        let needs_normals = matches!(self.rule, Rule::Consensus(_));
        let own_normals = if needs_normals { self.maps.normal_in_cam(view) } else { Ok(None) };
        let colours = map.colours.is_none().then(|| self.colours(view, &map.camera)).transpose()?;
        let own_normals = same_size(view, size, own_normals?)?;
        let has_own_normals = own_normals.is_some();
        let normal_in_cam = own_normals.or_else(|| needs_normals.then(|| consensus::normals_in_cam(map)));
        Ok(Reference {
            index,
            view: map,
            sources,
            to_points: Transfer::to_points(&map.camera, &map.camera),
            colours,
            normal_in_cam,
            has_own_normals,
        })
    }
}

/// Finite and positive. Asked of the bits, because loops over the plain comparisons are not vectorised.
fn is_depth(depth: f32) -> bool {
    (1..f32::INFINITY.to_bits()).contains(&depth.to_bits())
}

fn same_size<P>(view: &View, depth: mvskit_geometry::Size, map: Option<Image<P>>) -> Result<Option<Image<P>>> {
    match map {
        Some(map) if map.size() != depth => {
            Err(Error::UnequalMaps { name: view.name.clone(), depth, other: map.size() })
        }
        map => Ok(map),
    }
}

/// In single precision, unless the cameras are so far from the origin that it would show, as in map coordinates.
fn empty_cloud(views: &[View]) -> PointCloud {
    let centres = || views.iter().map(|view| view.camera.centre_in_world());
    let (low, high) = (centres().fold(DVec3::MAX, DVec3::min), centres().fold(DVec3::MIN, DVec3::max));
    let is_far = low.abs().max_element() > 100.0 * low.distance(high);
    let positions = if is_far { Positions::F64(Vec::new()) } else { Positions::F32(Vec::new()) };
    PointCloud { positions, normals: Some(Vec::new()), colors: Some(Vec::new()) }
}

/// Adds what the bands of the view with `camera` gave, and counts their pixels.
fn append(cloud: &mut PointCloud, camera: &Camera, bands: Vec<Harvest>) -> Tally {
    let mut tally = Tally::default();
    let world_from_cam = camera.cam_from_world.inverse();
    let rotation = world_from_cam.rotation.as_mat3();
    let add_positions = || {
        for band in &bands {
            let in_world = band.points.iter().map(|point| world_from_cam * point.position_in_cam.as_dvec3());
            with_positions!(&mut cloud.positions, points => points.extend(in_world.map(narrowed)));
        }
    };
    let add_the_rest = || {
        for band in &bands {
            tally.add(&Tally { kept: band.points.len() as u64, ..band.tally });
            if let Some(normals) = &mut cloud.normals {
                normals.extend(band.points.iter().map(|point| Vec3::to_array(&(rotation * point.normal_in_cam))));
            }
            cloud.colors.get_or_insert_default().extend(band.points.iter().map(|point| point.colour));
        }
    };
    rayon::join(add_positions, add_the_rest);
    tally
}

fn narrowed<C: Coordinate>(point: DVec3) -> [C; 3] {
    point.to_array().map(C::from_f64)
}
