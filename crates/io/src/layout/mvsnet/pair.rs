//! `pair.txt`: the number of views, then each view's id, its number of sources, and `id score` for each.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use crate::layout::text;
use crate::{Error, Result, write_atomically};

/// For each view's id, its source views' ids and scores, best first.
pub type Pairs = BTreeMap<u32, Vec<(u32, f64)>>;

/// Reads a `pair.txt`.
pub fn read_pairs(path: &Path) -> Result<Pairs> {
    let content = text::read(path)?;
    let damaged =
        |cause: String| Error::invalid(path, cause, "Restore the file, or remove it to have the views chosen anew");
    let mut words = content.split_whitespace();
    let mut next = || text::number(path, words.next().ok_or_else(|| damaged("it ends too early".into()))?);
    let whole = |value: f64| {
        let fits = value == f64::from(value as u32);
        fits.then_some(value as u32).ok_or_else(|| damaged(format!("{value} stands where a view or a count should")))
    };
    let mut pairs = Pairs::new();
    for _ in 0..whole(next()?)? {
        let id = whole(next()?)?;
        let sources = (0..whole(next()?)?).map(|_| Ok((whole(next()?)?, next()?))).collect::<Result<_>>()?;
        pairs.insert(id, sources);
    }
    match words.next() {
        Some(_) => Err(damaged(format!("it goes on after the {} views that it announces", pairs.len()))),
        None => Ok(pairs),
    }
}

/// Writes a `pair.txt`.
pub fn write_pairs(path: &Path, pairs: &Pairs) -> Result<()> {
    write_atomically(path, |out| {
        writeln!(out, "{}", pairs.len())?;
        for (id, sources) in pairs {
            write!(out, "{id}\n{}", sources.len())?;
            for (source, score) in sources {
                write!(out, " {source} {score:.6}")?;
            }
            writeln!(out)?;
        }
        Ok(())
    })
}
