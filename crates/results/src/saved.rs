//! Opening a result file of any kind.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::method::Method;
use crate::{Error, Header, LIGHTING, Result, SCHEMA};

const SCORE_AGAIN: &str = "Save it again with `mvskit score ... -o FILE`";

/// A result of any kind, with everything that its file holds. It serialises as that file.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
pub struct SavedResult {
    /// What messages call it: its path, if it has one.
    #[serde(skip)]
    pub file: String,
    /// The schema, the kind, the name and the tags.
    #[serde(skip)]
    pub header: Header,
    document: Value,
}

impl SavedResult {
    /// Takes what a `score` function returned. `file` names it in messages, and in tables if it has no name.
    pub fn of(file: &str, result: &impl Serialize) -> Result<Self> {
        Self::checked(file, serde_json::to_value(result).map_err(damaged(file))?)
    }

    /// Reads a result file's content.
    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self> {
        let document = serde_json::from_str(&decode(file, bytes)?).map_err(|error| {
            let fault = if error.is_eof() { "it is cut short" } else { "it is not valid JSON" };
            Error::invalid(file, format!("{fault} ({error})"), SCORE_AGAIN)
        })?;
        Self::checked(file, document)
    }

    fn checked(file: &str, document: Value) -> Result<Self> {
        match document["schema"].as_u64().filter(|_| document["kind"].is_string()) {
            Some(schema) if schema > u64::from(SCHEMA) => {
                let cause = format!("it has schema {schema}, and this version of mvskit reads schema {SCHEMA}");
                return Err(Error::invalid(file, cause, "Update mvskit"));
            }
            Some(1..) => {}
            _ => {
                let fix = "Give a file saved by `mvskit score ... -o FILE`, or published figures as CSV";
                return Err(Error::invalid(file, "it is not an mvskit result: it lacks `schema` or `kind`", fix));
            }
        }
        let header = Header::deserialize(&document).map_err(damaged(file))?;
        let result = Self { file: file.into(), header, document };
        if result.header.kind != LIGHTING {
            Method::of(&result)?;
        }
        Ok(result)
    }

    /// The result as the type that wrote it, such as [`DtuResult`](crate::dtu::DtuResult).
    pub fn read_as<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        T::deserialize(&self.document).map_err(damaged(&self.file))
    }

    pub(crate) fn document(&self) -> &Value {
        &self.document
    }
}

fn damaged(file: &str) -> impl Fn(serde_json::Error) -> Error + '_ {
    move |error| Error::invalid(file, format!("the result is damaged: {error}"), SCORE_AGAIN)
}

/// UTF-8, or what a byte order mark says.
pub(crate) fn decode<'a>(file: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        _ => Err(Error::invalid(
            file,
            "it is not UTF-8 text",
            "Give a result's JSON file, or a table saved as CSV in UTF-8",
        )),
    }
}
