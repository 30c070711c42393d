// Weights are [layer][head][query][key], in thousandths. Users' text enters the page through textContent alone.
const MEAN = -1;
const FAINTEST = 10; // Below this, a line is drawn only for the token that is pointed at.
const find = (selector) => document.querySelector(selector);
const chosen = { ...START };
let shown; // The [query][key] weights of the chosen head.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function weightsOf(layer, head) {
  const heads = KINDS[chosen.kind].weights[layer];
  if (head !== MEAN) return heads[head];
  return heads[0].map((row, q) => row.map((_, k) => heads.reduce((sum, each) => sum + each[q][k], 0) / heads.length));
}

function thumbnail(layer, head) {
  const weights = weightsOf(layer, head);
  const canvas = element("canvas", { width: weights[0].length, height: weights.length });
  const image = new ImageData(canvas.width, canvas.height);
  // The root shows faint weights, which would be lost at this size.
  weights.flat().forEach((weight, index) => image.data.set([0, 130, 200, 255 * Math.sqrt(weight / 1000)], 4 * index));
  canvas.getContext("2d").putImageData(image, 0, 0);
  const name = `Layer ${layer + 1}, ${head === MEAN ? "mean of the heads" : `head ${head + 1}`}`;
  const button = element("button", { title: name, ariaLabel: name, onclick: () => choose({ layer, head }) }, canvas);
  Object.assign(button.dataset, { layer, head });
  return button;
}

function tokenButtons(side) {
  return KINDS[chosen.kind][side].map((token, index) => {
    const point = () => draw(side, index);
    const handlers = { onpointerenter: point, onfocus: point, onclick: point, onblur: () => draw() };
    return element("button", handlers, element("bdi", { textContent: token }), element("data"));
  });
}

function showKind() {
  const kind = KINDS[chosen.kind];
  const layers = [...kind.weights.keys()];
  const heads = [...kind.weights[0].keys(), MEAN];
  const name = (head) => (head === MEAN ? "Mean" : `${head + 1}`);
  const row = (heading, cells) => element("tr", {}, element("th", { textContent: heading }), ...cells);
  find("#about").textContent = kind.about;
  find("#layer").replaceChildren(...layers.map((layer) => new Option(layer + 1, layer)));
  find("#head").replaceChildren(...heads.map((head) => new Option(name(head), head)));
  find("#heads").style.setProperty("--side", `${Math.max(36, Math.min(110, 500 / heads.length))}px`);
  find("#heads").replaceChildren(
    row("Head", heads.map((head) => element("th", { textContent: name(head) }))),
    ...layers.map((layer) => row(`Layer ${layer + 1}`, heads.map((head) => element("td", {}, thumbnail(layer, head))))),
  );
  for (const side of ["queries", "keys"]) find(`#${side}`).replaceChildren(...tokenButtons(side));
  const rows = Math.max(kind.queries.length, kind.keys.length);
  find("#links svg").setAttribute("viewBox", `0 0 1 ${rows}`);
  find("#links svg").style.height = `calc(${rows} * var(--row))`;
}

function line(query, key, weight) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", "path");
  made.setAttribute("d", `M0 ${query + 0.5} L1 ${key + 0.5}`);
  made.setAttribute("vector-effect", "non-scaling-stroke");
  made.setAttribute("stroke-opacity", weight / 1000);
  return made;
}

// With no arguments, draw every token's lines. With them, only those of one token, and its weights as numbers.
function draw(side, index) {
  const lines = document.createDocumentFragment();
  shown.forEach((row, query) =>
    row.forEach((weight, key) => {
      const wanted = side ? index === (side === "queries" ? query : key) : weight >= FAINTEST;
      if (wanted && weight) lines.append(line(query, key, weight));
    }),
  );
  find("#links svg").replaceChildren(lines);
  for (const each of ["queries", "keys"]) {
    [...find(`#${each}`).children].forEach((button, other) => {
      const weight = !side || side === each ? null : side === "queries" ? shown[index][other] : shown[other][index];
      button.style.setProperty("--weight", (weight ?? 0) / 1000);
      button.lastChild.textContent = weight === null ? "" : `${Math.round(weight / 10)}%`;
      button.ariaCurrent = side === each && index === other ? "true" : null;
    });
  }
}

function choose(changes) {
  Object.assign(chosen, changes);
  chosen.layer = Math.min(chosen.layer, KINDS[chosen.kind].weights.length - 1);
  if ("kind" in changes) showKind();
  for (const name of ["kind", "layer", "head"]) find(`#${name}`).value = chosen[name];
  for (const button of document.querySelectorAll("#heads button")) {
    button.ariaPressed = +button.dataset.layer === chosen.layer && +button.dataset.head === chosen.head;
  }
  shown = weightsOf(chosen.layer, chosen.head);
  draw();
}

find("#kind").onchange = (event) => choose({ kind: event.target.value });
for (const name of ["layer", "head"]) find(`#${name}`).onchange = (event) => choose({ [name]: +event.target.value });
find("#links").onpointerleave = (event) => event.pointerType === "mouse" && draw();
choose(START);
addEventListener("pageshow", () => choose({})); // After Back, a browser may have restored the selectors alone.
