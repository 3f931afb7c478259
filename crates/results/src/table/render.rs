//! Tables as Markdown, LaTeX and CSV. In each, a user's text stays text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Cell, Table, TableKind, latex};
use crate::words::distinct;

/// How tables are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// GitHub's dialect, aligned for reading in a terminal.
    #[default]
    Markdown,
    /// Needs `booktabs` and `graphicx`.
    Latex,
    /// One rectangle that holds the columns of all tables, with figures in full precision.
    Csv,
}

/// Writes `tables` one after another.
pub fn render(tables: &[Table], format: Format) -> String {
    let each = |write: fn(&Table) -> String| tables.iter().map(write).collect::<Vec<_>>().join("\n");
    match format {
        Format::Markdown => each(markdown),
        Format::Latex => latex::PREAMBLE.to_owned() + &each(latex::floats),
        Format::Csv => csv(tables),
    }
}

pub(super) fn escape(text: &str, replacement: fn(char) -> Option<String>) -> String {
    let letters = text.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    letters.map(|letter| replacement(letter).unwrap_or_else(|| letter.into())).collect()
}

fn markdown_text(text: &str) -> String {
    let escaped = escape(text, |letter| match letter {
        '<' => Some("&lt;".into()),
        '&' => Some("&amp;".into()),
        '\\' | '`' | '*' | '_' | '|' | '~' | '$' => Some(format!("\\{letter}")),
        _ => None,
    });
    // Brackets alone are harmless, and label the protocols.
    escaped.replace("](", "]\\(").replace("]:", "]\\:")
}

fn markdown(table: &Table) -> String {
    let cell = |cell: &Cell| {
        let text = if cell.value.is_some() { cell.text.clone() } else { markdown_text(&cell.text) };
        (if cell.best { format!("**{text}**") } else { text }) + &String::from_iter(cell.marks())
    };
    let mut lines: Vec<Vec<String>> = vec![table.headings.iter().map(|heading| markdown_text(heading)).collect()];
    lines.extend(table.lines.iter().map(|line| line.cells.iter().map(cell).collect()));
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).fold(3, usize::max).min(80);
    let widths: Vec<usize> = (0..table.headings.len()).map(width).collect();
    let rule =
        |(column, width): (usize, &usize)| "-".repeat(width - 1) + if column < table.name_columns { "-" } else { ":" };
    lines.insert(1, widths.iter().enumerate().map(rule).collect());

    let mut text = format!("{}\n\n", markdown_text(&table.caption));
    for line in lines {
        for (column, (cell, &width)) in line.iter().zip(&widths).enumerate() {
            text +=
                &if column < table.name_columns { format!("| {cell:<width$} ") } else { format!("| {cell:>width$} ") };
        }
        text += "|\n";
    }
    if !table.notes.is_empty() {
        text += "\n";
        text.extend(table.notes.iter().map(|note| format!("- {}\n", markdown_text(note))));
    }
    text
}

/// The apostrophe keeps a spreadsheet from computing the cell.
fn csv_text(text: &str) -> String {
    let text = escape(text, |_| None);
    let text = if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text };
    // Spreadsheets that split at semicolons would otherwise start a new cell, and so a formula, within this one.
    if text.contains([',', ';', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

fn csv(tables: &[Table]) -> String {
    // Columns sort by their rank, then by their first appearance.
    let mut records: Vec<Vec<((u8, String), String)>> = Vec::new();
    for (table, line) in tables.iter().flat_map(|table| table.lines.iter().map(move |line| (table, line))) {
        let mut record = Vec::new();
        let cells = || table.headings.iter().zip(&line.cells);
        for (column, (heading, cell)) in cells().enumerate() {
            record.push(match column < table.name_columns {
                true => ((0, heading.clone()), csv_text(&cell.text)),
                false => (
                    (2 + u8::from(heading == "Mean"), heading.clone()),
                    cell.value.map_or_else(String::new, |value| format!("{value:?}").trim_end_matches(".0").into()),
                ),
            });
        }
        record.extend(table.metric.as_ref().map(|metric| ((1, "metric".into()), csv_text(metric))));
        if table.kind <= TableKind::Types {
            let marked = |is_marked: fn(&Cell) -> bool| {
                csv_text(
                    &cells()
                        .filter(|(_, cell)| is_marked(cell))
                        .map(|(heading, _)| heading.as_str())
                        .collect::<Vec<_>>()
                        .join("; "),
                )
            };
            record.push(((4, "best in".into()), marked(|cell| cell.best)));
            record.push(((4, "may hide a hole in".into()), marked(|cell| cell.flagged)));
        }
        record.extend(line.context.iter().map(|(heading, text)| ((5, heading.clone()), csv_text(text))));
        records.push(record);
    }
    let mut columns = distinct(records.iter().flatten().map(|(column, _)| column));
    columns.sort_by_key(|(rank, _)| *rank);
    let mut text = columns.iter().map(|(_, heading)| csv_text(heading)).collect::<Vec<_>>().join(",") + "\n";
    for record in &records {
        let cells: BTreeMap<_, &str> = record.iter().map(|(column, cell)| (column, cell.as_str())).collect();
        text += &(columns
            .iter()
            .map(|column| cells.get(column).copied().unwrap_or_default())
            .collect::<Vec<_>>()
            .join(",")
            + "\n");
    }
    text
}
