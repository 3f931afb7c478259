//! Results between stages. A graphics card makes them faster than a store takes them, so those stay in memory.

use std::collections::HashMap;
use std::sync::Mutex;

use super::{Draft, DraftPart, Store, lock};
use crate::Result;

/// Drafts past this go to the store.
const HELD_BYTES: usize = 1 << 30;

pub(super) struct Drafts<'a> {
    store: &'a dyn Store,
    held: Mutex<HashMap<Draft, Vec<f32>>>,
}

impl<'a> Drafts<'a> {
    pub fn new(store: &'a dyn Store) -> Self {
        Self { store, held: Mutex::default() }
    }

    pub fn save(&self, draft: Draft, values: Vec<f32>, may_hold: bool) -> Result<()> {
        if may_hold {
            let mut held = lock(&self.held);
            if held.values().chain([&values]).map(|values| size_of_val(&values[..])).sum::<usize>() <= HELD_BYTES {
                held.insert(draft, values);
                return Ok(());
            }
        }
        Ok(self.store.save_draft(draft, &values)?)
    }

    /// Planes are asked for once, by their own view, and are then let go.
    pub fn load(&self, draft: Draft) -> Result<Vec<f32>> {
        let held = match draft.part {
            DraftPart::Planes => lock(&self.held).remove(&draft),
            DraftPart::Disparity => lock(&self.held).get(&draft).cloned(),
        };
        Ok(held.map_or_else(|| self.store.load_draft(draft), Ok)?)
    }

    pub fn discard(&self, stage: usize) {
        lock(&self.held).retain(|draft, _| draft.stage != stage);
        self.store.discard_drafts(stage);
    }
}
