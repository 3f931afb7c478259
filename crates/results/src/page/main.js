// The page: a section for each kind of result and set of scans.

const PALETTE = ["#2f6fed", "#ef7d22", "#17a589", "#c445a8", "#8a63e8", "#c9a400", "#e0474c", "#23a9d6", "#7f9c2c", "#8c7a6b"];
const TITLES = new Map([
  ["dtu", "DTU surfaces"],
  ["cloud", "Surfaces"],
  ["disparity", "Disparity maps"],
  ["depth", "Depth maps"],
  ["images", "Images"],
]);

/** The paired differences that involve `base`, each turned so that `base` comes second. */
function linesAgainst(table, base) {
  const negated = ({ text, value }) => ({ text: value > 0 ? `-${text}` : text.replace("-", ""), value: -value });
  const lines = table.lines.flatMap((line) => {
    const [first, second, count, wins, losses, mean, low, high, ...tests] = line.cells;
    if (first.text !== base.label) return second.text === base.label ? line : [];
    return { ...line, cells: [second, first, count, losses, wins, ...[mean, high, low].map(negated), ...tests] };
  });
  return lines.sort((a, b) => a.cells[5].value - b.cells[5].value);
}

function differencesCard(section, table, metric) {
  const named = new Set(table.lines.flatMap((line) => [line.cells[0].text, line.cells[1].text]));
  const rows = section.rows.filter((row) => named.has(row.label));
  const loss = (row) => (row.mean[metric.key] == null ? Infinity : row.mean[metric.key] * (metric.better === "lower" ? 1 : -1));
  const inEveryPair = (row) => table.lines.every((line) => line.cells[1].text === row.label);
  const first = rows.find(inEveryPair) ?? rows.reduce((best, row) => (loss(row) < loss(best) ? row : best));
  const body = html("div");
  const show = (base) => {
    const lines = linesAgainst(table, base);
    fill(body, differencesChart(section, lines, base, metric), tableWithNotes({ ...table, lines }, section));
  };
  show(first);
  const against = menu("against", rows.map((row) => row.label), rows.indexOf(first), (at) => show(rows[at]));
  return card("Is the difference real?", table.caption, html("label", {}, "Against", against), body);
}

/** The cards that are about one metric, and the switch between metrics. */
function metricCards(section, viewer) {
  const keys = [...new Set(section.tables.flatMap((table) => table.metric ?? []))];
  const onpick = (row, at) => viewer.pick(row, at) && viewer.scrollIntoView({ behavior: "smooth" });
  const [byCase, tests] = [html("div"), html("div", { class: "cards" })];
  const show = (at) => {
    const of = (...kinds) => section.tables.filter((table) => table.metric === keys[at] && kinds.includes(table.kind));
    const captioned = (table) => [
      html("h3", {}, table.caption),
      tableWithNotes(table, section, viewer && table.kind === "scans" && onpick || undefined),
    ];
    fill(byCase, of("scans", "types").map(captioned));
    fill(
      tests,
      of("differences").map((table) => differencesCard(section, table, section.metric(keys[at]))),
      of("anova").length > 0 && card("What explains the variation", null, null, of("anova", "levels").map(captioned)),
    );
  };
  if (keys.length === 0 || section.cases.length < 2) return null;
  show(0);
  const controls = keys.length > 1 && segments(keys.map((key) => section.metric(key).label), 0, show);
  return [card(`By ${section.noun}`, viewer && "Click a figure to see its errors.", controls, byCase), tests];
}

function sectionOf(section) {
  section.rows.forEach((row, at) => (row.color = PALETTE[at] ?? `hsl(${(at * 137.5) % 360} 45% ${at % 2 ? 38 : 62}%)`));
  section.metric = (key) => section.metrics.find((metric) => metric.key === key);
  section.caseNames = section.cases.map((name) => (section.noun === "scan" ? `Scan ${name}` : name));
  const summary = section.tables.find((table) => table.kind === "summary");
  const viewer = cloudsCard(section) ?? picturesCard(section);
  const methods = `${section.rows.length} method${section.rows.length === 1 ? "" : "s"}`;
  return html(
    "article",
    { class: "cards" },
    html("h1", {}, TITLES.get(section.kind), html("span", {}, `${methods} on ${section.scope}`)),
    section.warnings.length > 0 && html("ul", { class: "warnings" }, section.warnings.map((text) => html("li", {}, text))),
    html("section", { class: "card" }, tableWithNotes(summary, section)),
    viewer,
    chartsCard(section),
    metricCards(section, viewer),
    receiptsCard(section),
  );
}

const report = dataBlock("report");
document.body.prepend(html("main", {}, report.sections.map(sectionOf), html("footer", {}, `Made by ${report.program}`)));
