// The tables that the command prints, made sortable.

/** `onpick(row, column)`, if given, is called for a click on a figure. */
function sortableTable(table, rows, onpick) {
  const rowOf = new Map(rows.map((row) => [row.label, row]));
  const cellOf = (line) => (cell, column) => {
    if (column < table.name_columns) {
      const row = !["anova", "levels"].includes(table.kind) && rowOf.get(cell.text);
      return html("th", { scope: "row" }, row ? methodName(row) : cell.text);
    }
    const onclick = () => onpick?.(rowOf.get(line.cells[0].text), column - table.name_columns);
    const figure = html("span", { class: cell.best && "best" }, cell.text.replace("-", "−"));
    const marks = (cell.flagged ? "‡" : "") + (cell.warned ? "§" : "");
    return html("td", { title: cell.value, onclick }, figure, marks !== "" && html("sup", { class: "flag" }, marks));
  };
  const lines = table.lines.map((line) => ({ ...line, element: html("tr", {}, line.cells.map(cellOf(line))) }));
  const body = html("tbody");
  const show = () => {
    lines.forEach((line, at) => line.element.classList.toggle("ruled", at > 0 && line.group !== lines[at - 1].group));
    fill(body, lines.map((line) => line.element));
  };

  // Lines stay within their group, so that sorting never ranks unlike protocols together.
  const sortBy = (column) => {
    const sign = headings[column].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const order = (a, b) =>
      column < table.name_columns
        ? sign * a.text.localeCompare(b.text, "en", { numeric: true })
        : (a.value == null) - (b.value == null) || sign * ((a.value ?? 0) - (b.value ?? 0));
    lines.sort((a, b) => a.group - b.group || order(a.cells[column], b.cells[column]));
    show();
  };
  const headings = table.headings.map((heading, column) => {
    const button = html("button", { onclick: () => sortBy(column) }, heading);
    return html("th", { scope: "col", class: column < table.name_columns && "name" }, button);
  });
  show();
  const classes = [table.kind, onpick ? "pickable" : "", table.headings.at(-1) === "Mean" ? "with-mean" : ""];
  const element = html("table", { class: classes.join(" ") }, html("thead", {}, html("tr", {}, headings)), body);
  return html("div", { class: "scroller" }, element);
}

/** A table with its notes, but for the warnings that stand at the top of the section. */
function tableWithNotes(table, section, onpick) {
  const own = table.notes.filter((note) => !section.warnings.includes(note));
  return [sortableTable(table, section.rows, onpick), notes(own)];
}

function receiptsCard(section) {
  const receipt = (row) => {
    const facts = [
      [row.imported ? "published in" : "program", row.sources.join("; ") || "not given"],
      ...Object.entries(row.protocol?.settings ?? {}),
      ...(row.seed == null ? [] : [["seed", row.seed]]),
      ...Object.entries(row.tags).map(([key, value]) => [`tag ${key}`, value]),
    ];
    const files = row.cases.flatMap((one, at) =>
      (one?.inputs ?? []).map((input) => html("tr", {}, [section.cases[at], ...input].map((text) => html("td", {}, text)))),
    );
    const headings = [section.noun, "role", "file", "XXH128"].map((text) => html("th", { class: "name" }, text));
    return [
      html("dl", {}, facts.map(([key, value]) => html("div", {}, html("dt", {}, key), html("dd", {}, value)))),
      notes(row.cases.flatMap((one, at) => (one?.remarks.length ? `${section.caseNames[at]}: ${one.remarks.join("; ")}.` : []))),
      files.length > 0 &&
        html("div", { class: "scroller" }, html("table", { class: "files" }, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, files))),
    ];
  };
  const folded = (row) => {
    const body = html("div");
    const gist = html("span", { class: "gist" }, row.imported ? "imported" : row.protocol.summary);
    return html("details", { ontoggle: () => fill(body, receipt(row)) }, html("summary", {}, methodName(row), gist), body);
  };
  return card("Receipts", "How each figure came about.", null, section.rows.map(folded));
}

