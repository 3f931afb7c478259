//! Levenberg-Marquardt over the cameras and all poses. Each pose is eliminated on its own (the Schur complement), so
//! the work grows linearly with the photographs.

use glam::{DMat2, DMat3, DQuat, DVec2, DVec3};
use mvskit_geometry::{Cancelled, Intrinsics, Lens, Progress, Rigid, Size};
use nalgebra::{DMatrix, DVector, Matrix6, SMatrix, SVector, Vector6};
use rayon::prelude::*;

use crate::Optics;

/// fx, fy, cx, cy, k1, k2, p1, p2 and k3.
pub const TERMS: usize = 9;
/// Both cameras' terms, then the right camera's pose on the rig.
pub const SHARED: usize = 2 * TERMS + 6;

/// A corner of the board, and where it was seen.
#[derive(Debug, Clone, Copy)]
pub struct Mark {
    pub point_mm: DVec3,
    pub at_px: DVec2,
}

/// One moment: what each camera saw, which may be nothing.
pub type Marks = [Vec<Mark>; 2];

#[derive(Debug, Clone)]
pub struct Model {
    pub terms: [[f64; TERMS]; 2],
    pub right_from_left: Rigid,
    /// For each moment.
    pub left_from_board: Vec<Rigid>,
}

pub fn optics([fx, fy, cx, cy, k1, k2, p1, p2, k3]: [f64; TERMS], size: Size) -> Optics {
    let intrinsics = Intrinsics { size, focal_px: DVec2::new(fx, fy), centre_px: DVec2::new(cx, cy), skew_px: 0.0 };
    Optics { intrinsics, lens: Lens::radial_tangential(&[k1, k2, k3], [p1, p2]), reprojection_px: None }
}

/// The normal equations of one moment.
struct Block {
    shared: SMatrix<f64, SHARED, SHARED>,
    shared_downhill: SVector<f64, SHARED>,
    mixed: SMatrix<f64, 6, SHARED>,
    own: Matrix6<f64>,
    own_downhill: Vector6<f64>,
}

/// A step of the shared terms, and of each pose.
type Step = (SVector<f64, SHARED>, Vec<Vector6<f64>>);

impl Model {
    /// The distance of each mark from where the model puts it.
    pub fn errors_px(&self, moment: usize, side: usize, marks: &[Mark]) -> impl Iterator<Item = f64> {
        let optics = optics(self.terms[side], Size::new(0, 0));
        let pose = [Rigid::IDENTITY, self.right_from_left][side] * self.left_from_board[moment];
        marks.iter().map(move |mark| {
            let point = pose * mark.point_mm;
            if point.z > 0.0 { optics.project(point).distance(mark.at_px) } else { f64::INFINITY }
        })
    }

    /// The sum of the squared errors.
    pub fn cost(&self, moments: &[Marks]) -> f64 {
        let errors = moments.iter().enumerate().flat_map(|(moment, marks)| {
            marks.iter().enumerate().flat_map(move |(side, marks)| self.errors_px(moment, side, marks))
        });
        errors.map(|error| error * error).sum()
    }

    /// Minimises the cost over the poses and the shared terms whose indices are in `free`.
    pub fn adjust(&mut self, moments: &[Marks], free: &[usize], progress: &dyn Progress) -> Result<(), Cancelled> {
        let (mut cost, mut damping) = (self.cost(moments), 1e-5);
        for _ in 0..200 {
            progress.check()?;
            let blocks = self.linearise(moments);
            let lower = loop {
                let trial = solve(&blocks, free, damping).map(|step| self.stepped(&step));
                match trial.map(|trial| (trial.cost(moments), trial)) {
                    Some((lower, trial)) if lower <= cost => {
                        (*self, damping) = (trial, (damping / 10.0).max(1e-12));
                        break lower;
                    }
                    _ if damping > 1e6 => return Ok(()),
                    _ => damping *= 10.0,
                }
            };
            if cost - lower <= 1e-9 * cost {
                break;
            }
            cost = lower;
        }
        Ok(())
    }

    /// The standard deviation of each shared term, if the errors are independent. `None` if some are undetermined.
    pub fn deviations(&self, moments: &[Marks], free: &[usize]) -> Option<[f64; SHARED]> {
        let measurements = 2 * moments.iter().flatten().map(Vec::len).sum::<usize>();
        let variance = self.cost(moments) / measurements.checked_sub(free.len() + 6 * moments.len())? as f64;
        let covariance = reduce(&self.linearise(moments), free, 0.0)?.normal.cholesky()?.inverse();
        let mut deviations = [0.0; SHARED];
        for (index, &term) in free.iter().enumerate() {
            deviations[term] = (variance * covariance[(index, index)]).sqrt();
        }
        Some(deviations).filter(|deviations| deviations.iter().all(|deviation| deviation.is_finite()))
    }

    fn linearise(&self, moments: &[Marks]) -> Vec<Block> {
        moments
            .par_iter()
            .zip(&self.left_from_board)
            .with_min_len(8)
            .map(|(marks, pose)| self.block(marks, pose))
            .collect()
    }

    fn block(&self, marks: &Marks, left_from_board: &Rigid) -> Block {
        // A mark depends on its moment's pose, its camera's terms and the rig. The last column is the error.
        const WIDTH: usize = 6 + TERMS + 6 + 1;
        let mut all = SMatrix::<f64, { 6 + SHARED + 1 }, { 6 + SHARED + 1 }>::zeros();
        for (side, marks) in marks.iter().enumerate().filter(|(_, marks)| !marks.is_empty()) {
            let optics = optics(self.terms[side], Size::new(0, 0));
            let cam_from_left = [Rigid::IDENTITY, self.right_from_left][side];
            let mut sums = [[0.0; WIDTH]; WIDTH];
            for mark in marks {
                let in_left = *left_from_board * mark.point_mm;
                let in_cam = cam_from_left * in_left;
                let (by_terms, by_point) = derivatives(&self.terms[side], &optics.lens, in_cam);
                let error = mark.at_px - optics.project(in_cam);
                let [first, second] = [0, 1].map(|axis| {
                    let mut row = [0.0; WIDTH];
                    let by_left = cam_from_left.rotation.transpose() * by_point[axis];
                    row[..6].copy_from_slice(&by_pose(left_from_board, in_left, by_left));
                    row[6..6 + TERMS].copy_from_slice(&by_terms.map(|by_term| by_term[axis]));
                    if side == 1 {
                        row[6 + TERMS..WIDTH - 1].copy_from_slice(&by_pose(&cam_from_left, in_cam, by_point[axis]));
                    }
                    row[WIDTH - 1] = error[axis];
                    row
                });
                for (index, sums) in sums.iter_mut().enumerate().take(6 + TERMS + 6 * side) {
                    for (other, sum) in sums.iter_mut().enumerate() {
                        *sum += first[index] * first[other] + second[index] * second[other];
                    }
                }
            }
            let place = |index: usize| match index {
                ..6 => index,
                _ if index < 6 + TERMS => index + side * TERMS,
                _ => index + TERMS,
            };
            for (index, sums) in sums.iter().enumerate() {
                sums.iter().enumerate().for_each(|(other, sum)| all[(place(index), place(other))] += sum);
            }
        }
        Block {
            shared: all.fixed_view::<SHARED, SHARED>(6, 6).into(),
            shared_downhill: all.fixed_view::<SHARED, 1>(6, 6 + SHARED).into(),
            mixed: all.fixed_view::<6, SHARED>(0, 6).into(),
            own: all.fixed_view::<6, 6>(0, 0).into(),
            own_downhill: all.fixed_view::<6, 1>(0, 6 + SHARED).into(),
        }
    }

    fn stepped(&self, (shared, poses): &Step) -> Self {
        Self {
            terms: [0, 1].map(|side| std::array::from_fn(|term| self.terms[side][term] + shared[side * TERMS + term])),
            right_from_left: moved(&self.right_from_left, &shared.as_slice()[2 * TERMS..]),
            left_from_board: self
                .left_from_board
                .iter()
                .zip(poses)
                .map(|(pose, step)| moved(pose, step.as_slice()))
                .collect(),
        }
    }
}

/// A step turns about the origin that the pose maps from, and then shifts.
fn moved(pose: &Rigid, step: &[f64]) -> Rigid {
    let turn = DMat3::from_quat(DQuat::from_scaled_axis(DVec3::from_slice(step)));
    Rigid { rotation: turn * pose.rotation, translation: pose.translation + DVec3::from_slice(&step[3..]) }
}

/// The derivatives by the step of [`moved`], from those by the `point` that the pose gave.
fn by_pose(pose: &Rigid, point: DVec3, by_point: DVec3) -> [f64; 6] {
    let by_turn = (point - pose.translation).cross(by_point);
    [by_turn.x, by_turn.y, by_turn.z, by_point.x, by_point.y, by_point.z]
}

/// The derivatives of a point's pixel by each term, and of the pixel's x and y by the point.
fn derivatives(terms: &[f64; TERMS], lens: &Lens, point: DVec3) -> ([DVec2; TERMS], [DVec3; 2]) {
    let [fx, fy, _, _, k1, k2, p1, p2, k3] = *terms;
    let (focal, slope) = (DVec2::new(fx, fy), point.truncate() / point.z);
    let (distorted, square, DVec2 { x, y }) = (lens.distort(slope), slope.length_squared(), slope);
    let by_terms = [
        DVec2::X * distorted,
        DVec2::Y * distorted,
        DVec2::X,
        DVec2::Y,
        focal * slope * square,
        focal * slope * square.powi(2),
        focal * DVec2::new(2.0 * x * y, square + 2.0 * y * y),
        focal * DVec2::new(square + 2.0 * x * x, 2.0 * x * y),
        focal * slope * square.powi(3),
    ];
    let scale = 1.0 + square * (k1 + square * (k2 + square * k3));
    let growth = 2.0 * (k1 + square * (2.0 * k2 + 3.0 * square * k3));
    let across = growth * x * y + 2.0 * (p1 * x + p2 * y);
    let by_slope = DMat2::from_cols(
        DVec2::new(scale + growth * x * x + 2.0 * p1 * y + 6.0 * p2 * x, across),
        DVec2::new(across, scale + growth * y * y + 6.0 * p1 * y + 2.0 * p2 * x),
    );
    let by_point = |axis: usize| by_slope.col(axis).extend(-by_slope.col(axis).dot(slope)) * (focal[axis] / point.z);
    (by_terms, [by_point(0), by_point(1)])
}

/// The system of the free shared terms alone.
struct Reduced {
    normal: DMatrix<f64>,
    downhill: DVector<f64>,
    /// Of each moment's own block.
    inverses: Vec<Matrix6<f64>>,
}

fn reduce(blocks: &[Block], free: &[usize], damping: f64) -> Option<Reduced> {
    let (mut normal, mut downhill) = (SMatrix::<f64, SHARED, SHARED>::zeros(), SVector::<f64, SHARED>::zeros());
    let mut inverses = Vec::with_capacity(blocks.len());
    for block in blocks {
        let inverse = (block.own + Matrix6::from_diagonal(&(block.own.diagonal() * damping))).cholesky()?.inverse();
        let through_pose = block.mixed.transpose() * inverse;
        normal += block.shared - through_pose * block.mixed;
        (0..SHARED).for_each(|term| normal[(term, term)] += damping * block.shared[(term, term)]);
        downhill += block.shared_downhill - through_pose * block.own_downhill;
        inverses.push(inverse);
    }
    let normal = DMatrix::from_fn(free.len(), free.len(), |row, column| normal[(free[row], free[column])]);
    Some(Reduced { normal, downhill: DVector::from_fn(free.len(), |row, _| downhill[free[row]]), inverses })
}

fn solve(blocks: &[Block], free: &[usize], damping: f64) -> Option<Step> {
    let Reduced { normal, downhill, inverses } = reduce(blocks, free, damping)?;
    let mut shared = SVector::<f64, SHARED>::zeros();
    free.iter().zip(&normal.cholesky()?.solve(&downhill)).for_each(|(&term, &step)| shared[term] = step);
    let poses =
        blocks.iter().zip(inverses).map(|(block, inverse)| inverse * (block.own_downhill - block.mixed * shared));
    Some((shared, poses.collect()))
}
