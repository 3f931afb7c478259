// Building elements. Text is only ever appended as text, so no name in the data can become markup.

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const dataBlock = (id) => JSON.parse(document.getElementById(id).textContent);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const swatch = (color) => html("span", { class: "swatch", style: `background:${color}` });
const methodName = (row) => html("span", { class: "method" }, swatch(row.color), row.label);
const notes = (lines) => lines.length > 0 && html("ul", { class: "notes" }, lines.map((line) => html("li", {}, line)));

function card(title, lead, controls, ...body) {
  const heading = html("div", {}, html("h2", {}, title), lead && html("p", {}, lead));
  const header = html("header", {}, heading, html("div", { class: "controls" }, controls));
  return html("section", { class: "card" }, header, body);
}

/** A menu of `names`. `onchange` gets the index. */
function menu(label, names, chosen, onchange) {
  const options = names.map((name, at) => html("option", { selected: at === chosen }, name));
  return html("select", { "aria-label": label, onchange: (event) => onchange(event.target.selectedIndex) }, options);
}

/** A row of buttons, of which one is pressed. `onchange` gets the index. */
function segments(names, chosen, onchange) {
  const press = (at) => {
    buttons.forEach((button, other) => button.setAttribute("aria-pressed", other === at));
    onchange(at);
  };
  const buttons = names.map((name, at) =>
    html("button", { "aria-pressed": String(at === chosen), onclick: () => press(at) }, name),
  );
  return html("div", { class: "segments" }, buttons);
}

/** The share of a case's judged points that lie within `distance`, interpolated in its histogram. */
function shareWithin(spread, direction, distance) {
  const counts = spread.histograms[direction];
  const bins = Math.min(1, Math.sqrt(distance / spread.cutoff_mm)) * counts.length;
  const whole = Math.floor(bins);
  return (sum(counts.slice(0, whole)) + (bins - whole) * (counts[whole] ?? 0)) / Math.max(1, spread.judged[direction]);
}

