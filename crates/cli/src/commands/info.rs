//! `info`.

use std::path::PathBuf;

use mvskit::info::{CameraInfo, Info, MapInfo, SceneInfo, SurfaceInfo, Unreadable, info};
use mvskit::io::layout::{DtuExtras, id_ranges};

use crate::scene_args::{SceneArgs, bullets};
use crate::terminal::{Terminal, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// A scene, a folder of scenes, or a cloud, mesh, map, image or camera file
    path: PathBuf,
    #[command(flatten)]
    open: SceneArgs,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        terminal.report(&info(&self.path, &self.open.options(), terminal)?, |info| match info {
            Info::Scene(one) => scene(one),
            Info::Collection { scenes, unreadable } => collection(scenes, unreadable),
            Info::Reference { scans } => references(scans),
            Info::Surface(one) => surface(one),
            Info::Map(one) => map(one),
            Info::Image { size } => format!("An image of {size}"),
            Info::Camera(one) => format!("A camera. The file does not say which image size K is for.\n{}", camera(one)),
            Info::Pairs { views, sources } => format!("Source views for {views} views, at most {sources} each"),
            Info::ObservabilityMask { shape: [x, y, z], voxel_mm, observed } => {
                format!("An observability mask of {x}x{y}x{z} voxels of {voxel_mm} mm, {observed} of them observed")
            }
            Info::Plane { plane } => format!("A ground plane: a point p is on the object if {plane:?} · (p, 1) > 0"),
        })
    }
}

fn line(label: &str, value: impl std::fmt::Display) -> String {
    format!("{label:<13}{value}\n")
}

fn point([x, y, z]: [f64; 3]) -> String {
    format!("({x:.3}, {y:.3}, {z:.3})")
}

fn sizes(scene: &SceneInfo) -> String {
    match &scene.sizes[..] {
        [first, .., last] => format!("{first} to {last}"),
        sizes => sizes.iter().map(ToString::to_string).collect(),
    }
}

fn camera(camera: &CameraInfo) -> String {
    let [[fx, _, cx], [_, fy, cy], _] = camera.k;
    line("Focal length", format!("{fx:.3}, {fy:.3} px"))
        + &line("Centre", format!("{cx:.3}, {cy:.3} px"))
        + &line("Position", point(camera.centre))
        + &camera
            .depth_range
            .map_or_else(String::new, |[near, far]| line("Depth range", format!("{near:.3} to {far:.3}")))
}

fn scene(scene: &SceneInfo) -> String {
    let estimates = if scene.depth_is_estimate { ", which are estimates" } else { "" };
    let mut text = line("Scene", scene.folder.display())
        + &line("Layout", scene.layout)
        + &line("Views", format!("{} (ids {})", scene.view_count, id_ranges(scene.views.iter().map(|view| view.id))))
        + &line("Images", format!("{} at {}", scene.images, sizes(scene)))
        + &line("Depth maps", format!("{}{estimates}", scene.depths))
        + &line("Masks", scene.masks);
    if let Some([[radius, .., x], [.., y], [.., z], _]) = scene.scale_mat {
        text += &line("scale_mat", format!("radius {radius:.3} about {}", point([x, y, z])));
    }
    if let Some(DtuExtras { points, mask, plane, baselines, .. }) = &scene.reference {
        for (label, file) in [("Reference", points), ("ObsMask", mask), ("Plane", plane)] {
            text += &line(label, file.as_ref().map_or("not found".into(), |path| path.display().to_string()));
        }
        text.extend(baselines.iter().map(|path| line("Baseline", path.display())));
    }
    text.extend(
        scene.views.first().map(|view| format!("\nView {}, {}:\n{}", view.id, view.name, camera(&view.camera))),
    );
    text + &bullets("Assumed", &scene.assumptions)
}

fn collection(scenes: &[SceneInfo], unreadable: &[Unreadable]) -> String {
    let row = |scene: &SceneInfo| {
        let counts = [scene.view_count, scene.images, scene.depths, scene.masks].map(|count| count.to_string());
        [scene.name.clone(), scene.layout.to_string(), sizes(scene)].into_iter().chain(counts).collect()
    };
    let views: usize = scenes.iter().map(|scene| scene.view_count).sum();
    let errors: Vec<String> = unreadable.iter().map(|scene| scene.error.clone()).collect();
    table(["scene", "layout", "size", "views", "images", "depths", "masks"], scenes.iter().map(row))
        + &format!("\n{} scenes with {views} views. Choose one with --scan to see what is assumed.\n", scenes.len())
        + &bullets("Unreadable", &errors)
}

fn references(scans: &[DtuExtras]) -> String {
    let having = |test: fn(&DtuExtras) -> bool| match id_ranges(
        scans.iter().filter(|files| test(files)).map(|files| files.scan),
    ) {
        none if none.is_empty() => "none".into(),
        scans => format!("scans {scans}"),
    };
    String::from("DTU's scoring files\n")
        + &line("Reference", having(|files| files.points.is_some()))
        + &line("ObsMask", having(|files| files.mask.is_some()))
        + &line("Plane", having(|files| files.plane.is_some()))
        + &line("Baselines", having(|files| !files.baselines.is_empty()))
}

fn surface(surface: &SurfaceInfo) -> String {
    let yes = |has: bool| if has { "yes" } else { "no" };
    format!("A {}\n", if surface.triangles > 0 { "mesh" } else { "point cloud" })
        + &line("Points", format!("{} ({} not finite)", surface.vertices, surface.non_finite))
        + &line("Triangles", surface.triangles)
        + &line("Normals", yes(surface.normals))
        + &line("Colours", yes(surface.colors))
        + &surface
            .bounds
            .map_or_else(String::new, |[min, max]| line("Bounds", format!("{} to {}", point(min), point(max))))
}

fn map(map: &MapInfo) -> String {
    format!("A map of {}\n", map.size)
        + &line("Values", map.min.zip(map.max).map_or("none finite".into(), |(min, max)| format!("{min} to {max}")))
        + &line("Zero", map.zero)
        + &line("Infinite", map.infinite)
        + &line("NaN", map.nan)
}
