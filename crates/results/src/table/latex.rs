//! Tables as LaTeX floats. They compile under pdfLaTeX with the two packages of [`PREAMBLE`].

use super::render::escape;
use super::{Cell, Line, Table};

pub const PREAMBLE: &str = "% \\usepackage{booktabs,graphicx}\n";

/// A table of more columns spans both columns of the page.
const NARROW_COLUMNS: usize = 4;
/// LaTeX lets a float run off the foot of the page, so a longer table is continued in another.
const LINES_PER_FLOAT: usize = 30;

/// Characters that pdfLaTeX has only in formulas, and their commands.
const SYMBOLS: [(&str, &str); 4] = [
    ("αβγδεζηθικλμνξπ", "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi"),
    ("ρστυφχψω", "rho sigma tau upsilon phi chi psi omega"),
    ("ΓΔΘΛΞΠΣΦΨΩ", "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"),
    ("×≤≥≈≠∞∇∗★", "times leq geq approx neq infty nabla ast star"),
];

fn command_for(letter: char) -> Option<String> {
    let command = match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => return Some(format!("\\{letter}")),
        // After `\\` or a rule, these would be read as its options.
        '[' | ']' | '*' => return Some(format!("{{{letter}}}")),
        '\\' => r"\textbackslash{}",
        '~' => r"\textasciitilde{}",
        '^' => r"\textasciicircum{}",
        '`' => r"\textasciigrave{}",
        // The default font has no straight one, and some languages make it a command.
        '"' => r"\texttt{\char34}",
        '<' => r"\textless{}",
        '>' => r"\textgreater{}",
        '|' => r"\textbar{}",
        '†' => r"$^\dagger$",
        '‡' => r"$^\ddagger$",
        '§' => r"\textsuperscript{\S}",
        '²' => r"$^2$",
        '−' => r"$-$",
        '–' => r"\textendash{}",
        _ => {
            let mut symbols = SYMBOLS.iter().flat_map(|(letters, names)| letters.chars().zip(names.split(' ')));
            return symbols.find(|(symbol, _)| *symbol == letter).map(|(_, name)| format!("$\\{name}$"));
        }
    };
    Some(command.into())
}

fn text(text: &str) -> String {
    let mut escaped = String::new();
    for letter in escape(text, command_for).chars() {
        // Two of these would join into a dash or a quotation mark.
        if matches!(letter, '-' | '\'' | ',') && escaped.ends_with(letter) {
            escaped += "{}";
        }
        escaped.push(letter);
    }
    escaped
}

fn cell(cell: &Cell) -> String {
    let figure = if cell.value.is_some() { text(&cell.text.replace('-', "−")) } else { text(&cell.text) };
    (if cell.best { format!("\\textbf{{{figure}}}") } else { figure }) + &text(&String::from_iter(cell.marks()))
}

fn row(cells: impl Iterator<Item = String>) -> String {
    format!("    {} \\\\\n", cells.collect::<Vec<_>>().join(" & "))
}

pub fn floats(table: &Table) -> String {
    let parts = table.lines.chunks(LINES_PER_FLOAT).enumerate();
    parts.map(|(part, lines)| float(table, lines, part > 0)).collect::<Vec<_>>().join("\n")
}

fn float(table: &Table, lines: &[Line], is_continued: bool) -> String {
    let environment = if table.headings.len() > NARROW_COLUMNS { "table*" } else { "table" };
    let caption = text(&table.caption) + if is_continued { " (Continued.)" } else { "" };
    let alignment = "l".repeat(table.name_columns) + &"r".repeat(table.headings.len() - table.name_columns);
    let mut body = row(table.headings.iter().map(|heading| text(heading)));
    for group in lines.chunk_by(|a, b| a.group == b.group) {
        body += "    \\midrule\n";
        body.extend(group.iter().map(|line| row(line.cells.iter().map(cell))));
    }
    let notes: String = table.notes.iter().map(|note| format!("    {}\n", text(note))).collect();
    format!(
        r"\begin{{{environment}}}
  \centering
  \caption{{{caption}}}
  \smallskip
  \resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{%
  \begin{{tabular}}{{{alignment}}}
    \toprule
{body}    \bottomrule
  \end{{tabular}}}}
  \par\smallskip{{\footnotesize\raggedright
{notes}  \par}}
\end{{{environment}}}
"
    )
}
