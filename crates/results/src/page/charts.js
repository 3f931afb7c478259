// Charts as SVG, redrawn at the width that they get, so that their text keeps its size.

const PLOT_HEIGHT = 250;
const MARGIN = { left: 46, right: 14, top: 10, bottom: 40 };

/** A figure whose `draw(width)` gives an SVG. Its `redraw()` draws it again. */
function chart(title, draw) {
  const plot = html("div", { class: "plot" });
  const figure = html("figure", {}, html("figcaption", {}, title), plot);
  let width = 0;
  figure.redraw = () => width > 0 && fill(plot, draw(width));
  new ResizeObserver(() => {
    if (plot.clientWidth === width) return;
    width = plot.clientWidth;
    requestAnimationFrame(figure.redraw);
  }).observe(plot);
  return figure;
}

/** Round values that cover `low` to `high` in about `count` steps. */
function ticks(low, high, count) {
  const span = high - low || Math.abs(high) || 1;
  const power = 10 ** Math.floor(Math.log10(span / count));
  const step = power * ([1, 2, 5].find((multiple) => span / (multiple * power) <= count) ?? 10);
  const first = Math.floor(low / step);
  const length = Math.max(1, Math.ceil(high / step) - first) + 1;
  return Array.from({ length }, (_, at) => Number(((first + at) * step).toPrecision(10)));
}

function scale(marks, from, to, warp = (value) => value) {
  const [low, high] = [warp(marks[0]), warp(marks.at(-1))];
  return Object.assign((value) => from + ((warp(value) - low) / (high - low)) * (to - from), { marks, from, to });
}

const tip = (text) => svg("title", {}, text);
const shortened = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function horizontalAxis(x, top, bottom, title) {
  const mark = (value) => [
    svg("line", { class: "grid", x1: x(value), x2: x(value), y1: top, y2: bottom }),
    svg("text", { x: x(value), y: bottom + 15, "text-anchor": "middle" }, String(value).replace("-", "−")),
  ];
  return [x.marks.map(mark), svg("text", { x: (x.from + x.to) / 2, y: bottom + 34, "text-anchor": "middle" }, title)];
}

/** Axes and a grid, under what `marks(x, y)` gives. */
function plane(width, [xMarks, xTitle, warp], [yMarks, yTitle], marks) {
  const x = scale(xMarks, MARGIN.left, width - MARGIN.right, warp);
  const y = scale(yMarks, PLOT_HEIGHT - MARGIN.bottom, MARGIN.top);
  const level = (value) => [
    svg("line", { class: "grid", x1: x.from, x2: x.to, y1: y(value), y2: y(value) }),
    svg("text", { x: x.from - 7, y: y(value) + 4, "text-anchor": "end" }, value),
  ];
  const title = svg("text", { transform: `translate(11 ${(y.from + y.to) / 2}) rotate(-90)`, "text-anchor": "middle" }, yTitle);
  const size = { width, height: PLOT_HEIGHT, role: "img", "aria-label": `${yTitle} against ${xTitle}` };
  return svg("svg", size, yMarks.map(level), horizontalAxis(x, y.to, y.from, xTitle), title, marks(x, y));
}

/** A line for each entry, with its label above what `marks(entry, x, y)` gives. */
function strips(width, entries, xMarks, title, marks) {
  const pitch = Math.max(34, Math.min(48, (PLOT_HEIGHT - MARGIN.bottom) / entries.length));
  const bottom = pitch * entries.length;
  const x = scale(xMarks, 16, width - 16);
  const line = (entry, at) => [
    svg("text", { class: "label", x: x.from + 4, y: pitch * (at + 0.5) - 6 }, shortened(entry.label, width / 7.5)),
    marks(entry, x, pitch * (at + 0.5) + 6),
  ];
  const size = { width, height: bottom + MARGIN.bottom, role: "img", "aria-label": title };
  return svg("svg", size, horizontalAxis(x, 0, bottom, title), entries.map(line));
}

const headingOf = (metric) => metric.label + (metric.unit && ` (${metric.unit})`);

/** Each case as a small dot, and each method's mean, or the chosen case, as a large one. */
function tradeOffChart(section, scope) {
  const [accuracy, completeness] = ["accuracy", "completeness"].map((key) => section.metric(key));
  const hasBoth = (values) => values?.accuracy != null && values.completeness != null;
  const small = section.rows.flatMap((row) =>
    row.cases.map((one, at) => ({ row, values: one?.values, where: `${section.noun} ${section.cases[at]}` })),
  ).filter(({ values }) => hasBoth(values));
  if (small.length === 0) return null;
  return chart("Accuracy against completeness", (width) => {
    const large = section.rows.map((row) => ({ row, values: scope.values(row), where: scope.name() }));
    const reach = (key) => ticks(0, 1.05 * small.reduce((most, { values }) => Math.max(most, values[key]), 0), 5);
    return plane(width, [reach("accuracy"), headingOf(accuracy)], [reach("completeness"), headingOf(completeness)], (x, y) => {
      const dot = (r, kind) => ({ row, values, where }) => {
        const figures = [accuracy, completeness].map((metric) => values[metric.key].toFixed(metric.decimals));
        const shape = { class: kind, cx: x(values.accuracy), cy: y(values.completeness), r, fill: row.color };
        return svg("circle", shape, tip(`${row.label}, ${where}: ${figures.join(" / ")}`));
      };
      return [small.map(dot(2.5, "faint")), large.filter(({ values }) => hasBoth(values)).map(dot(6.5, "solid"))];
    });
  });
}

/** The share of points within each distance. The axis is a square root, like the histograms' bins. */
function cumulativeChart(section, scope, direction) {
  const cutoffs = section.rows.flatMap((row) => row.cases.flatMap((one) => one?.spread?.cutoff_mm ?? []));
  if (cutoffs.length === 0) return null;
  const reach = Math.max(...cutoffs);
  const round = [0.01, 0.05, 0.1, 0.25, 0.5].map((share) => Number((share * reach).toPrecision(2)));
  const whose = direction === "accuracy" ? "Surface" : "Reference";
  return chart(`Cumulative ${direction} error`, (width) =>
    plane(width, [[0, ...round, reach], "Distance (mm)", Math.sqrt], [[0, 25, 50, 75, 100], `${whose} within (%)`], (x, y) =>
      section.rows.map((row) => {
        const spreads = scope.cases(row).map((one) => one?.spread);
        if (!spreads.every(Boolean)) return null;
        const points = Array.from({ length: 101 }, (_, step) => {
          const distance = spreads[0].cutoff_mm * (step / 100) ** 2;
          const share = sum(spreads.map((spread) => shareWithin(spread, direction, distance))) / spreads.length;
          return `${x(distance).toFixed(1)},${y(100 * share).toFixed(1)}`;
        });
        return svg("polyline", { class: "curve", points: points.join(" "), stroke: row.color }, tip(row.label));
      }),
    ),
  );
}

function discardedChart(section, scope, direction) {
  const metric = section.metric(`${direction}-discarded`);
  if (!metric) return null;
  return chart(`${metric.label} from ${direction}`, (width) => {
    const bars = section.rows.map((row) => ({ ...row, share: scope.values(row)?.[metric.key] })).filter((bar) => bar.share != null);
    const marks = ticks(0, Math.max(1, ...bars.map((bar) => bar.share)) * 1.2, 5);
    return strips(width, bars, marks, "Beyond the cut-off (%)", (bar, x, y) => [
      svg("rect", { x: x(0), y: y - 5, width: Math.max(1.5, x(bar.share) - x(0)), height: 10, rx: 2, fill: bar.color }),
      svg("text", { x: x(bar.share) + 6, y: y + 4 }, bar.share.toFixed(2)),
    ]);
  });
}

function chartsCard(section) {
  let chosen = section.cases.length > 1 ? -1 : 0;
  const scope = {
    name: () => (chosen < 0 ? "mean" : `${section.noun} ${section.cases[chosen]}`),
    cases: (row) => (chosen < 0 ? row.cases : [row.cases[chosen]]),
    values: (row) => (chosen < 0 ? row.mean : row.cases[chosen]?.values),
  };
  const directions = ["accuracy", "completeness"];
  const upper = [tradeOffChart(section, scope), ...directions.map((way) => cumulativeChart(section, scope, way))].filter(Boolean);
  const lower = directions.map((way) => discardedChart(section, scope, way)).filter(Boolean);
  if (upper.length === 0) return null;
  const choose = (at) => {
    chosen = at - 1;
    [...upper, ...lower].forEach((figure) => figure.redraw());
  };
  const names = [`Mean of all ${section.noun}s`, ...section.caseNames];
  return card(
    "What makes up the score",
    section.cases.length > 1 && `Small dots are single ${section.noun}s. A method that lacks one has no mean to draw.`,
    section.cases.length > 1 && menu(section.noun, names, 0, choose),
    html("div", { class: "key" }, section.rows.map(methodName)),
    [upper, lower].map((figures) => figures.length > 0 && html("div", { class: "figures" }, figures)),
  );
}

/** Lines of the table of paired differences, as intervals. */
function differencesChart(section, lines, base, metric) {
  const entries = lines.map(({ cells: [other, , , , , mean, low, high, p] }) => {
    const row = section.rows.find((row) => row.label === other.text);
    return { ...row, mean: mean.value, ends: [low.value, high.value], significant: p.best };
  });
  const ends = entries.flatMap((entry) => entry.ends);
  const title = `Each method minus ${base.label}. ${metric.better === "lower" ? "Left" : "Right"} of zero is better; a filled dot passes the t-test.`;
  return chart(title, (width) =>
    strips(width, entries, ticks(Math.min(0, ...ends), Math.max(0, ...ends), width / 90), `Difference in ${headingOf(metric)}`, (entry, x, y) => [
      svg("line", { class: "zero", x1: x(0), x2: x(0), y1: y - 8, y2: y + 8 }),
      svg("line", { class: "curve", x1: x(entry.ends[0]), x2: x(entry.ends[1]), y1: y, y2: y, stroke: entry.color }),
      svg("circle", { class: "estimate", cx: x(entry.mean), cy: y, r: 4.5, stroke: entry.color, style: `fill:${entry.significant ? entry.color : "var(--card)"}` }),
    ]),
  );
}

