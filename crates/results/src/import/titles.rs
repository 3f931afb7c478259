//! The metric of a table that has no column for it, from its title.

use std::collections::BTreeSet;

use super::sheet::{Line, Sheet, is_number, keyword};
use crate::Result;
use crate::words::quoted;

const FIX: &str = "Add a `metric` column that says accuracy, completeness or overall, with figures in millimetres";

/// What papers also list by scan, and other units.
const OTHER_MEASURES: &str = "psnr ssim lpips fscore fmeasure f1 precision recall iou rmse mse mae absrel hausdorff emd \
                              normalconsistency time runtime seconds minutes hours fps memory gb percent percentage cm";

/// On DTU, papers say Chamfer distance for the mean of accuracy and completeness.
pub fn metric_key(name: &str) -> Option<&'static str> {
    match keyword(name).trim_end_matches("mm") {
        "overall" | "chamfer" | "chamferdistance" | "cd" => Some("overall"),
        "accuracy" | "acc" | "d2s" => Some("accuracy"),
        "completeness" | "comp" | "s2d" => Some("completeness"),
        _ => None,
    }
}

/// The metrics that a line names. `None` stands for any that is not a distance in millimetres.
fn measures(line: &Line) -> BTreeSet<Option<&'static str>> {
    let text = line.cells.join(" ").to_lowercase().replace('%', " percent ");
    let words: Vec<&str> =
        text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let phrases = words.windows(1).chain(words.windows(2)).map(|words| words.concat());
    let is_other = |phrase: &str| OTHER_MEASURES.split(' ').any(|other| other == phrase);
    phrases.filter_map(|phrase| if is_other(&phrase) { Some(None) } else { metric_key(&phrase).map(Some) }).collect()
}

/// Whether a line among the rows begins with a metric, and so is no method's name or remark.
fn is_subheading(line: &Line) -> bool {
    let first = line.cells.iter().find(|cell| !cell.is_empty());
    let first = keyword(first.and_then(|cell| cell.split(['(', '[', ':']).next()).unwrap_or_default());
    metric_key(&first).is_some() || OTHER_MEASURES.split(' ').any(|other| other == first)
}

/// The metric of each of the sheet's rows. Without a title that names one, it is `overall`.
pub fn metrics_of_rows(sheet: &Sheet) -> Result<Vec<&'static str>> {
    // A separator in a title makes a row of it.
    let has_figures =
        |row: &Line| row.cells.iter().any(|cell| is_number(cell.trim_end_matches("mm").trim_matches(['*', ' '])));
    let mut notes: Vec<&Line> = sheet.notes.iter().chain(sheet.rows.iter().filter(|row| !has_figures(row))).collect();
    notes.sort_by_key(|note| note.number);
    let last_row = sheet.rows.iter().rfind(|row| has_figures(row)).map_or(0, |row| row.number);
    let last_header = sheet.header_lines.last().copied().unwrap_or_default();
    let may_be_caption = |note: &Line| note.number < last_header || note.number > last_row || is_subheading(note);
    let other_than_overall = notes
        .iter()
        .copied()
        .find(|note| may_be_caption(note) && measures(note).iter().any(|&measure| measure != Some("overall")));

    let (mut notes, mut headers) = (notes.into_iter().peekable(), sheet.header_lines.iter().peekable());
    let (mut metric, mut metrics) = (None, Vec::new());
    for row in &sheet.rows {
        if !has_figures(row) {
            metrics.push("overall");
            continue;
        }
        let header = std::iter::from_fn(|| headers.next_if(|&&number| number < row.number)).last();
        let is_title = |note: &&Line| header.is_some_and(|&header| note.number < header) || is_subheading(note);
        let titles: Vec<&Line> =
            std::iter::from_fn(|| notes.next_if(|note| note.number < row.number)).filter(is_title).collect();
        if !titles.is_empty() {
            metric = metric_of_titles(sheet, &titles)?;
        }
        if let (None, Some(note)) = (metric, other_than_overall) {
            let cause = format!("{} names a metric, but no title gives that of line {}", text_of(note), row.number);
            return Err(sheet.error(note, cause, FIX));
        }
        metrics.push(metric.unwrap_or("overall"));
    }
    Ok(metrics)
}

fn metric_of_titles(sheet: &Sheet, titles: &[&Line]) -> Result<Option<&'static str>> {
    let mut named = BTreeSet::new();
    for title in titles {
        named.extend(measures(title));
        if named.contains(&None) {
            return Err(sheet.error(
                title,
                format!("the title {} is not of a distance in millimetres", text_of(title)),
                FIX,
            ));
        } else if named.len() > 1 {
            return Err(sheet.error(title, format!("with {}, the title names several metrics", text_of(title)), FIX));
        }
    }
    Ok(named.into_iter().flatten().next())
}

fn text_of(line: &Line) -> String {
    quoted(line.cells.join(" ").trim())
}
