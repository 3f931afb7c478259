use mvskit_results::read_published;
use mvskit_results::table::{Format, render};

use super::*;

const NAMES: [&str; 5] = ["<script>", "a_b&c%", "=1+1", "[x](y)|*z*", "a;=2,\"b\""];

fn comparison() -> Comparison {
    let results: Vec<Value> =
        NAMES.iter().zip(1..).map(|(name, rank)| document(name, &[(1, f64::from(rank) / 3.0), (4, 1.0)])).collect();
    compare(methods(&results)).unwrap()
}

fn rendered(format: Format) -> String {
    render(&[table(&comparison(), TableKind::Scans)], format)
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part} is not in\n{text}"));
}

#[test]
fn names_stay_text_in_markdown() {
    assert_holds(
        &rendered(Format::Markdown),
        &["| &lt;script> ", r"| a\_b&amp;c% ", r"| [x]\(y)\|\*z\* ", "**0.333**"],
    );
}

#[test]
fn names_stay_text_in_latex() {
    let parts = [
        r"\textless{}script\textgreater{} & \textbf{0.333}",
        r"a\_b\&c\% & 0.667",
        "=1+1 & ",
        r"{[}x{]}(y)\textbar{}{*}z{*}",
    ];
    assert_holds(&rendered(Format::Latex), &parts);
}

#[test]
fn names_stay_text_in_csv_and_the_table_reads_back_exactly() {
    let text = rendered(Format::Csv);
    assert_holds(
        &text,
        &["Method,metric,1,4,Mean,best in,", "\n'=1+1,overall,1,1,1,4,", "\n\"a;=2,\"\"b\"\"\",", "\"1; 4; Mean\""],
    );
    let read = read_published("table.csv", text.as_bytes()).unwrap();
    assert_eq!(read.iter().map(|method| method.name.as_deref().unwrap()).collect::<Vec<_>>(), NAMES);
    assert_eq!(read[0].cases.values().next().unwrap().values["overall"], 1.0 / 3.0);
}

#[test]
fn no_name_reaches_the_page_as_markup() {
    let page = comparison().page();
    assert_eq!(page.matches("<script>").count(), 1);
    assert_holds(&page, &["\\u003cscript>"]);
}

#[test]
fn latex_spells_out_greek_breaks_ligatures_and_continues_a_long_table() {
    let name = |rank: u32| format!("λ---Ω≥{rank}");
    let results: Vec<Value> = (0..45).map(|rank| document(&name(rank), &[(1, 0.5)])).collect();
    let text = render(&[table(&compare(methods(&results)).unwrap(), TableKind::Scans)], Format::Latex);
    assert!(text.is_ascii());
    assert_holds(&text, &[r"$\lambda$-{}-{}-$\Omega$$\geq$44 & ", "(Continued.)"]);
    assert_eq!((text.matches(r"\begin{table}").count(), text.matches("0.500").count()), (2, 45));
}
