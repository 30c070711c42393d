// Translate files one after another, each with a card for its progress and its result.

import { call } from "./api.js";
import { byId, element } from "./dom.js";

const PROGRESS_MILLISECONDS = 500;

let queue = Promise.resolve(); // It settles when the last file has been translated.

// Queue files for translation. `fields` has the languages and the API key.
export function upload(files, fields) {
  const cards = [...files].map((file) => new FileCard(file));
  if (cards.length === 0) return;
  const list = byId("files");
  list.prepend(...cards.map((card) => card.root));
  list.parentElement.hidden = false;
  for (const card of cards) {
    card.showStatus(`${card.file.name} is waiting…`);
    queue = queue.then(() => translateFile(card, fields));
  }
  cards[0].scrollIntoView();
}

async function translateFile(card, fields) {
  const progressName = randomName();
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  body.append("progress", progressName);
  body.append("file", card.file);

  card.showStatus(`Translating ${card.file.name}…`);
  card.progressBar.hidden = false;
  const progressTimer = setInterval(() => pollProgress(progressName, card.progressBar), PROGRESS_MILLISECONDS);
  try {
    card.showResult(await call("translate_file", { method: "POST", body }));
  } catch (error) {
    card.showProblem(`${card.file.name}: ${error.message}`);
  }
  clearInterval(progressTimer);
  card.progressBar.hidden = true;
  card.scrollIntoView();
}

function randomName() {
  const numbers = crypto.getRandomValues(new Uint32Array(4));
  return [...numbers].map((number) => number.toString(16)).join("");
}

async function pollProgress(name, progressBar) {
  try {
    const { done, total } = await call(`progress/${name}`);
    if (total) progressBar.value = done / total;
  } catch {
    // If the server is in trouble, the upload itself will say so.
  }
}

async function isAvailable(address) {
  try {
    const response = await fetch(address);
    return response.ok;
  } catch {
    return false;
  }
}

// The part of the page that shows one file.
class FileCard {
  #status;

  constructor(file) {
    this.file = file;
    this.root = byId("card").content.firstElementChild.cloneNode(true);
    this.progressBar = this.root.querySelector("progress");
    this.#status = this.root.querySelector(".status");
  }

  scrollIntoView() {
    this.#status.scrollIntoView({ block: "nearest" });
  }

  showStatus(message) {
    this.#status.textContent = message;
  }

  showProblem(message) {
    this.#status.classList.add("problem");
    this.showStatus(message);
  }

  showResult({ translatedFileUrl, summary, doubtful, warnings = [] }) {
    this.#status.replaceChildren(this.#downloadLink(translatedFileUrl));
    this.root.querySelector(".summary").textContent = summary;
    this.root.querySelector(".warnings").append(...warnings.map((warning) => element("li", warning)));

    const table = this.root.querySelector("table");
    table.hidden = doubtful.length === 0;
    for (const { line, source, text, reasons } of doubtful) {
      const why = reasons.map((reason) => reason.message).join(" ");
      const cells = [line, source, text, why].map((value) => element("td", value, { dir: "auto" }));
      table.tBodies[0].insertRow().append(...cells);
    }
  }

  #downloadLink(url) {
    const token = url.split("/").pop();
    const href = `download_file/${token}`; // It is relative, so that it works behind any proxy.
    const link = element("a", `Download the translation of ${this.file.name}`, { href });
    link.addEventListener("click", async (event) => {
      event.preventDefault(); // If the file has expired, following the link would leave the page.
      if (await isAvailable(href)) {
        location.assign(href);
      } else {
        this.showProblem(`The translation of ${this.file.name} has expired. Send the file again.`);
      }
    });
    return link;
  }
}
