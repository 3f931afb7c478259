//! What every command does with its files.

mod outputs;
mod receipts;

pub use self::outputs::{check_outputs, check_replaces_only_json, write_json};
pub use self::receipts::{hash_of, receipt, receipts};

/// In lower case, and empty if there is none.
pub fn extension(path: &std::path::Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
