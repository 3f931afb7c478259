//! What a reader of a section's tables must not miss.

use std::collections::BTreeMap;

use super::{Row, Section};
use crate::words::{counted, distinct, list};
use crate::{Case, CaseId, InputFile};

/// A row's note quotes no more of its warnings than this.
const QUOTED: usize = 3;

/// One note under every table of a section.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// One or more sentences.
    pub text: String,
    /// The labels of the rows that it is about, unless it is about the table as a whole.
    pub rows: Vec<String>,
}

/// `mixed` says that unlike protocols are ranked together.
pub(super) fn about(section: &Section, mixed: bool) -> Vec<Warning> {
    let general = [unlike_protocols(section, mixed), imported_apart(section)].into_iter().flatten();
    let mut warnings: Vec<Warning> = general.map(|text| Warning { text, rows: Vec::new() }).collect();
    warnings.extend(missing_cases(section));
    warnings.extend(unlike_cases(section, "on different views", |case, other| case.views != other.views));
    warnings.extend(unlike_cases(section, "at different image sizes", |case, other| case.sizes != other.sizes));
    warnings.extend(unlike_cases(section, "against different reference files", references_differ));
    warnings.extend(section.rows.iter().filter_map(|row| from_scoring(row, section.noun())));
    warnings
}

fn unlike_protocols(section: &Section, mixed: bool) -> Option<String> {
    let describe = |(letter, settings): (&String, &BTreeMap<String, String>)| {
        format!("[{letter}] {}", list(settings.iter().map(|(key, value)| format!("{key} {value}"))))
    };
    let protocols = section.protocols.iter().map(describe).collect::<Vec<_>>().join("; ");
    let outcome = if mixed { "together, as asked" } else { "apart" };
    (!protocols.is_empty()).then(|| format!("The protocols differ: {protocols}. They are ranked and tested {outcome}."))
}

fn imported_apart(section: &Section) -> Option<String> {
    let is_imported = |group: &[Row]| group.iter().all(|row| row.method.imported);
    (section.groups().count() > 1 && section.groups().any(is_imported)).then(|| {
        "Imported figures are ranked and tested apart, as no one protocol here can be taken for theirs.".into()
    })
}

fn missing_cases(section: &Section) -> impl Iterator<Item = Warning> {
    let lists = distinct(section.rows.iter().map(|row| &row.missing).filter(|missing| !missing.is_empty()));
    lists.into_iter().map(|missing| {
        let rows = section.rows.iter().filter(|row| row.missing == *missing);
        let rows: Vec<String> = rows.map(|row| row.label.clone()).collect();
        let (lacking, all) = (missing.len(), counted(section.cases.len(), section.noun()));
        let text = format!("No mean for {}, for lack of {lacking} of the {all}: {}.", list(&rows), list(missing));
        Warning { text, rows }
    })
}

/// A warning for each row that was scored `how` from the first that has the same cases.
fn unlike_cases(section: &Section, how: &str, differ: fn(&Case, &Case) -> bool) -> Vec<Warning> {
    let mut unlike: BTreeMap<[&str; 2], Vec<&CaseId>> = BTreeMap::new();
    for id in &section.cases {
        let scored = section.rows.iter().filter(|row| !row.method.imported);
        let mut cases = scored.filter_map(|row| Some((row.label.as_str(), row.method.cases.get(id)?)));
        let Some((first, case)) = cases.next() else { continue };
        for (other, _) in cases.filter(|(_, other)| differ(case, other)) {
            unlike.entry([first, other]).or_default().push(id);
        }
    }
    let warning = |([first, other], ids): ([&str; 2], Vec<_>)| Warning {
        text: format!("{first} and {other} were scored {how} ({} {}).", section.noun(), list(ids)),
        rows: vec![first.into(), other.into()],
    };
    unlike.into_iter().map(warning).collect()
}

fn references_differ(case: &Case, other: &Case) -> bool {
    let is_reference =
        |role: &str| ["reference", "mask", "plane", "occlusion"].contains(&role.split(' ').next().unwrap_or(role));
    let differs =
        |(role, file): (&String, &InputFile)| other.inputs.get(role).is_some_and(|theirs| theirs.xxh128 != file.xxh128);
    case.inputs.iter().filter(|(role, _)| is_reference(role)).any(differs)
}

/// The warnings that were saved with a row's scores. Each gives its cause first, and its advice is left out here.
fn from_scoring(row: &Row, noun: &str) -> Option<Warning> {
    let doubts = || {
        let cases = row.method.cases.iter();
        cases
            .flat_map(|(id, case)| case.doubts.iter().map(move |doubt| (id, doubt.split(". ").next().unwrap_or(doubt))))
    };
    let causes = distinct(doubts().map(|(_, cause)| cause));
    let with_cases = |cause: &&str| {
        let ids = distinct(doubts().filter(|(_, other)| other == cause).map(|(id, _)| id));
        format!("{cause} ({noun} {})", list(ids))
    };
    let mut quoted: Vec<String> = causes.iter().take(QUOTED).map(with_cases).collect();
    quoted.extend((causes.len() > QUOTED).then(|| format!("and {} more", causes.len() - QUOTED)));
    (!quoted.is_empty()).then(|| Warning {
        text: format!("§ {} was scored with a warning: {}.", row.label, quoted.join("; ")),
        rows: vec![row.label.clone()],
    })
}
