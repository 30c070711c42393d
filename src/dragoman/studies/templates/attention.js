// The page defines KINDS and START. Users' text enters the page through textContent alone.
// A kind's weights are indexed by layer, head, query and key, and are in thousandths.
const FULL_WEIGHT = 1000;
const MIN_DRAWN_WEIGHT = 10; // Below this, a line is drawn only for the token that is pointed at.
const MEAN = -1; // As a head's index, this stands for the mean of all the heads.
const SIDES = ["queries", "keys"];
const THUMBNAIL_RGB = [0, 130, 200];
const THUMBNAIL_ROW_PIXELS = 500;
const MIN_THUMBNAIL_PIXELS = 36;
const MAX_THUMBNAIL_PIXELS = 110;

const selection = { ...START }; // The kind, the layer and the head.
let selectedWeights; // Those of the selection, by query and key.

function findOne(selector) {
  return document.querySelector(selector);
}

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Return the weights of one head of the selected kind, by query and key.
function weightsOf(layer, head) {
  const heads = KINDS[selection.kind].weights[layer];
  if (head !== MEAN) return heads[head];
  const meanAt = (query, key) => heads.reduce((sum, weights) => sum + weights[query][key], 0) / heads.length;
  return heads[0].map((row, query) => row.map((_, key) => meanAt(query, key)));
}

// The grid of all heads

function headLabel(head) {
  return head === MEAN ? "Mean" : `${head + 1}`;
}

function thumbnail(weights) {
  const canvas = element("canvas", { width: weights[0].length, height: weights.length });
  const image = new ImageData(canvas.width, canvas.height);
  for (const [index, weight] of weights.flat().entries()) {
    // The square root shows faint weights, which would be lost at this size.
    const alpha = 255 * Math.sqrt(weight / FULL_WEIGHT);
    const pixel = [...THUMBNAIL_RGB, alpha];
    image.data.set(pixel, index * pixel.length);
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function headButton(layer, head) {
  const headName = head === MEAN ? "mean of the heads" : `head ${head + 1}`;
  const title = `Layer ${layer + 1}, ${headName}`;
  const button = element("button", { title, ariaLabel: title }, thumbnail(weightsOf(layer, head)));
  button.dataset.layer = layer;
  button.dataset.head = head;
  button.onclick = () => select({ layer, head });
  return button;
}

function tableRow(heading, cells) {
  return element("tr", {}, element("th", { textContent: heading }), ...cells);
}

function showHeadGrid(layers, heads) {
  const headings = heads.map((head) => element("th", { textContent: headLabel(head) }));
  const rows = [tableRow("Head", headings)];
  for (const layer of layers) {
    const cells = heads.map((head) => element("td", {}, headButton(layer, head)));
    rows.push(tableRow(`Layer ${layer + 1}`, cells));
  }
  const pixels = Math.max(MIN_THUMBNAIL_PIXELS, Math.min(MAX_THUMBNAIL_PIXELS, THUMBNAIL_ROW_PIXELS / heads.length));
  const grid = findOne("#heads");
  grid.style.setProperty("--side", `${pixels}px`);
  grid.style.setProperty("--columns", heads.length);
  grid.replaceChildren(...rows);
}

// The two columns of tokens, and the lines between them

function tokenButton(token, side, index) {
  const button = element("button", {}, element("bdi", { textContent: token }), element("data"));
  const pointAtToken = () => showWeights({ side, index });
  button.onpointerenter = pointAtToken;
  button.onfocus = pointAtToken;
  button.onclick = pointAtToken;
  button.onblur = () => showWeights(null);
  return button;
}

function showTokens(kind) {
  for (const side of SIDES) {
    const buttons = kind[side].map((token, index) => tokenButton(token, side, index));
    findOne(`#${side}`).replaceChildren(...buttons);
  }
  const rowCount = Math.max(kind.queries.length, kind.keys.length);
  const picture = findOne("#links svg");
  picture.setAttribute("viewBox", `0 0 1 ${rowCount}`);
  picture.style.height = `calc(${rowCount} * var(--row))`;
}

// `pointed` is the side and the index of the token that is pointed at, or null.
// With one, only its lines are drawn, and its weights are given as numbers.
function showWeights(pointed) {
  drawLines(pointed);
  for (const side of SIDES) {
    for (const [index, button] of [...findOne(`#${side}`).children].entries()) {
      const weight = weightBetween(pointed, side, index);
      button.style.setProperty("--weight", (weight ?? 0) / FULL_WEIGHT);
      button.lastChild.textContent = weight === null ? "" : `${Math.round((100 * weight) / FULL_WEIGHT)}%`;
      const isPointedAt = pointed?.side === side && pointed.index === index;
      button.ariaCurrent = isPointedAt ? "true" : null;
    }
  }
}

// Return the weight between the pointed token and one of the other side, or else null.
function weightBetween(pointed, side, index) {
  if (!pointed || pointed.side === side) return null;
  if (pointed.side === "queries") return selectedWeights[pointed.index][index];
  return selectedWeights[index][pointed.index];
}

function drawLines(pointed) {
  const lines = document.createDocumentFragment();
  for (const [query, row] of selectedWeights.entries()) {
    for (const [key, weight] of row.entries()) {
      if (isLineDrawn(pointed, query, key, weight)) lines.append(line(query, key, weight));
    }
  }
  findOne("#links svg").replaceChildren(lines);
}

function isLineDrawn(pointed, query, key, weight) {
  if (!pointed) return weight >= MIN_DRAWN_WEIGHT;
  const end = pointed.side === "queries" ? query : key;
  return end === pointed.index && weight > 0;
}

function line(query, key, weight) {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  path.setAttribute("d", `M0 ${query + 0.5} L1 ${key + 0.5}`);
  path.setAttribute("vector-effect", "non-scaling-stroke");
  path.setAttribute("stroke-opacity", weight / FULL_WEIGHT);
  return path;
}

// The selection

function showKind(kind) {
  const layers = [...kind.weights.keys()];
  const heads = [...kind.weights[0].keys(), MEAN];
  findOne("#about").textContent = kind.about;
  findOne("#layer").replaceChildren(...layers.map((layer) => new Option(layer + 1, layer)));
  findOne("#head").replaceChildren(...heads.map((head) => new Option(headLabel(head), head)));
  showHeadGrid(layers, heads);
  showTokens(kind);
}

// Change any of the kind, the layer and the head, and bring the whole page into line with them.
function select(changes) {
  Object.assign(selection, changes);
  const kind = KINDS[selection.kind];
  selection.layer = Math.min(selection.layer, kind.weights.length - 1); // This kind may have fewer layers.
  if ("kind" in changes) showKind(kind);

  findOne("#kind").value = selection.kind;
  findOne("#layer").value = selection.layer;
  findOne("#head").value = selection.head;
  for (const button of document.querySelectorAll("#heads button")) {
    const { layer, head } = button.dataset;
    button.ariaPressed = Number(layer) === selection.layer && Number(head) === selection.head;
  }
  selectedWeights = weightsOf(selection.layer, selection.head);
  showWeights(null);
}

findOne("#kind").onchange = (event) => select({ kind: event.target.value });
findOne("#layer").onchange = (event) => select({ layer: Number(event.target.value) });
findOne("#head").onchange = (event) => select({ head: Number(event.target.value) });
findOne("#links").onpointerleave = (event) => {
  if (event.pointerType === "mouse") showWeights(null);
};
select(START);
addEventListener("pageshow", () => select({})); // After Back, a browser may have restored the menus alone.
