//! The level set as one manifold mesh: a patch from each brick, welded along the seams.

mod patch;
mod polygons;

use mvskit_geometry::memory::zeroed_vec;
use mvskit_geometry::{Cancelled, Progress};
use rayon::prelude::*;

use self::patch::Patch;
use crate::colour::{Palette, Tints};
use crate::grid::{ABSENT, Brick, ROOT};
use crate::solve::Solution;
use crate::{Error, Mesh, Result};

/// The patches of all bricks that the surface passes through, in Morton order.
pub fn patches(
    solution: &Solution,
    palette: Option<&Palette>,
    progress: &dyn Progress,
) -> Result<Vec<Patch>, Cancelled> {
    Walk { solution, palette, progress }.descend(&solution.grid.at(ROOT)[0], None)
}

struct Walk<'a> {
    solution: &'a Solution,
    palette: Option<&'a Palette<'a>>,
    progress: &'a dyn Progress,
}

impl Walk<'_> {
    fn descend(&self, brick: &Brick, parent_tints: Option<&Tints>) -> Result<Vec<Patch>, Cancelled> {
        let mut patch = Patch::of(self.solution, brick);
        let children: Vec<u32> = brick.children.into_iter().filter(|&child| child != ABSENT).collect();
        if patch.triangles.is_empty() && children.is_empty() {
            return Ok(Vec::new());
        }
        if brick.level + 3 == self.solution.grid.finest_level() {
            self.progress.check()?;
        }
        let tints = self.palette.map(|palette| palette.tints(brick, parent_tints));
        if let Some(tints) = &tints {
            patch.colours = patch.positions.iter().map(|&position| tints.colour_at(brick.local(position))).collect();
        }
        let below: Vec<Vec<Patch>> = (children.into_par_iter())
            .map(|child| self.descend(&self.solution.grid.at(brick.level + 1)[child as usize], tints.as_ref()))
            .collect::<Result<_, _>>()?;
        Ok([patch].into_iter().filter(|patch| !patch.triangles.is_empty()).chain(below.into_iter().flatten()).collect())
    }
}

/// Joins the patches. Of the vertices with one seam key, the first stands for all.
pub fn weld(patches: Vec<Patch>) -> Result<Mesh> {
    let mut firsts = Vec::with_capacity(patches.len());
    let mut total = 0_u32;
    for patch in &patches {
        firsts.push(total);
        // Half the range is left for the vertices that trimming adds.
        total = Some(total + patch.positions.len() as u32).filter(|&total| total < 1 << 31).ok_or(Error::TooLarge)?;
    }
    let mut seams: Vec<(u64, u32)> = (&patches, &firsts)
        .into_par_iter()
        .flat_map_iter(|(patch, &first)| patch.seam.iter().map(move |&(key, vertex)| (key, first + u32::from(vertex))))
        .collect();
    seams.par_sort_unstable();

    // First each vertex's stand-in, and then, in place, its index in the mesh.
    let mut indices: Vec<u32> = (0..total).collect();
    for copies in seams.chunk_by(|a, b| a.0 == b.0) {
        copies[1..].iter().for_each(|copy| indices[copy.1 as usize] = copies[0].1);
    }
    drop(seams);
    let mut mesh = Mesh { positions: Vec::with_capacity(total as usize), ..Mesh::default() };
    for (patch, &first) in patches.iter().zip(&firsts) {
        for (vertex, &position) in patch.positions.iter().enumerate() {
            let own = first as usize + vertex;
            let stand_in = indices[own] as usize;
            if stand_in == own {
                indices[own] = mesh.positions.len() as u32;
                mesh.positions.push(position);
                mesh.colours.extend(patch.colours.get(vertex));
            } else {
                indices[own] = indices[stand_in];
            }
        }
    }

    mesh.triangles = zeroed_vec(patches.iter().map(|patch| patch.triangles.len()).sum());
    let mut rest = mesh.triangles.as_mut_slice();
    let parts: Vec<_> =
        patches.iter().map(|patch| rest.split_off_mut(..patch.triangles.len()).unwrap_or_default()).collect();
    (parts, &patches, firsts).into_par_iter().for_each(|(part, patch, first)| {
        for (triangle, local) in part.iter_mut().zip(&patch.triangles) {
            *triangle = local.map(|vertex| indices[first as usize + usize::from(vertex)]);
        }
    });
    Ok(mesh)
}
