//! Growing a grid of corners from one square.
//!
//! Each next corner is predicted from those around it and sought in the photograph, on the level that suits its
//! squares. So one good square is enough, however much the rest shrink, bend or darken.

use std::collections::{BTreeMap, VecDeque};

use glam::{DMat2, DVec2, IVec2};
use mvskit_geometry::Size;
use nalgebra::{Matrix6, Matrix6x2, RowVector2, Vector6};

use super::corner::Corner;
use super::pyramid::Pyramid;
use super::saddles::Saddle;

const NEIGHBOURS: [IVec2; 4] = [IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y];
/// Past any board's side.
const MAX_REACH: i32 = 256;
/// A corner has at least this share of its neighbour's contrast.
const LEAST_CONTRAST_RATIO: f32 = 0.2;

#[derive(Clone, Copy)]
struct Node {
    at_px: DVec2,
    /// As [`Corner::contrast`], so its sign alternates.
    contrast: f32,
}

pub struct Grid {
    nodes: BTreeMap<[i32; 2], Node>,
}

impl Grid {
    /// A square between `saddle` and its nearest neighbours along its edges.
    pub fn seed(pyramid: &Pyramid, saddle: &Saddle, saddles: &[Saddle], least_contrast: f32) -> Option<Self> {
        const CONE_TANGENT: f64 = 0.35;
        let mut nearest = [[None::<DVec2>; 2]; 2];
        for offset in saddles.iter().map(|other| other.at_px - saddle.at_px) {
            let leans = saddle.edges.map(|edge| edge.perp_dot(offset).abs());
            let edge = usize::from(leans[1] < leans[0]);
            let along = saddle.edges[edge].dot(offset);
            let slot = &mut nearest[edge][usize::from(along < 0.0)];
            if leans[edge] < CONE_TANGENT * along.abs()
                && slot.is_none_or(|best| offset.length_squared() < best.length_squared())
            {
                *slot = Some(offset);
            }
        }
        let [firsts, seconds] = nearest.map(|both| both.into_iter().flatten());
        firsts.flat_map(|first| seconds.clone().map(move |second| DMat2::from_cols(first, second))).find_map(|axes| {
            let corner =
                |place: IVec2| Corner { at_px: saddle.at_px + axes * place.as_dvec2(), axes, bends: [DVec2::ZERO; 3] };
            let first = corner(IVec2::ZERO).contrast(pyramid).filter(|contrast| contrast.abs() > least_contrast)?;
            let square = [(IVec2::ZERO, first), (IVec2::X, -first), (IVec2::Y, -first), (IVec2::ONE, first)];
            let nodes =
                square.into_iter().map(|(place, like)| Some((place.into(), node(pyramid, corner(place), like)?)));
            Some(Self { nodes: nodes.collect::<Option<_>>()? })
        })
    }

    /// Adds every corner that joins on. One that fails is tried again as more of its neighbours are found.
    pub fn grow(&mut self, pyramid: &Pyramid) {
        let mut waiting: VecDeque<IVec2> = self.nodes.keys().map(|&place| place.into()).collect();
        while let Some(from) = waiting.pop_front() {
            let like = -self.nodes[&from.to_array()].contrast;
            for place in NEIGHBOURS.map(|step| from + step) {
                if place.abs().max_element() < MAX_REACH
                    && !self.nodes.contains_key(&place.to_array())
                    && let Some(node) = self.predict(place).and_then(|corner| node(pyramid, corner, like))
                {
                    self.nodes.insert(place.into(), node);
                    waiting.push_back(place);
                }
            }
        }
    }

    /// Fits a quadratic to the corners around `place`.
    fn predict(&self, place: IVec2) -> Option<Corner> {
        const REACH: i32 = 3;
        let (mut normal, mut sums) = (Matrix6::zeros(), Matrix6x2::zeros());
        for column in place.x - REACH..=place.x + REACH {
            for (&other, node) in self.nodes.range([column, place.y - REACH]..=[column, place.y + REACH]) {
                let DVec2 { x: i, y: j } = (IVec2::from(other) - place).as_dvec2();
                let terms = Vector6::new(1.0, i, j, i * i, i * j, j * j);
                let weighted = terms / (2.0 + i * i + j * j).powi(3);
                normal += weighted * terms.transpose();
                sums += weighted * RowVector2::new(node.at_px.x, node.at_px.y);
            }
        }
        // Two rows of corners show no bend.
        (3..6).for_each(|bend| normal[(bend, bend)] += 1e-6);
        let fit = normal.cholesky()?.solve(&sums);
        let [at_px, i, j, bends @ ..]: [DVec2; 6] =
            std::array::from_fn(|term| DVec2::new(fit[(term, 0)], fit[(term, 1)]));
        Some(Corner { at_px, axes: DMat2::from_cols(i, j), bends })
    }

    /// The first and the last place, each way.
    fn bounds(&self) -> (IVec2, IVec2) {
        let places = self.nodes.keys().map(|&place| IVec2::from(place));
        places.fold((IVec2::MAX, IVec2::MIN), |(first, last), place| (first.min(place), last.max(place)))
    }

    /// Drops outer lines that are mostly empty. A stray corner there could stand in for a row that is hidden on the
    /// other side, and shift the whole board.
    pub fn trim(&mut self) {
        while !self.nodes.is_empty() {
            let (first, last) = self.bounds();
            let lines = [(0, first.x), (0, last.x), (1, first.y), (1, last.y)].map(|(axis, line)| {
                let count = self.nodes.keys().filter(|place| place[axis] == line).count() as i32;
                (count, (last - first)[1 - axis] + 1, axis, line)
            });
            let sparse = lines.into_iter().filter(|&(count, length, ..)| count < 2 || 2 * count < length);
            let Some((_, _, axis, line)) = sparse.min() else { return };
            self.nodes.retain(|place, _| place[axis] != line);
        }
    }

    /// The corners that it spans, the longer side first.
    pub fn span(&self) -> Size {
        let (first, last) = self.bounds();
        let side = |axis: usize| (i64::from(last[axis]) - i64::from(first[axis]) + 1).max(0) as usize;
        Size::new(side(0).max(side(1)), side(0).min(side(1)))
    }

    /// Diagonal stripes pass for corners one by one, but each has the shade of two of its squares.
    /// Overexposure does that too, but with the light ones always, which cancels between neighbours.
    pub fn is_checkered(&self, pyramid: &Pyramid) -> bool {
        let lean = |(&place, &Node { at_px, contrast }): (&[i32; 2], &Node)| {
            Corner { at_px, ..self.predict(place.into())? }.lean(pyramid, contrast)
        };
        let leans: Vec<DVec2> = self.nodes.iter().filter_map(lean).collect();
        let [seen, expected] = (leans.iter().sum::<DVec2>() / leans.len() as f64).abs().to_array();
        seen < (expected + 0.12).min(0.38)
    }

    /// The mean contrast times the width in the photograph.
    pub fn prominence(&self) -> f64 {
        let (low, high) =
            self.points_px().fold((DVec2::MAX, DVec2::MIN), |(low, high), at| (low.min(at), high.max(at)));
        let contrast: f32 = self.nodes.values().map(|node| node.contrast.abs()).sum();
        f64::from(contrast) / self.nodes.len() as f64 * low.distance(high)
    }

    pub fn points_px(&self) -> impl ExactSizeIterator<Item = DVec2> {
        self.nodes.values().map(|node| node.at_px)
    }

    /// The exact corners in the order of a board's, if it spans one of this size.
    pub fn measure(&self, pyramid: &Pyramid, corners: Size) -> Option<Vec<Option<DVec2>>> {
        let (origin, x, y) = self.orient(corners)?;
        let measure = |index: usize| {
            let place = origin + x * (index % corners.width) as i32 + y * (index / corners.width) as i32;
            let Node { at_px, contrast } = *self.nodes.get(&place.to_array())?;
            Some(Corner { at_px, ..self.predict(place)? }.measured(pyramid, contrast)?.at_px)
        };
        Some((0..corners.area()).map(measure).collect())
    }

    /// The board's origin and axes among the places. z faces the camera, and the first square is black if any can be.
    fn orient(&self, corners: Size) -> Option<(IVec2, IVec2, IVec2)> {
        let (first, last) = self.bounds();
        let (&known, node) = self.nodes.iter().nth(self.nodes.len() / 2)?;
        // The image's y points down, so the board's axes turn the other way from the image's.
        let turn = if self.predict(known.into())?.axes.determinant() < 0.0 { 1 } else { -1 };
        let frames = NEIGHBOURS.into_iter().filter_map(|x| {
            let y = x.perp() * turn;
            let diagonal = x * (corners.width as i32 - 1) + y * (corners.height as i32 - 1);
            (diagonal.abs() == last - first).then(|| (IVec2::select(diagonal.cmpgt(IVec2::ZERO), first, last), x, y))
        });
        frames.min_by_key(|&(origin, x, y)| {
            let square = origin.min(origin + x + y);
            // Whether it is light.
            (node.contrast > 0.0) == ((square - IVec2::from(known)).element_sum() % 2 == 0)
        })
    }
}

/// The corner near `guess`, if its contrast has the sign of `like` and is not far below it.
fn node(pyramid: &Pyramid, guess: Corner, like: f32) -> Option<Node> {
    let corner = guess.sought(pyramid)?;
    let contrast = corner.contrast(pyramid)?;
    (contrast / like > LEAST_CONTRAST_RATIO).then_some(Node { at_px: corner.at_px, contrast })
}
