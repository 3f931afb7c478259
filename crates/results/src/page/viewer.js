// Two methods side by side: their error clouds under one camera, or their error images.

const THRESHOLDS_MM = [0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.5, 2, 3, 4, 5, 7.5, 10, 15, 20];

const multiply = (a, b) => a.map((row) => b[0].map((_, column) => sum(row.map((value, at) => value * b[at][column]))));

/** A turn about the view's vertical axis, then about its horizontal one. */
function turn(yaw, pitch) {
  const [cy, sy, cp, sp] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
  return multiply([[1, 0, 0], [0, cp, -sp], [0, sp, cp]], [[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]]);
}

/** Frames the bulk of a cloud, whatever its outliers. */
function cameraFor(cloud) {
  const quantile = (values, share) => values.sort((a, b) => a - b)[Math.floor(share * values.length)] ?? 0;
  const along = (axis) => cloud.probes.map((point) => point[axis]);
  const centre = [0, 1, 2].map((axis) => (quantile(along(axis), 0.03) + quantile(along(axis), 0.97)) / 2);
  const radius = quantile(cloud.probes.map((point) => distanceBetween(point, centre)), 0.95) || 1;
  // DTU's frame is a camera's, with the object some 600 mm along z. Any other is taken to have z up.
  const viewFromWorld = turn(0, centre[2] > 300 ? Math.PI : -1);
  const fitting = (point) => {
    const [[x], [y], [z]] = multiply(viewFromWorld, point.map((value, axis) => [(value - centre[axis]) / radius]));
    return z + 1.3 * FOCAL * Math.max(Math.abs(x), Math.abs(y));
  };
  return { centre, radius, viewFromWorld, pan: [0, 0], distance: quantile(cloud.probes.map(fitting), 0.8) || FOCAL };
}

/** Drag to turn, with Shift or the right button to pan; the wheel or two fingers zoom; the arrow keys, + and - too. */
function steer(canvas, camera, changed) {
  const pointers = new Map();
  const rotate = (dx, dy) => (camera().viewFromWorld = multiply(turn(dx / 150, dy / 150), camera().viewFromWorld));
  const zoom = (factor) => (camera().distance = Math.min(40, Math.max(0.2, camera().distance * factor)));
  const onpointermove = (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
    const other = [...pointers.values()].find((pointer) => pointer !== last);
    const gap = (pointer) => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) || 1;
    if (other) zoom(gap(last) / gap(event));
    if (other || event.shiftKey || event.buttons > 1) {
      const perPixel = (2 * camera().distance) / FOCAL / Math.min(canvas.clientWidth, canvas.clientHeight) / pointers.size;
      camera().pan = [camera().pan[0] + dx * perPixel, camera().pan[1] - dy * perPixel];
    } else rotate(dx, dy);
    pointers.set(event.pointerId, event);
    changed();
  };
  const act = (event, action) => {
    event.preventDefault();
    action();
    changed();
  };
  const keys = {
    ArrowLeft: () => rotate(-15, 0),
    ArrowRight: () => rotate(15, 0),
    ArrowUp: () => rotate(0, -15),
    ArrowDown: () => rotate(0, 15),
    "+": () => zoom(0.85),
    "-": () => zoom(1 / 0.85),
  };
  // Until a pane is clicked, the wheel scrolls the page.
  const onwheel = (event) => document.activeElement === canvas && act(event, () => zoom(Math.exp(Math.sign(event.deltaY) * 0.12)));
  canvas.addEventListener("wheel", onwheel, { passive: false });
  return build(canvas, {
    tabindex: 0,
    onpointerdown: (event) => (canvas.setPointerCapture(event.pointerId), pointers.set(event.pointerId, event)),
    onlostpointercapture: (event) => pointers.delete(event.pointerId),
    onpointermove,
    onkeydown: (event) => keys[event.key] && act(event, keys[event.key]),
    oncontextmenu: (event) => event.preventDefault(),
  }, []);
}

/** The choice of a case and of up to two methods among those that have the attachment `key`. */
function sideBySide(section, key, changed) {
  const rows = section.rows.filter((row) => row.cases.some((one) => one?.[key]));
  if (rows.length === 0) return null;
  const chosen = rows.slice(0, 2);
  const firstWith = (count) => section.cases.findIndex((_, at) => chosen.filter((row) => row.cases[at]?.[key]).length >= count);
  const choice = { rows: chosen, at: firstWith(2) < 0 ? firstWith(1) : firstWith(2) };
  const choose = (change) => (index) => (change(index), changed());
  choice.caseMenu = menu(section.noun, section.caseNames, choice.at, choose((at) => (choice.at = at)));
  choice.rowMenus = chosen.map((_, side) => menu("method", rows.map((row) => row.label), side, choose((at) => (chosen[side] = rows[at]))));
  choice.pick = (row, at) => {
    if (!row?.cases[at]?.[key]) return false;
    if (!chosen.includes(row)) chosen[0] = row;
    choice.rowMenus[0].selectedIndex = rows.indexOf(chosen[0]);
    choice.at = choice.caseMenu.selectedIndex = at;
    changed();
    return true;
  };
  return choice;
}

const figureOf = (metric, values) =>
  values[metric?.key] == null ? "No mean" : `${metric.label}: ${values[metric.key].toFixed(metric.decimals)} ${metric.unit}`;

function cloudsCard(section) {
  const choice = sideBySide(section, "clouds", () => load());
  if (!choice) return null;
  const first = choice.rows.map((row) => row.cases[choice.at]).find((one) => one?.clouds);
  const cutoff = Math.max(...section.rows.flatMap((row) => row.cases.flatMap((one) => one?.spread?.cutoff_mm ?? [])));
  const thresholds = [...THRESHOLDS_MM.filter((threshold) => threshold < cutoff), cutoff];
  const step = Math.max(0, thresholds.findLastIndex((threshold) => threshold <= 3 * (first.values.overall ?? first.values.accuracy)));
  const slider = html("input", { type: "range", min: 0, max: thresholds.length - 1, value: step, oninput: () => draw() });
  const onlyBeyond = html("input", { type: "checkbox", onchange: () => draw() });
  const [reading, legend] = [html("output"), html("div", { class: "legend" })];
  let render, camera, framed, pending;

  const panes = ["accuracy", "completeness"].flatMap((direction) =>
    choice.rows.map((_, side) => {
      const canvas = steer(html("canvas", { role: "img", "aria-label": `${direction} errors in 3D` }), () => camera, () => draw());
      const caption = html("figcaption");
      return { direction, side, canvas, caption, element: html("figure", { class: "pane" }, caption, canvas) };
    }),
  );

  function load() {
    const cases = choice.rows.map((row) => row.cases[choice.at]);
    const samples = cases.map((one) => one?.clouds && dataBlock(one.clouds));
    for (const pane of panes) {
      pane.case = cases[pane.side];
      pane.cloud = samples[pane.side] && decodeCloud(samples[pane.side][pane.direction]);
    }
    const reference = panes.findLast((pane) => pane.cloud);
    if (reference && framed !== choice.at) [camera, framed] = [cameraFor(reference.cloud), choice.at];
    draw();
  }

  function draw() {
    cancelAnimationFrame(pending);
    pending = requestAnimationFrame(() => {
      const threshold = thresholds[slider.value];
      fill(reading, `${threshold} mm`);
      fill(
        legend,
        html("span", {}, "0", html("span", { class: "ramp", style: `background:linear-gradient(90deg,${RAMP})` }), `${threshold} mm`),
        html("span", {}, swatch(BEYOND), "beyond it"),
        html("span", {}, swatch(DISCARDED), "discarded, past the cut-off"),
      );
      panes.forEach((pane) => drawPane(pane, threshold));
    });
  }

  function drawPane({ direction, canvas, caption, cloud, case: one }, threshold) {
    const density = Math.min(2, devicePixelRatio);
    // Setting the size also clears it.
    [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((length) => Math.max(1, length * density));
    if (!cloud) return fill(caption, html("span", {}, `No saved errors on this ${section.noun}`));
    const within = `${(100 * shareWithin(one.spread, direction, threshold)).toFixed(1)}% within ${threshold} mm`;
    const discarded = `${one.values[`${direction}-discarded`].toFixed(1)}% discarded`;
    const heading = html("b", {}, figureOf(section.metric(direction), one.values));
    const whose = direction === "accuracy" ? "Surface" : "Reference";
    fill(caption, heading, html("span", {}, `${whose}: ${within}, ${discarded}`), render === null && html("span", {}, "This browser has no WebGL 2."));
    render?.(canvas, cloud, camera, threshold / one.spread.cutoff_mm, onlyBeyond.checked);
  }

  const menus = choice.rows.length > 1 && choice.rowMenus;
  const stage = html("div", { class: "stage" }, menus, panes.map((pane) => pane.element));
  const whenSeen = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    whenSeen.disconnect();
    render = createRenderer();
    load();
    new ResizeObserver(draw).observe(stage);
  }, { rootMargin: "400px" });
  whenSeen.observe(stage);

  const controls = [
    html("label", {}, "Threshold", slider, reading),
    html("label", {}, onlyBeyond, "Dim the rest"),
    section.cases.length > 1 && choice.caseMenu,
    html("button", { class: "plain", onclick: () => ((framed = null), load()) }, "Reset view"),
  ];
  const lead = "Drag to turn, Shift-drag to pan, click and scroll to zoom.";
  return Object.assign(card("Where the errors are", lead, controls, stage, legend), { pick: choice.pick });
}

function picturesCard(section) {
  const choice = sideBySide(section, "pictures", () => show());
  if (!choice) return null;
  const [stage, legend] = [html("div", { class: choice.rows.length > 1 ? "stage" : "stage single" }), html("div", { class: "legend" })];
  const main = section.metrics.find((metric) => metric.prominence === "main");

  function show() {
    const cases = choice.rows.map((row) => row.cases[choice.at]);
    const pictures = cases.map((one) => (one?.pictures ? dataBlock(one.pictures) : []));
    const views = [...new Set(pictures.flat().map((picture) => picture.view))];
    const pane = (view, side) => {
      const picture = pictures[side].find((picture) => picture.view === view);
      const image = picture && html("img", { src: `data:image/png;base64,${picture.png}`, alt: `Errors of ${view}`, loading: "lazy" });
      return html("figure", { class: "picture" }, image, html("figcaption", {}, picture ? view : "No saved image"));
    };
    const figures = cases.map((one) => html("b", {}, one?.values[main?.key] != null && figureOf(main, one.values)));
    const panes = views.map((view) => cases.map((_, side) => pane(view, side)));
    fill(stage, choice.rows.length > 1 && [choice.rowMenus, figures], panes);
    fill(legend, pictures.flat()[0]?.legend.map(([color, text]) => html("span", {}, swatch(`rgb(${color})`), text)));
  }
  show();
  const controls = section.cases.length > 1 && choice.caseMenu;
  return Object.assign(card("Where the errors are", null, controls, stage, legend), { pick: choice.pick });
}

