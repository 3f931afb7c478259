//! The views in use, so that memory does not grow with the scene's length.

use std::sync::Arc;

use rayon::prelude::*;

use crate::Result;

/// Keeps what was loaded for the most recently used views.
pub(crate) struct Cache<T> {
    capacity: usize,
    /// Least recently used first.
    entries: Vec<(usize, Arc<T>)>,
}

impl<T: Send + Sync> Cache<T> {
    /// As many views of `bytes_each` as fit in `budget_bytes`. Views asked for together are kept regardless.
    pub fn new(budget_bytes: usize, bytes_each: usize) -> Self {
        Self { capacity: budget_bytes / bytes_each.max(1), entries: Vec::new() }
    }

    /// How many views fit in the budget.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The values of the distinct `views`, in order. Missing ones are loaded in parallel.
    pub fn get(&mut self, views: &[usize], load: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<Arc<T>>> {
        let held: Vec<_> = self.entries.extract_if(.., |(view, _)| views.contains(view)).collect();
        let excess = (self.entries.len() + views.len()).saturating_sub(self.capacity);
        self.entries.drain(..excess.min(self.entries.len()));
        let values: Vec<Result<Arc<T>>> = views
            .par_iter()
            .map(|&view| match held.iter().find(|(key, _)| *key == view) {
                Some((_, value)) => Ok(value.clone()),
                None => load(view).map(Arc::new),
            })
            .collect();
        let values = values.into_iter().collect::<Result<Vec<_>>>()?;
        self.entries.extend(views.iter().copied().zip(values.iter().cloned()));
        Ok(values)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn a_sliding_window_loads_each_view_once_and_holds_no_more_than_the_budget() {
        let (mut cache, loads) = (Cache::new(40, 10), AtomicUsize::new(0));
        for first in 0..50 {
            let load = |view| Ok((view, loads.fetch_add(1, Ordering::Relaxed)));
            let values = cache.get(&[first + 1, first, first + 2], load).unwrap();
            assert_eq!(values.iter().map(|value| value.0).collect::<Vec<_>>(), [first + 1, first, first + 2]);
            assert!(cache.entries.len() <= 4);
        }
        assert_eq!(loads.into_inner(), 52);
    }
}
