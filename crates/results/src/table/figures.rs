//! The tables that have a line for each method.

use std::collections::BTreeMap;

use mvskit_score::dtu::HOLE_SHARE;

use super::{Cell, Line, Table, TableKind};
use crate::compare::UNTAGGED;
use crate::words::{counted, distinct, list};
use crate::{Better, Case, CaseId, Metric, Prominence, Row, Section};

/// A metric's mean over some cases.
struct Column<'a> {
    heading: String,
    metric: &'a Metric,
    cases: Vec<&'a CaseId>,
}

pub fn summary(section: &Section) -> Table {
    let is_shown = |metric: &&Metric| {
        metric.prominence < Prominence::Detail || section.analyses.iter().any(|analysis| analysis.metric == metric.key)
    };
    let column = |metric| Column { heading: Metric::heading(metric), metric, cases: section.cases.iter().collect() };
    let columns: Vec<Column> = section.metrics.iter().filter(is_shown).map(column).collect();
    let caption = format!("{} {}.", if section.cases.len() == 1 { "Scores on" } else { "Means over" }, section.scope());
    of_methods(section, TableKind::Summary, None, caption, &columns)
}

pub fn by_case(section: &Section, metric: &Metric) -> Table {
    let mut columns: Vec<Column> =
        section.cases.iter().map(|id| Column { heading: id.to_string(), metric, cases: vec![id] }).collect();
    if columns.len() > 1 {
        columns.push(Column { heading: "Mean".into(), metric, cases: section.cases.iter().collect() });
    }
    let better = if metric.better == Better::Lower { "lower" } else { "higher" };
    let caption = format!("{} on {}; {better} is better.", metric.heading(), section.scope());
    of_methods(section, TableKind::Scans, Some(metric), caption, &columns)
}

pub fn by_tag(section: &Section, metric: &Metric, key: &str) -> Table {
    let mut cases: BTreeMap<&str, Vec<&CaseId>> = BTreeMap::new();
    for id in &section.cases {
        cases.entry(section.scan_tags[key].get(id).map_or(UNTAGGED, String::as_str)).or_default().push(id);
    }
    let column = |(value, cases): (&str, Vec<_>)| Column {
        heading: format!("{value} ({})", counted(cases.len(), section.noun())),
        metric,
        cases,
    };
    let columns: Vec<Column> = cases.into_iter().map(column).collect();
    of_methods(section, TableKind::Types, Some(metric), format!("{} by {key} of scene.", metric.heading()), &columns)
}

fn of_methods(
    section: &Section,
    kind: TableKind,
    metric: Option<&Metric>,
    caption: String,
    columns: &[Column],
) -> Table {
    let headings = std::iter::once("Method".into()).chain(columns.iter().map(|column| column.heading.clone()));
    let mut table = Table::new(kind, metric, caption, headings.collect());
    for group in section.groups() {
        let mut lines: Vec<Line> = group.iter().map(|row| line(section, row, columns)).collect();
        for (at, column) in columns.iter().enumerate() {
            mark_best(lines.iter_mut().map(|line| &mut line.cells[at + 1]).collect(), column.metric);
        }
        table.lines.extend(lines);
    }
    table.notes = notes(section, &table);
    table
}

fn line(section: &Section, row: &Row, columns: &[Column]) -> Line {
    let method = &row.method;
    let cell = |column: &Column| {
        let value = method.mean(column.cases.iter().copied(), &column.metric.key);
        let any = |is_so: fn(&Case) -> bool| value.is_some() && column.cases.iter().any(|id| is_so(&method.cases[id]));
        Cell {
            flagged: column.metric.omits_holes && any(|case| case.flagged),
            warned: any(|case| !case.doubts.is_empty()),
            ..Cell::number(value, column.metric.decimals)
        }
    };
    let protocol = method.protocol.as_ref().map_or("imported", |rules| &rules.summary);
    let context = [
        ("scored", format!("{} of {}", method.cases.len(), counted(section.cases.len(), section.noun()))),
        ("protocol", protocol.into()),
        ("source", method.sources.join("; ")),
    ];
    Line {
        cells: std::iter::once(Cell::text(&row.label)).chain(columns.iter().map(cell)).collect(),
        group: row.group,
        context: context
            .map(|(heading, text)| (heading.into(), text))
            .into_iter()
            .chain(section.warnings_about(&[&row.label]))
            .collect(),
    }
}

/// Figures that print alike are marked alike. One figure alone is not the best of anything.
fn mark_best(mut cells: Vec<&mut Cell>, metric: &Metric) {
    cells.retain(|cell| cell.value.is_some());
    let loss = |cell: &Cell| metric.loss(cell.value.unwrap_or_default());
    let best = cells.iter().min_by(|a, b| loss(a).total_cmp(&loss(b))).map(|cell| cell.text.clone());
    if cells.len() > 1 {
        cells.into_iter().for_each(|cell| cell.best = Some(&cell.text) == best.as_ref());
    }
}

fn notes(section: &Section, table: &Table) -> Vec<String> {
    let mut notes = Vec::new();
    let methods = || section.rows.iter().map(|row| &row.method);
    if let Some(rules) = methods().find_map(|method| method.protocol.as_ref())
        && section.protocols.is_empty()
        && !rules.summary.is_empty()
    {
        notes.push(format!("Protocol: {}.", rules.summary));
    }
    if methods().any(|method| method.imported) {
        let sources = distinct(methods().filter(|method| method.imported).flat_map(|method| &method.sources));
        let sources = if sources.is_empty() || table.kind != TableKind::Summary {
            String::new()
        } else {
            format!(" Sources: {}.", list(sources))
        };
        notes.push(format!("† Imported: not scored by mvskit, and its protocol is unchecked.{sources}"));
    }
    if table.lines.iter().flat_map(|line| &line.cells).any(|cell| cell.flagged) {
        let hole = match section.kind.as_str() {
            "dtu" | "cloud" => format!("a {}'s reference lay beyond the cut-off and was discarded", section.noun()),
            _ => "a scene's known pixels have no estimate and were left out".into(),
        };
        notes.push(format!("‡ At least {}% of {hole}, which can hide a hole.", 100.0 * HOLE_SHARE));
    }
    notes
}
