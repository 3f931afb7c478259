//! Published DTU figures: one to a row, a column for each scan, or a column for each metric.

use std::collections::BTreeMap;

use super::sheet::{Line, Sheet, is_number, keyword, names_scans};
use super::titles::{metric_key, metrics_of_rows};
use crate::method::distance_metrics;
use crate::words::quoted;
use crate::{CaseId, Error, Method, Result};

const EXPECTED: &str = "Begin a table of published figures with `method,scan,metric,value`, or with `method` and the \
                        scans' numbers; or give a result saved by `mvskit score ... -o FILE`";

#[derive(PartialEq)]
enum Column {
    Method,
    Scan,
    Metric,
    Source,
    Representation,
    Tag(String),
    /// Holds figures. What the heading does not say comes from the row.
    Figures {
        scan: Option<u32>,
        metric: Option<&'static str>,
    },
    Other,
}

impl Column {
    fn of(heading: &str) -> Self {
        if let Some((_, key)) = heading.split_once(':').filter(|(prefix, _)| keyword(prefix) == "tag") {
            return Self::Tag(key.trim().into());
        }
        match (&*keyword(heading), CaseId::parse(heading), metric_key(heading)) {
            ("method" | "methods" | "name" | "model", ..) => Self::Method,
            ("metric", ..) => Self::Metric,
            ("source", ..) => Self::Source,
            ("representation", ..) => Self::Representation,
            ("value" | "valuemm" | "score", ..) => Self::Figures { scan: None, metric: None },
            (_, CaseId::Scan(scan), _) => Self::Figures { scan: Some(scan), metric: None },
            (_, _, Some(metric)) => Self::Figures { scan: None, metric: Some(metric) },
            _ if names_scans(heading) => Self::Scan,
            _ => Self::Other,
        }
    }
}

fn is_header(cells: &[String]) -> bool {
    let columns: Vec<Column> = cells.iter().map(|cell| Column::of(cell)).collect();
    let has_scans = columns.contains(&Column::Scan);
    let has_figures = |column: &Column| matches!(column, Column::Figures { scan, .. } if scan.is_some() || has_scans);
    columns.contains(&Column::Method) && columns.iter().any(has_figures)
}

/// Means are computed afresh, so that none is taken over other scans than the table's.
fn is_total(cell: &str) -> bool {
    matches!(&*keyword(cell), "mean" | "avg" | "average" | "total" | "sum" | "all")
}

/// The methods of a CSV file of published figures, in the file's order, labelled as imported.
pub fn read_published(file: &str, bytes: &[u8]) -> Result<Vec<Method>> {
    let sheet = Sheet::read(file, bytes, is_header, EXPECTED)?;
    let columns: Vec<Column> = sheet.header.cells.iter().map(|cell| Column::of(cell)).collect();
    check_columns(&sheet, &columns)?;
    let needs_titles = !columns.contains(&Column::Metric)
        && columns.iter().any(|column| matches!(column, Column::Figures { metric: None, .. }));
    let titled = if needs_titles { metrics_of_rows(&sheet)? } else { Vec::new() };
    let mut reader =
        Reader { sheet: &sheet, columns, decimal_mark: None, methods: Vec::new(), places: BTreeMap::new() };
    let mut name = "";
    for (index, row) in sheet.rows.iter().enumerate() {
        // Cells merged down a column are saved as one name and blanks.
        name = reader.cell(row, &Column::Method).unwrap_or(name);
        if !is_total(name) && !reader.cell(row, &Column::Scan).is_some_and(is_total) {
            reader.check_shape(row, name)?;
            reader.add(row, name, titled.get(index).copied())?;
        }
    }
    let mut methods = reader.methods;
    if methods.is_empty() {
        return Err(Error::invalid(file, "the table has no figures", "Add rows under the header"));
    }
    for method in &mut methods {
        method.files = vec![file.into()];
        for values in method.cases.values_mut().map(|case| &mut case.values) {
            if let (Some(&accuracy), Some(&completeness)) = (values.get("accuracy"), values.get("completeness")) {
                values.entry("overall".into()).or_insert(accuracy.midpoint(completeness));
            }
        }
    }
    Ok(methods)
}

fn check_columns(sheet: &Sheet, columns: &[Column]) -> Result<()> {
    let headings = &sheet.header.cells;
    for role in [Column::Method, Column::Scan, Column::Metric] {
        if let Some(second) = (0..columns.len()).filter(|&at| columns[at] == role).nth(1) {
            let cause = format!("{} repeats an earlier column", quoted(&headings[second]));
            return Err(sheet.error(&sheet.header, cause, "Remove or rename one of them"));
        }
    }
    // Passing over a misspelt scan would change every mean.
    let before_mean = (0..columns.len()).take_while(|&at| !is_total(&headings[at]));
    let mut unknown =
        before_mean.skip_while(|&at| columns[at] != Column::Method).filter(|&at| columns[at] == Column::Other);
    match unknown.find(|&at| !columns.contains(&Column::Scan) && sheet.rows.iter().any(|row| is_number(&row.cells[at])))
    {
        Some(at) => {
            let cause = format!("column {} holds figures, but {} is not a scan", at + 1, quoted(&headings[at]));
            Err(sheet.error(&sheet.header, cause, "Head it with a scan's number or `tag:KEY`, or remove it"))
        }
        None => Ok(()),
    }
}

/// A method's name, tags and representation.
type Identity = (String, BTreeMap<String, String>, Option<String>);

struct Reader<'a> {
    sheet: &'a Sheet<'a>,
    columns: Vec<Column>,
    /// The first one met, and its line.
    decimal_mark: Option<(char, u64)>,
    methods: Vec<Method>,
    places: BTreeMap<Identity, usize>,
}

impl<'a> Reader<'a> {
    fn cell(&self, row: &'a Line, role: &Column) -> Option<&'a str> {
        Some(row.cells[self.columns.iter().position(|column| column == role)?].as_str()).filter(|cell| !cell.is_empty())
    }

    /// Refuses a row whose figures may be under the wrong headings.
    fn check_shape(&self, row: &Line, name: &str) -> Result<()> {
        if Column::of(name) == Column::Method && is_header(&row.cells) {
            let fix = "Give each table a file of its own, or the same columns";
            return Err(self.sheet.error(row, "a second table begins, with other columns", fix));
        }
        let header = &self.sheet.header;
        let holds_figures =
            |at: usize| matches!(self.columns[at], Column::Figures { .. }) || is_total(&header.cells[at]);
        let needed = (0..self.columns.len()).rposition(holds_figures).map_or(0, |last| last + 1);
        let has_figures = (0..row.filled)
            .any(|at| holds_figures(at) && row.cells[at].contains(|letter: char| letter.is_ascii_digit()));
        if has_figures && row.filled < needed && row.filled + row.padding < needed + header.padding {
            let cause =
                format!("it ends before the column {}, so a figure is missing", quoted(&header.cells[row.filled]));
            return Err(self.sheet.error(row, cause, "Write `-` in the place of each missing figure"));
        }
        Ok(())
    }

    fn add(&mut self, row: &'a Line, name: &str, titled_metric: Option<&'static str>) -> Result<()> {
        let has_scans = self.columns.contains(&Column::Scan);
        let representation = self.cell(row, &Column::Representation).map(str::to_lowercase);
        let mut known_place = None;
        for (at, cell) in row.cells.iter().enumerate() {
            let Column::Figures { scan, metric } = self.columns[at] else { continue };
            if scan.is_none() && !has_scans {
                continue;
            }
            let Some(value) = self.number(row, cell)? else { continue };
            if name.is_empty() {
                return Err(self.sheet.error(row, "it names no method", "Fill in the method"));
            }
            let scan = scan.map_or_else(|| self.scan(row), Ok)?;
            let metric = metric.or(titled_metric).map_or_else(|| self.metric(row), Ok)?;
            let place = known_place.map_or_else(|| self.method(row, name, &representation), Ok)?;
            known_place = Some(place);
            let case = self.methods[place].cases.entry(CaseId::Scan(scan)).or_default();
            case.representation.clone_from(&representation);
            if let Some(earlier) = case.values.insert(metric.into(), value).filter(|&earlier| earlier != value) {
                let cause = format!("{} has both {earlier} and {value} as {metric} on scan {scan}", quoted(name));
                let fix = "Remove one, or tell them apart by name or by a column headed `tag:KEY`";
                return Err(self.sheet.error(row, cause, fix));
            }
        }
        Ok(())
    }

    /// The place of the row's method among `methods`, to which it is added if it is new.
    fn method(&mut self, row: &'a Line, name: &str, representation: &Option<String>) -> Result<usize> {
        let source = self.cell(row, &Column::Source);
        if let Some(digits) =
            source.filter(|source| source.len() < 4 && source.bytes().all(|byte| byte.is_ascii_digit()))
        {
            let cause = format!("the source is {}, so a decimal comma seems to have split a number", quoted(digits));
            return Err(self.sheet.error(row, cause, "Write decimal points, or separate cells with semicolons"));
        }
        let tags = self.columns.iter().zip(&row.cells).filter_map(|(column, cell)| match column {
            Column::Tag(key) if !cell.is_empty() => Some((key.clone(), cell.clone())),
            _ => None,
        });
        let tags: BTreeMap<String, String> = tags.collect();
        let place =
            *self.places.entry((name.into(), tags.clone(), representation.clone())).or_insert(self.methods.len());
        if place == self.methods.len() {
            let metrics = distance_metrics("mm", ("overall", "Overall"), &[]);
            let (kind, name) = ("dtu".into(), Some(name.into()));
            self.methods.push(Method { kind, name, tags, imported: true, metrics, ..Method::default() });
        }
        let method = &mut self.methods[place];
        method.sources.extend(source.map(String::from).filter(|source| method.sources.last() != Some(source)));
        Ok(place)
    }

    fn scan(&self, row: &'a Line) -> Result<u32> {
        match CaseId::parse(self.cell(row, &Column::Scan).unwrap_or_default()) {
            CaseId::Scan(scan) => Ok(scan),
            CaseId::Scene(text) => Err(self.sheet.error(
                row,
                format!("{} is not a scan", quoted(&text)),
                "Write the scan's number, such as 24",
            )),
        }
    }

    fn metric(&self, row: &'a Line) -> Result<&'static str> {
        let name = self.cell(row, &Column::Metric).unwrap_or_default();
        metric_key(name).ok_or_else(|| {
            let fix = "Write accuracy, completeness, overall or chamfer, with figures in millimetres";
            self.sheet.error(row, format!("{} is not a known metric", quoted(name)), fix)
        })
    }

    /// A distance in millimetres. None reaches 1000, so a file's one mark is its decimal mark.
    fn number(&mut self, row: &Line, cell: &str) -> Result<Option<f64>> {
        let text = cell.trim_end_matches("mm").trim_matches(['*', ' ']);
        if matches!(&*text.to_lowercase(), "" | "-" | "--" | "–" | "—" | "/" | "n/a" | "#n/a" | "na" | "nan" | "null")
        {
            return Ok(None);
        }
        let value =
            text.replace(',', ".").parse().ok().filter(|value| (0.0..1000.0).contains(value)).ok_or_else(|| {
                let fix = "Write millimetres from 0 to 1000, such as 0.34, or leave the cell empty";
                self.sheet.error(row, format!("{} is not a distance", quoted(cell)), fix)
            })?;
        if let Some(mark) = text.chars().find(|letter| matches!(letter, '.' | ',')) {
            let (first, line) = *self.decimal_mark.get_or_insert((mark, row.number));
            if first != mark {
                let cause = format!("{} has `{mark}` where line {line} has `{first}`", quoted(cell));
                return Err(self.sheet.error(row, cause, "Use one decimal mark throughout"));
            }
        }
        Ok(Some(value))
    }
}
