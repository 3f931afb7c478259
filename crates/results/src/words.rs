//! Small pieces of wording that messages and tables share.

use std::fmt::Display;

/// Lists are cut short after this many items.
const LISTED: usize = 24;

/// "a, b, c".
pub(crate) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let listed = items.by_ref().take(LISTED).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

/// "1 scan", "2 scans".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The start of a user's text, in quotes.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", text.chars().filter(|letter| !letter.is_control()).take(60).collect::<String>())
}

/// The last part of a path that was written on any system.
pub(crate) fn file_name(path: &str) -> &str {
    path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or(path)
}

/// `path` without the extension of its last part.
pub(crate) fn without_extension(path: &str) -> &str {
    let extension = file_name(path).rsplit_once('.').filter(|(stem, _)| !stem.is_empty());
    extension.and_then(|(_, extension)| path.strip_suffix(extension)?.strip_suffix('.')).unwrap_or(path)
}

/// The items without repeats, in the order of their first appearance.
pub(crate) fn distinct<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
