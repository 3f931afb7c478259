//! What every result file says about how it came about.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The version of the result format. It rises when a reader of the last version would misread a file.
pub const SCHEMA: u32 = 1;

/// The kind of result that `stereo --lighting-table` saves.
pub const LIGHTING: &str = "lighting";

/// What the user calls a result.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Label {
    /// The method's name in tables.
    pub name: Option<String>,
    /// Factors for the analysis of variance, such as `light=3`.
    pub tags: BTreeMap<String, String>,
}

/// The keys that every result begins with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// [`SCHEMA`] at the time of writing.
    pub schema: u32,
    /// The word after `mvskit score`.
    pub kind: String,
    /// The program and its version.
    pub program: String,
    /// The name and tags.
    #[serde(flatten)]
    pub label: Label,
}

impl Header {
    /// The header of a result made now.
    pub fn new(kind: &str, label: Label) -> Self {
        Self { schema: SCHEMA, kind: kind.into(), program: concat!("mvskit ", env!("CARGO_PKG_VERSION")).into(), label }
    }
}

/// A file that a result was computed from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputFile {
    /// The path as it was given or found.
    pub path: String,
    /// The file's size.
    pub bytes: u64,
    /// The hash of its content, as `xxhsum -H128` prints it.
    pub xxh128: String,
}
