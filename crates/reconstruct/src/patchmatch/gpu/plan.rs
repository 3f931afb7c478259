//! Cutting a view's steps into bands that fit the card's buffers, and dispatches that fit its watchdog.
//!
//! A band carries every row that its result depends on, so no cut changes a bit.

use std::ops::Range;

use super::Limits;
use crate::patchmatch::field::Field;
use crate::patchmatch::model;
use crate::patchmatch::problem::{Problem, Step};

/// A search visits every so-manyth row at once, so a plane travels this many hops in it.
pub(super) const PHASES: usize = 4;
/// Fewer than the least limit on workgroups.
const MAX_DISPATCH_ROWS: usize = 32_768;

/// Rows that go to the card together, and the work on them.
pub(super) struct Band {
    /// Those that are uploaded,
    pub held: Range<usize>,
    /// and those that come back.
    pub kept: Range<usize>,
    /// Each is one submission.
    pub submissions: Vec<Vec<Dispatch>>,
    /// Which of the two buffers holds the result. The first holds the input.
    pub result: usize,
}

/// One phase of one step, on some rows.
pub(super) struct Dispatch {
    pub step: Step,
    /// The step's place among the view's.
    pub number: usize,
    pub phase: usize,
    /// Which of the two buffers it reads.
    pub before: usize,
    pub first_row: usize,
    pub row_count: usize,
}

pub(super) fn phases(step: Step) -> usize {
    if matches!(step, Step::Search { .. }) { PHASES } else { 1 }
}

/// How many rows away one phase of `step` reads.
fn reach(step: Step) -> usize {
    match step {
        Step::Search { .. } => {
            let offsets = model::REGIONS.into_iter().flatten().chain(&model::SMOOTHNESS_TAPS);
            offsets.map(|(_, down)| down.unsigned_abs()).fold(model::WINDOW_RADIUS_PX, usize::max)
        }
        Step::Measure => model::WINDOW_RADIUS_PX,
        Step::Smooth { stride } => model::FIT_RADIUS * stride,
    }
}

fn total_reach(steps: &[Step]) -> usize {
    steps.iter().map(|&step| phases(step) * reach(step)).sum()
}

/// The most windows that `step` samples for a pixel, or what its other work is worth in windows.
pub(super) fn windows(problem: &Problem, step: Step) -> usize {
    let sources = problem.sources.len();
    match step {
        Step::Search { exhaustive, .. } => {
            let (regions, random) = (model::REGIONS.len(), model::random_planes(exhaustive));
            let offered = regions * if exhaustive { 1 + sources } else { problem.best_views() };
            3 + sources + offered + random * (1 + sources) + model::PERTURBATIONS.len() * problem.best_views()
        }
        Step::Measure => 3 + 3 * sources,
        Step::Smooth { .. } => 2,
    }
}

/// Each round takes the whole field through some of `steps`, band by band. `None` if not even one step fits.
pub(super) fn rounds(problem: &Problem, field: &Field, steps: &[Step], limits: &Limits) -> Option<Vec<Vec<Band>>> {
    let height = field.size().height;
    let most_rows = limits.band_bytes / size_of_val(field.values_of(0..1));
    let band = |numbers, kept| Band::new(problem, steps, numbers, kept, limits);
    if height <= most_rows {
        return Some(vec![vec![band(0..steps.len(), 0..height)]]);
    }
    let (mut rounds, mut first) = (Vec::new(), 0);
    while first < steps.len() {
        // As many steps as leave half of a band's rows to be kept.
        let fits = |&end: &usize| 4 * total_reach(&steps[first..end]) <= most_rows;
        let end = (first + 2..=steps.len()).take_while(fits).last().unwrap_or(first + 1);
        let kept_rows = most_rows.checked_sub(2 * total_reach(&steps[first..end])).filter(|&rows| rows > 0)?;
        let tops = (0..height).step_by(kept_rows);
        rounds.push(tops.map(|top| band(first..end, top..height.min(top + kept_rows))).collect());
        first = end;
    }
    Some(rounds)
}

impl Band {
    fn new(problem: &Problem, steps: &[Step], numbers: Range<usize>, kept: Range<usize>, limits: &Limits) -> Self {
        let size = problem.reference.size();
        let widened = |rows: usize| kept.start.saturating_sub(rows)..size.height.min(kept.end + rows);
        let mut reach_left = total_reach(&steps[numbers.clone()]);
        let held = widened(reach_left);
        let (mut submissions, mut room) = (Vec::<Vec<Dispatch>>::new(), 0);
        for number in numbers.clone() {
            let (step, before) = (steps[number], (number - numbers.start) % 2);
            let (period, row_windows) = (phases(step), size.width * windows(problem, step));
            let most_rows = (limits.submission_windows / row_windows).clamp(1, MAX_DISPATCH_ROWS);
            for phase in 0..period {
                reach_left -= reach(step);
                let remainder =
                    if let Step::Search { downwards: false, .. } = step { period - 1 - phase } else { phase };
                let rows: Vec<_> = widened(reach_left).filter(|row| row % period == remainder).collect();
                for rows in rows.chunks(rows.len().div_ceil(rows.len().div_ceil(most_rows).max(1)).max(1)) {
                    if rows.len() * row_windows > room {
                        submissions.push(Vec::new());
                        room = limits.submission_windows;
                    }
                    room = room.saturating_sub(rows.len() * row_windows);
                    let dispatch = Dispatch { step, number, phase, before, first_row: rows[0], row_count: rows.len() };
                    submissions.last_mut().expect("there is no room before the first").push(dispatch);
                }
            }
        }
        Self { held, kept, submissions, result: numbers.len() % 2 }
    }
}
