// Draws what contents.py worked out, in the figure of chart.py. All text goes in as text.

const byId = (id) => document.getElementById(id);
const letters = atob(byId("data").text);
const packed = new Blob([new Uint8Array(letters.length).map((_, i) => letters.charCodeAt(i))]);
const data = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();
const { centre, pole, water } = data;
const sphere = centre !== null;
const RADIANS = Math.PI / 180;
const BACKGROUND = -2;
const VERDICTS = ["barrier", "open", "tracks_end", "too_few"];

const expanded = ([values, lengths]) => values.flatMap((value, i) => Array(lengths[i]).fill(value));
const steps = (from, to, n) => Array.from({ length: n + 1 }, (_, i) => from + ((to - from) * i) / n);
const turns = (lon, middle) => (sphere ? 360 * Math.floor((lon - middle + 180) / 360) : 0);
const colourOf = (label) => data.colours[label][0];
const inkOf = (label) => data.colours[label][1];

// Geometry

function project(x, y) {
  if (x === null) return [NaN, NaN];
  if (!pole) return [x, y];
  const radius = 90 - pole * y;
  const angle = (x - centre) * RADIANS;
  return [radius * Math.sin(angle), -pole * radius * Math.cos(angle)];
}

function unproject(x, y) {
  if (!pole) return [x, y];
  return [centre + Math.atan2(x, -pole * y) / RADIANS, pole * (90 - Math.hypot(x, y))];
}

const columns = (points) => ({ x: points.map((p) => p[0]), y: points.map((p) => p[1]) });
const projected = ([xs, ys]) => xs.map((x, i) => project(x, ys[i]));
const joined = (parts) => parts.flatMap((part) => [...part, [NaN, NaN]]).slice(0, -1);

function shapes(lines) {
  const each = lines.map(columns);
  return { x: each.map((line) => line.x), y: each.map((line) => line.y) };
}

function outline({ left, right, bottom, top }) {
  const along = steps(left, right, pole ? Math.ceil((right - left) / 2) : 1);
  return [...along.map((x) => project(x, bottom)), ...along.reverse().map((x) => project(x, top))];
}

// Joins the bins of a row that are alike, which leaves far fewer shapes to draw.
function strips([west, east, south, north], bins, kindOf) {
  const found = [];
  for (const bin of bins) {
    const shift = turns((west[bin] + east[bin]) / 2, centre);
    const [left, right, kind] = [west[bin] - shift, east[bin] - shift, kindOf(bin)];
    const last = found.at(-1);
    if (last?.kind === kind && last.right === left && last.bottom === south[bin]) last.right = right;
    else found.push({ kind, left, right, bottom: south[bin], top: north[bin] });
  }
  return Map.groupBy(found, (strip) => strip.kind);
}

// A region's number goes on a long strip near its middle latitude.
function numberPlace(own) {
  const middle = own[own.length >> 1].bottom;
  const height = own.at(-1).top - own[0].bottom;
  const score = (s) => (s.right - s.left) / (1 + (8 * Math.abs(s.bottom - middle)) / height);
  const best = own.reduce((a, b) => (score(b) > score(a) ? b : a));
  return project((best.left + best.right) / 2, (best.bottom + best.top) / 2);
}

function binAt([west, east, south, north], bins, x, y) {
  return bins.find((bin) => {
    if (y < south[bin] || y >= north[bin]) return false;
    const near = x - turns(x, (west[bin] + east[bin]) / 2);
    return near >= west[bin] && near < east[bin];
  });
}

function spellPlace(x, y) {
  if (!sphere) return `x ${+x.toPrecision(5)}, y ${+y.toPrecision(5)}`;
  const lon = x - turns(x, 0);
  return `${Math.abs(y).toFixed(2)}°${y < 0 ? "S" : "N"} ${Math.abs(lon).toFixed(2)}°${lon < 0 ? "W" : "E"}`;
}

// The map

const views = await Bokeh.embed.embed_item(data.figure, "map");
const [view] = views.roots;
const fill = (name, values) => (view.model.document.get_model_by_name(name).data = values);
const sheets = expanded(data.sheets);
const binsOfSheet = Map.groupBy(sheets.keys(), (bin) => sheets[bin]);
const knownBins = water?.known.flatMap((isKnown, bin) => (isKnown ? [bin] : []));
let shown;
let picked = null;
let plume = null;

function drawGround() {
  fill("land", shapes(data.land.map((rings) => joined(rings.map(projected)))));
  fill("coast", shapes(data.coasts.map(projected)));
  if (!pole) return;
  const rim = data.edges[pole > 0 ? 2 : 3].reduce((least, lat) => Math.min(least, pole * lat), 90);
  const apart = [10, 5, 2, 1].find((degrees) => 2 * degrees <= 90 - rim) ?? 0.5;
  const lats = steps(90 - 8 * apart, 90 - apart, 7).map((lat) => pole * lat);
  const parallels = lats.map((lat) => steps(0, 360, 180).map((lon) => project(lon, lat)));
  const lons = steps(-150, 180, 11);
  const meridians = lons.map((lon) => [project(lon, 0), project(lon, lats.at(-1))]);
  fill("graticule", shapes([...parallels, ...meridians]));
  const places = [...lats.map((lat) => project(centre + 180, lat)), ...lons.map((lon) => project(lon, pole * (rim + 0.3 * apart)))];
  const text = [
    ...lats.map((lat) => `${Math.abs(lat)}°${pole > 0 ? "N" : "S"}`),
    ...lons.map((lon) => `${Math.abs(lon)}°${lon % 180 ? (lon > 0 ? "E" : "W") : ""}`),
  ];
  fill("degrees", { ...columns(places), text });
}

// Each way to paint the bins gives their strips by kind, the kinds' colours, and a key.
function byRegion() {
  const unlabelled = [...shown.regions.keys()].filter((label) => label < 0);
  const key = unlabelled.map((label) => swatch(colourOf(label), nameOf(label)));
  return { groups: shown.regions, colour: colourOf, key };
}

function byValue(title, edges, bins, values, classes, spell) {
  const classOf = (bin) => classes.findLastIndex(([least]) => values[bin] >= least);
  const groups = strips(edges, bins, classOf);
  const key = [title, ...classes.map(([least, colour]) => swatch(colour, `${spell(least)}+`))];
  return { groups, colour: (kind) => classes[kind][1], key };
}

function painting() {
  if (plume) {
    const shares = sharesNow();
    const spell = (share) => `${+(100 * share).toFixed(2)}%`;
    return byValue("Share of the water in the bin:", water.edges, knownBins, shares, water.classes, spell);
  }
  if (!byId("coverage").checked) return byRegion();
  const spell = (n) => n.toLocaleString("en");
  return byValue("Samples in the bin:", data.edges, shown.bins, data.samples, data.coverage, spell);
}

function drawBins() {
  const { groups, colour, key } = painting();
  const kinds = [...groups.keys()];
  const strength = byId("tracks").checked ? 0.25 : 1;
  const isFaded = (kind) => groups === shown.regions && picked !== null && kind !== picked;
  fill("bins", {
    ...shapes([...groups.values()].map((own) => joined(own.map(outline)))),
    colour: kinds.map(colour),
    alpha: kinds.map((kind) => strength * (isFaded(kind) ? 0.4 : 1)),
  });
  byId("key").replaceChildren(...key);
}

function drawLines() {
  const { level, sheet, regions } = shown;
  for (const verdict of VERDICTS) {
    const lines = (level.boundaries && data.lines[sheet]?.[verdict]) ?? [];
    fill(verdict, shapes(lines.map(projected)));
  }
  const tracks = byId("tracks").checked ? data.tracks : [];
  const colour = tracks.map((_, i) => colourOf(level.tracks[i]));
  fill("tracks", { ...shapes(tracks.map(projected)), colour });
  const labels = [...regions.keys()].filter((label) => label >= 0);
  fill("numbers", {
    ...columns(labels.map((label) => numberPlace(regions.get(label)))),
    text: labels.map(String),
    colour: labels.map(colourOf),
    ink: labels.map(inkOf),
  });
}

// The text beside the map

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const row = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
const paragraphs = (texts) => texts.map((text) => element("p", text));
const captionOf = (label) => `${label} ${shown.level.names[label]}`.trim();
const nameOf = (label) =>
  label >= 0 ? `Region ${captionOf(label)}` : label === BACKGROUND ? "Background" : "No region";
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

function swatch(colour, text) {
  const patch = element("i");
  patch.style.background = colour;
  return element("span", patch, text);
}

function table(id, rows) {
  return Object.assign(element("table", ...rows), { id });
}

function describe(label) {
  if (label === null) {
    byId("region").replaceChildren(element("p", "Point at a region for its figures. Click to keep them."));
    return;
  }
  const figures = Object.entries(shown.level.figures[label]).map((cells) => row("td", cells));
  const parts = [element("h2", nameOf(label)), table("figures", figures)];
  parts.push(element("small", "Coherence is high even for noise, so it is no evidence of a barrier."));
  const sides = shown.level.boundaries?.[label];
  if (sides?.length) {
    parts.push(
      table("boundaries", [
        row("th", ["With", "Verdict", "Leak", "95% interval", "Drifters"]),
        ...sides.map((cells) => row("td", cells)),
      ]),
      element("small", "The leak is how often drifters cross, as a share of what the motion nearby would give."),
    );
  } else if (sides) parts.push(element("p", "It touches no other region."));
  byId("region").replaceChildren(...parts);
}

function status() {
  const own = data.levels[data.own];
  if (shown.level.boundaries?.some((neighbours) => neighbours.length)) return "The boundaries of this level were judged.";
  if (shown.level.boundaries) return "No two regions touch, so there is no boundary to judge.";
  const doubt = "These boundaries have not been judged, and may hold no water back.";
  if (shown.level !== own) return `${doubt} cut(${shown.level.figures.length}), then boundaries(), judges them.`;
  return data.windows[0][1] ? doubt : `${doubt} boundaries() judges them.`;
}

function button(label) {
  const made = element("button", captionOf(label));
  Object.assign(made.style, { background: colourOf(label), color: inkOf(label) });
  made.onclick = () => pick(label);
  return made;
}

// Where the water goes

const waterBinAt = (x, y) => binAt(water.edges, knownBins, x, y);
const percent = (share) => `${share >= 0.001 || !share ? (100 * share).toFixed(1) : "under 0.1"}%`;

function moved(shares) {
  const next = new Float64Array(shares.length);
  shares.forEach((share, bin) => {
    if (!share) return;
    for (let k = water.starts[bin]; k < water.starts[bin + 1]; k++) {
      next[water.ends[k]] += share * water.chances[k];
    }
  });
  return next;
}

function sharesNow() {
  const lags = byId("lags").valueAsNumber;
  while (plume.maps.length <= lags) plume.maps.push(moved(plume.maps.at(-1)));
  return plume.maps[lags];
}

function release(x, y) {
  const bin = waterBinAt(x, y);
  const start = Float64Array.from(water.known, (_, each) => each === bin);
  plume = bin === undefined ? null : { bin, x, y, maps: [start] };
  update();
  if (plume) return;
  byId("plume").replaceChildren(element("p", "The model has too few drifters there to follow water."));
}

function describeWater() {
  const isOn = byId("water").checked;
  if (!isOn) plume = null;
  byId("lags").parentNode.hidden = !isOn;
  byId("lags").nextSibling.value = water?.times[byId("lags").value] ?? "";
  fill("start", columns(plume ? [project(plume.x - turns(plume.x, centre), plume.y)] : []));
  const texts = [];
  if (plume) {
    const kept = sharesNow().reduce((sum, share) => sum + share);
    const drifters = water.drifters[plume.bin];
    texts.push(
      `The water starts in the bin at ${spellPlace(plume.x, plume.y)}, from which the model saw ${counted(drifters, "drifter")} set out.` +
        (drifters < water.enough ? " That is few, so the map rests on them and on the bins around." : ""),
      `Lost, by leaving the model's area or going where too few drifters were seen: ${percent(Math.max(0, 1 - kept))}.`,
      "This is a Markov model's estimate, with no interval and no beaching. skill() says how far to trust it.",
    );
  } else if (isOn) texts.push("Click a place to see where its water goes.");
  byId("plume").replaceChildren(...paragraphs(texts));
}

// What the reader does

function pick(label) {
  picked = label === picked ? null : label;
  showPicked();
}

function showPicked() {
  [...byId("regions").children].forEach((each, label) => (each.ariaPressed = label === picked));
  describe(picked);
  drawBins();
}

function update() {
  const level = data.levels[byId("level").value];
  const [window, windowCaption] = data.windows[byId("window").value];
  const layer = byId("layer").valueAsNumber;
  const sheet = window * data.layers.length + layer;
  const [bins, labels] = [binsOfSheet.get(sheet) ?? [], expanded(level.labels)];
  shown = { level, sheet, bins, labels, regions: strips(data.edges, bins, (bin) => labels[bin]) };
  if (picked >= level.figures.length) picked = null;

  const isOwn = level === data.levels[data.own];
  byId("level").nextSibling.value = counted(level.figures.length, "region") + (isOwn ? " (the result)" : "");
  byId("window").nextSibling.value = windowCaption;
  byId("layer").nextSibling.value = data.layers[layer];
  byId("regions").replaceChildren(...level.figures.map((_, label) => button(label)));
  byId("status").textContent = level.figures.length > 1 ? status() : "";
  byId("verdicts").hidden = !level.boundaries;
  byId("warnings").replaceChildren(...paragraphs(level.warnings));
  const sample = `The tracks are ${counted(data.tracks.length, "segment")}, drawn whole. Regions take turns to give one, so the tracks do not show where data are dense.`;
  byId("notes").replaceChildren(...paragraphs([...data.notes, ...(byId("tracks").checked ? [sample] : [])]));
  byId("place").textContent = bins.length ? "" : "No sample lies in this window and layer.";
  describeWater();
  drawLines();
  showPicked();
}

// Returns the position under the pointer, or null off the map.
function positionOf(event) {
  const corner = view.el.getBoundingClientRect();
  const [sx, sy] = [event.clientX - corner.left, event.clientY - corner.top];
  if (!view.frame.bbox.contains(sx, sy)) return null;
  const [x, y] = unproject(view.frame.x_scale.invert(sx), view.frame.y_scale.invert(sy));
  return !sphere || (Math.abs(y) <= 90 && Math.abs(x - centre) <= 180) ? [x, y] : null;
}

// Says what lies at a position, and returns its region or null.
function readOut(x, y) {
  const bin = binAt(data.edges, shown.bins, x, y);
  const label = shown.labels[bin];
  let found = bin === undefined ? "no samples" : `${nameOf(label)}, ${counted(data.samples[bin], "sample")} in the bin`;
  const share = plume ? sharesNow()[waterBinAt(x, y)] : undefined;
  if (share !== undefined) found += `; ${percent(share)} of the water in the model's bin`;
  byId("place").textContent = `${spellPlace(x, y)}: ${found}`;
  return label >= 0 ? label : null;
}

function hover(event) {
  const position = positionOf(event);
  const label = position && readOut(...position);
  if (picked === null) describe(label);
}

let pressed;

function click(event) {
  const isDrag = Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) > 4;
  const position = positionOf(event);
  if (isDrag || !position) return;
  if (byId("water").checked) release(...position);
  else pick(readOut(...position));
}

byId("map").addEventListener("pointerdown", (event) => (pressed = event), true);
byId("map").addEventListener("pointermove", hover, true);
byId("map").addEventListener("click", click, true);
// Inside another page, the wheel scrolls that page until the reader has touched the map.
if (top !== self) byId("map").addEventListener("wheel", (event) => pressed || event.stopPropagation(), true);

for (const [id, choices] of Object.entries({ level: data.levels, window: data.windows, layer: data.layers })) {
  byId(id).max = choices.length - 1;
  byId(id).disabled = choices.length === 1;
}
byId("level").value = data.own;
byId("window").parentNode.hidden = !data.windows[0][1];
byId("layer").parentNode.hidden = !data.layers[0];
byId("tracks").parentNode.hidden = !data.tracks.length;
byId("water").parentNode.hidden = !water;
if (water) byId("lags").max = water.times.length - 1;
document.querySelector("form").addEventListener("input", update);
drawGround();
update();
await view.ready;
document.body.dataset.ready = "";
