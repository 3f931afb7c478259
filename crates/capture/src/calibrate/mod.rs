//! From corners to cameras.

mod adjust;
mod pair;
mod start;

use glam::DVec2;
use mvskit_geometry::{Progress, Rigid, Size, upper_median};
use serde::{Deserialize, Serialize};

use self::adjust::{Mark, Marks, Model, TERMS, optics};
use crate::{Board, Error, Optics, Position, Result, Side, Sighting};

const SIDES: [Side; 2] = [Side::Left, Side::Right];
const LEAST_BOARDS: usize = 3;
/// Between the two boards that are least parallel.
const LEAST_TILT_DEGREES: f64 = 5.0;
/// A focal length whose standard deviation is past this share of it is no result.
const MAX_FOCAL_DEVIATION: f64 = 0.05;
/// A corner is dropped if its error is this many times its photograph's median, and also over [`STRAY_PX`].
const STRAY_RATIO: f64 = 8.0;
const STRAY_PX: f64 = 0.5;
/// Four needless terms lower the cost by this many variances once in 200,000 fits.
const CHANCE_GAIN: f64 = 30.0;
/// k3 runs wild outside the boards, so it must also take away this share of the cost, as a bent board would not let it.
const K3_GAIN: f64 = 0.1;

/// The terms of the lens beside k1 and k2. [`calibrate`] adds any that the photographs call for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LensTerms {
    /// p1 and p2, for a lens that is not square to the sensor.
    pub tangential: bool,
    /// The sixth-order radial term, for wide lenses.
    pub k3: bool,
}

impl LensTerms {
    /// The indices of the shared terms that are fitted for so many cameras.
    fn free(self, cameras: usize) -> Vec<usize> {
        let own = (0..6).chain((6..8).filter(|_| self.tangential)).chain(self.k3.then_some(8));
        let all = (0..cameras).flat_map(|side| own.clone().map(move |term| side * TERMS + term));
        all.chain((2 * TERMS..adjust::SHARED).filter(|_| cameras == 2)).collect()
    }
}

/// What the left and the right camera saw at one moment.
pub type Moment = [Option<Sighting>; 2];

/// A calibrated camera.
#[derive(Debug, Clone, PartialEq)]
pub struct CameraFit {
    /// The camera.
    pub optics: Optics,
    /// fx, fy, cx, cy, k1, k2, p1, p2 and k3.
    pub terms: [f64; TERMS],
    /// Their standard deviations, if the corners' errors are independent. 0 for those that were not fitted.
    pub deviations: [f64; TERMS],
    /// How far the boards reach from the principal point, as a share of the distance to the farthest pixel.
    pub reach: f64,
}

/// How the right camera is fixed to the left.
#[derive(Debug, Clone, PartialEq)]
pub struct PairFit {
    /// In millimetres.
    pub right_from_left: Rigid,
    /// The standard deviations of the translation.
    pub deviations_mm: [f64; 3],
}

/// How well one photograph fits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PhotoFit {
    /// The corners that were used.
    pub corners: usize,
    /// Their root mean square error.
    pub reprojection_px: f64,
}

/// A moment at which the board was seen.
#[derive(Debug, Clone, PartialEq)]
pub struct MomentFit {
    /// With the board as the world.
    pub position: Position,
    /// The left and the right photograph.
    pub photos: [Option<PhotoFit>; 2],
}

/// What [`calibrate`] finds.
#[derive(Debug, Clone, PartialEq)]
pub struct Calibration {
    /// The left camera, and the right one if there is one.
    pub cameras: Vec<CameraFit>,
    /// If there are two.
    pub pair: Option<PairFit>,
    /// For each moment that was given. `None` if no camera saw the board.
    pub moments: Vec<Option<MomentFit>>,
    /// The root mean square error of all corners that were used.
    pub reprojection_px: f64,

    /// The corners that lay too far from their photograph's others.
    pub dropped_corners: usize,
}

/// Calibrates one camera, or a rigid pair if `right_size` is given.
pub fn calibrate(
    board: &Board,
    moments: &[Moment],
    (left_size, right_size): (Size, Option<Size>),
    lens: LensTerms,
    progress: &dyn Progress,
) -> Result<Calibration> {
    let sizes: Vec<Size> = std::iter::once(left_size).chain(right_size).collect();
    let points = board.points_mm();
    let marks_of = |moment: &Moment, side: usize| {
        let corners = moment[side].iter().filter(|_| side < sizes.len()).flat_map(|sighting| &sighting.corners_px);
        corners.zip(&points).filter_map(|(&at_px, &point_mm)| Some(Mark { point_mm, at_px: at_px? })).collect()
    };
    let all = moments.iter().map(|moment| [marks_of(moment, 0), marks_of(moment, 1)]).enumerate();
    let (seen, mut marks): (Vec<usize>, Vec<Marks>) = all.filter(|(_, marks): &(_, Marks)| count(marks) > 0).unzip();

    let left = single(&marks, 0, left_size, lens, progress)?;

    let mut model = match right_size {
        Some(size) => {
            let right = single(&marks, 1, size, lens, progress)?;
            let mut model = joined([left, right], &mut marks, &seen, board)?;
            model.adjust(&marks, &lens.free(sizes.len()), progress)?;
            model
        }
        None => left,
    };
    // Corners that only a missing term puts off are no strays, and strays can hide a missing term.
    let mut lens = with_needed_terms(&mut model, &marks, lens, sizes.len(), progress)?;
    let dropped_corners = drop_strays(&model, &mut marks);
    if dropped_corners > 0 {
        model.adjust(&marks, &lens.free(sizes.len()), progress)?;
        lens = with_needed_terms(&mut model, &marks, lens, sizes.len(), progress)?;
    }
    let deviations = model.deviations(&marks, &lens.free(sizes.len())).ok_or(Error::Undetermined(Side::Left))?;

    let errors = |moment: usize, side: usize| model.errors_px(moment, side, &marks[moment][side]);
    let camera = |(side, &size): (usize, &Size)| {
        let reprojection_px = root_mean_square((0..marks.len()).flat_map(|moment| errors(moment, side)));
        let centre_px = DVec2::new(model.terms[side][2], model.terms[side][3]);
        let farthest_px = centre_px.max(DVec2::new(size.width as f64, size.height as f64) - centre_px).length();
        let radii_px = marks.iter().flat_map(|marks| &marks[side]).map(|mark| mark.at_px.distance(centre_px));
        CameraFit {
            reach: radii_px.fold(0.0, f64::max) / farthest_px,
            optics: Optics { reprojection_px, ..optics(model.terms[side], size) },
            terms: model.terms[side],
            deviations: std::array::from_fn(|term| deviations[side * TERMS + term]),
        }
    };
    let mut fits = vec![None; moments.len()];
    for (moment, &left_from_world) in model.left_from_board.iter().enumerate() {
        let position = Position {
            left_from_world,
            right_from_world: right_size.map(|_| model.right_from_left * left_from_world),
            reprojection_px: root_mean_square(errors(moment, 0).chain(errors(moment, 1))),
        };
        let photo = |side: usize| {
            Some(PhotoFit {
                corners: marks[moment][side].len(),
                reprojection_px: root_mean_square(errors(moment, side))?,
            })
        };
        fits[seen[moment]] = Some(MomentFit { position, photos: [photo(0), photo(1)] });
    }
    let [.., x, y, z] = deviations;
    let corners = marks.iter().map(count).sum::<usize>() as f64;
    Ok(Calibration {
        cameras: sizes.iter().enumerate().map(camera).collect(),
        pair: right_size.map(|_| PairFit { right_from_left: model.right_from_left, deviations_mm: [x, y, z] }),
        moments: fits,
        reprojection_px: (model.cost(&marks) / corners).sqrt(),
        dropped_corners,
    })
}

/// Refits `model` with each further term that lowers its cost by more than chance would.
fn with_needed_terms(
    model: &mut Model,
    marks: &[Marks],
    mut lens: LensTerms,
    cameras: usize,
    progress: &dyn Progress,
) -> Result<LensTerms> {
    let by_chance = CHANCE_GAIN / (2 * marks.iter().map(count).sum::<usize>()) as f64;
    // Each of the two can mask the other, so the first is tried again.
    for is_k3 in [false, true, false] {
        let fuller_lens = LensTerms { tangential: lens.tangential || !is_k3, k3: lens.k3 || is_k3 };
        if fuller_lens == lens {
            continue;
        }
        let (mut fuller, free) = (model.clone(), fuller_lens.free(cameras));
        fuller.adjust(marks, &free, progress)?;
        let least_gain = if is_k3 { by_chance.max(K3_GAIN) } else { by_chance };
        if model.cost(marks) > (1.0 + least_gain) * fuller.cost(marks) && fuller.deviations(marks, &free).is_some() {
            (*model, lens) = (fuller, fuller_lens);
        }
    }
    Ok(lens)
}

/// One camera alone, as the left one of a model, with a pose for each moment at which it saw the board.
fn single(marks: &[Marks], side: usize, size: Size, lens: LensTerms, progress: &dyn Progress) -> Result<Model> {
    let own = marks.iter().map(|marks| &marks[side]).filter(|marks| !marks.is_empty());
    let (marks, side): (Vec<Marks>, _) = (own.map(|marks| [marks.clone(), Vec::new()]).collect(), SIDES[side]);
    if marks.len() < LEAST_BOARDS {
        return Err(Error::TooFewBoards { side, found: marks.len() });
    }
    let posed = |terms: [f64; TERMS]| {
        let poses = marks.iter().map(|[marks, _]| start::pose(marks, &optics(terms, size)));
        let left_from_board = poses.collect::<Option<_>>().ok_or(Error::Undetermined(side))?;
        Ok::<_, Error>(Model { terms: [terms; 2], right_from_left: Rigid::IDENTITY, left_from_board })
    };
    let mut model = posed(start::first_terms(marks.iter().map(|[marks, _]| &marks[..]), size))?;
    // The principal point wanders off if it is freed while the distortion is unknown.
    model.adjust(&marks, &[4], progress)?;
    model.adjust(&marks, &[0, 1, 4, 5], progress)?;
    // A board that was posed without the lens may be tilted the mirror way, which no small step undoes.
    let mut again = posed(model.terms[0])?;
    again.adjust(&marks, &[4], progress)?;
    for (moment, [marks, _]) in marks.iter().enumerate() {
        let error = |model: &Model| root_mean_square(model.errors_px(moment, 0, marks));
        if error(&again) < error(&model) {
            model.left_from_board[moment] = again.left_from_board[moment];
        }
    }
    let free = lens.free(1);
    model.adjust(&marks, &free, progress)?;

    let normals = || model.left_from_board.iter().map(|pose| pose.rotation.z_axis);
    let farthest = |from: glam::DVec3| normals().min_by(|a, b| a.dot(from).total_cmp(&b.dot(from))).unwrap_or(from);
    let outermost = farthest(normals().sum());
    let degrees = outermost.angle_between(farthest(outermost)).to_degrees();
    if degrees < LEAST_TILT_DEGREES {
        return Err(Error::ParallelBoards { side, degrees });
    }
    let is_determined = |deviations: [f64; adjust::SHARED]| {
        (0..2).all(|axis| deviations[axis] < MAX_FOCAL_DEVIATION * model.terms[0][axis])
    };
    if model.deviations(&marks, &free).is_some_and(is_determined) { Ok(model) } else { Err(Error::Undetermined(side)) }
}

/// The model of a pair. Where a symmetric board is turned between the cameras, the right marks are turned back.
fn joined(cameras: [Model; 2], marks: &mut [Marks], seen: &[usize], board: &Board) -> Result<Model> {
    let mut own_poses = cameras.each_ref().map(|camera| camera.left_from_board.iter().copied());
    let poses: Vec<[Option<Rigid>; 2]> =
        marks.iter().map(|marks| [0, 1].map(|side| marks[side].first().and_then(|_| own_poses[side].next()))).collect();
    let (shared, both): (Vec<usize>, Vec<[Rigid; 2]>) =
        poses.iter().enumerate().filter_map(|(moment, &[left, right])| Some((moment, [left?, right?]))).unzip();
    // One moment cannot tell which way a symmetric board lay.
    let enough = if board.is_symmetric() { 2 } else { 1 };
    let consensus = pair::consensus(&both, board).filter(|_| both.len() >= enough).ok_or(Error::NoPairs)?;
    let mut unlike = Vec::new();
    for (&moment, turn) in shared.iter().zip(consensus.turns) {
        match turn {
            Some(turn) => marks[moment][1].iter_mut().for_each(|mark| mark.point_mm = turn * mark.point_mm),
            None => unlike.push(seen[moment]),
        }
    }
    if !unlike.is_empty() {
        return Err(Error::NotRigid { moments: unlike, of: both.len() });
    }
    let right_from_left = consensus.right_from_left;
    let left_from_board =
        poses.iter().filter_map(|&[left, right]| left.or_else(|| Some(right_from_left.inverse() * right?)));
    Ok(Model {
        terms: cameras.map(|camera| camera.terms[0]),
        right_from_left,
        left_from_board: left_from_board.collect(),
    })
}

/// Each photograph sets its own bar, so that a poor lens model or a bent board still shows in the errors.
fn drop_strays(model: &Model, marks: &mut [Marks]) -> usize {
    let mut dropped = 0;
    for (moment, both) in marks.iter_mut().enumerate() {
        for (side, marks) in both.iter_mut().enumerate() {
            let errors: Vec<f64> = model.errors_px(moment, side, marks).collect();
            let most = (STRAY_RATIO * median(errors.iter().copied())).max(STRAY_PX);
            *marks = marks.iter().zip(&errors).filter(|(_, error)| **error <= most).map(|(mark, _)| *mark).collect();
            dropped += errors.len() - marks.len();
        }
    }
    dropped
}

fn count(marks: &Marks) -> usize {
    marks[0].len() + marks[1].len()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    upper_median(&mut values.collect::<Vec<_>>()).unwrap_or(0.0)
}

fn root_mean_square(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value * value, count + 1));
    (count > 0).then(|| (sum / f64::from(count)).sqrt())
}
