//! The tables of paired differences and of the analysis of variance.

use super::{Cell, Line, Table, TableKind};
use crate::compare::{Difference, GroupAnova};
use crate::words::{distinct, list};
use crate::{Metric, Section};

fn headings<const N: usize>(headings: [&str; N]) -> Vec<String> {
    headings.map(String::from).into()
}

fn p_value(p: Option<f64>, confidence: f64) -> Cell {
    let mut cell = Cell { best: p.is_some_and(|p| p < 1.0 - confidence), ..Cell::number(p, 4) };
    if p.is_some_and(|p| p < 1e-4) {
        cell.text = "<0.0001".into();
    }
    cell
}

/// 0.95 as 95, without binary noise.
fn percent(share: f64) -> f64 {
    (share * 1e6).round() / 1e4
}

pub fn differences(section: &Section, metric: &Metric, differences: &[Difference], confidence: f64) -> Table {
    let level = percent(confidence);
    let (low, high) = (format!("{level}% low"), format!("{level}% high"));
    let count = if section.noun() == "scan" { "Scans" } else { "Scenes" };
    let headings =
        headings(["First", "Second", count, "Wins", "Losses", "Difference", &low, &high, "p (t)", "p (Wilcoxon)"]);
    let caption = format!("Paired differences in {}, first minus second.", metric.heading());
    let mut table = Table { name_columns: 2, ..Table::new(TableKind::Differences, Some(metric), caption, headings) };
    for pair in differences {
        let mut cells = vec![Cell::text(&pair.first), Cell::text(&pair.second)];
        cells.extend([pair.paired.count, pair.wins, pair.losses].map(Cell::count));
        let [low, high] = pair.paired.interval;
        cells.extend([pair.paired.mean, low, high].map(|value| Cell::number(Some(value), metric.decimals.max(3))));
        cells.extend([pair.p_t_holm, pair.p_wilcoxon_holm].map(|p| p_value(p, confidence)));
        let context = Vec::from_iter(section.warnings_about(&[&pair.first, &pair.second]));
        table.lines.push(Line { cells, group: 0, context });
    }
    table.notes.push(format!(
        "Both tests are two-sided and Holm-corrected for the pairs compared ({}); bold is below {}%. Intervals are not corrected.",
        differences.len(),
        percent(1.0 - confidence)
    ));
    table
}

pub fn anova(section: &Section, metric: &Metric, anova: &GroupAnova, confidence: f64) -> Table {
    let caption = format!(
        "Analysis of variance of {}: {} figures, Type II sums of squares.",
        metric.heading(),
        anova.table.observations
    );
    let headings = headings(["Term", "df", "Sum of squares", "F", "p", "Partial η²"]);
    let mut table = Table::new(TableKind::Anova, Some(metric), caption, headings);
    let squares = |sum: f64| Cell::number(Some(sum), metric.decimals.max(3) + 1);
    let mut context = vec![("methods".to_owned(), anova.rows.join("; "))];
    context.extend(section.warnings_about(&anova.rows));
    let mut push = |cells: Vec<Cell>, group| table.lines.push(Line { cells, group, context: context.clone() });
    for term in &anova.table.terms {
        let (name, df) = (Cell::text(term.factors.join(" × ")), Cell::count(term.df));
        let (f, share) = (Cell::number(term.f, 2), Cell::number(term.partial_eta_squared, 3));
        push(vec![name, df, squares(term.sum_of_squares), f, p_value(term.p, confidence), share], 0);
    }
    let mut residual = vec![
        Cell::text("residual"),
        Cell::count(anova.table.residual_df),
        squares(anova.table.residual_sum_of_squares),
    ];
    residual.resize(6, Cell::default());
    push(residual, 1);

    if anova.rows.len() < section.rows.len() {
        table.notes.push(format!("Of {}.", list(&anova.rows)));
    }
    for term in anova.table.terms.iter().filter(|term| !term.against.is_empty()) {
        table.notes.push(format!("{} is tested against {}.", term.factors.join(" × "), term.against.join(" × ")));
    }
    table.notes.extend(anova.table.notes.iter().cloned());
    table
}

pub fn levels(section: &Section, metric: &Metric, anova: &GroupAnova) -> Table {
    let caption = format!("{} at each level of each factor.", metric.heading());
    let headings = headings(["Factor", "Level", "Figures", "Mean"]);
    let mut table = Table { name_columns: 2, ..Table::new(TableKind::Levels, Some(metric), caption, headings) };
    let factors = distinct(anova.levels.iter().map(|level| &level.factor));
    // With one factor, these are the means of the summary.
    for level in anova.levels.iter().filter(|_| factors.len() > 1) {
        let mean = Cell::number(Some(level.mean), metric.decimals);
        let cells = vec![Cell::text(&level.factor), Cell::text(&level.level), Cell::count(level.count), mean];
        let group = factors.iter().position(|factor| **factor == level.factor).unwrap_or_default();
        table.lines.push(Line { cells, group, context: Vec::from_iter(section.warnings_about(&anova.rows)) });
    }
    table.notes.push("Plain means, over the scenes that every method has.".into());
    table
}
