//! Joining two calibrated cameras into a rigid pair.

use std::f64::consts::FRAC_PI_2;

use glam::{DMat3, DVec3};
use mvskit_geometry::Rigid;

use super::median;
use crate::Board;

/// The moments whose own pose of the pair is tried as everyone's.
const PROPOSALS: usize = 24;
/// Two photographs are of one moment if they put the board within this share of its distance of each other.
const SAME_PLACE: f64 = 0.04;

/// The pose that most moments agree on.
pub struct Consensus {
    pub right_from_left: Rigid,
    /// For each moment, `left_board_from_right_board`: the identity, unless the board is symmetric.
    /// `None` if its photographs disagree with the others.
    pub turns: Vec<Option<Rigid>>,
}

/// `poses` holds each camera's `cam_from_board`, for the moments at which both saw it. `None` if there are none.
pub fn consensus(poses: &[[Rigid; 2]], board: &Board) -> Option<Consensus> {
    let corners = board.corners();
    let last = DVec3::new((corners.width - 1) as f64, (corners.height - 1) as f64, 0.0) * board.square_mm();
    let step = match (board.is_symmetric(), corners.width == corners.height) {
        (false, _) => 4,
        (true, false) => 2,
        (true, true) => 1,
    };
    let turn = |quarters: usize| {
        let rotation = DMat3::from_rotation_z(quarters as f64 * FRAC_PI_2);
        Rigid { rotation, translation: last / 2.0 - rotation * (last / 2.0) }
    };
    let turns: Vec<Rigid> = (0..4).step_by(step).map(turn).collect();

    let best_turn = |right_from_left: Rigid, [left, right]: [Rigid; 2]| {
        let gap = |turn: Rigid| {
            let gaps = [DVec3::ZERO, last.with_x(0.0), last.with_y(0.0), last]
                .map(|point| (right_from_left * left * turn * point).distance(right * point));
            gaps.into_iter().fold(0.0, f64::max) / (right * (last / 2.0)).length()
        };
        turns.iter().map(|&turn| (gap(turn), turn)).min_by(|a, b| a.0.total_cmp(&b.0)).expect("the identity is a turn")
    };
    let proposers = poses.iter().step_by(poses.len().div_ceil(PROPOSALS).max(1));
    let proposals = proposers.flat_map(|&[left, right]| turns.iter().map(move |&turn| right * (left * turn).inverse()));
    let scored = proposals.map(|proposal| (median(poses.iter().map(|&both| best_turn(proposal, both).0)), proposal));
    let (_, right_from_left) = scored.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let turns = poses.iter().map(|&both| best_turn(right_from_left, both));
    Some(Consensus { right_from_left, turns: turns.map(|(gap, turn)| (gap < SAME_PLACE).then_some(turn)).collect() })
}
