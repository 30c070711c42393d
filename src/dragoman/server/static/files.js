// Translate files one after another, each with a card for its progress and its result.

import { call } from "./api.js";
import { element } from "./words.js";

const PROGRESS_MILLISECONDS = 500;
const cards = document.getElementById("files"), template = document.getElementById("card");
let queue = Promise.resolve();

export function upload(files, choices) {
  const jobs = [...files].map((file) => ({ file, card: template.content.firstElementChild.cloneNode(true) }));
  if (!jobs.length) return;
  cards.prepend(...jobs.map(({ card }) => card));
  cards.parentElement.hidden = false;
  for (const { file, card } of jobs) {
    card.querySelector(".status").textContent = `${file.name} is waiting…`;
    queue = queue.then(() => translate(file, card, choices));
  }
  reveal(jobs[0].card);
}

async function translate(file, card, choices) {
  const status = card.querySelector(".status"), bar = card.querySelector("progress"), body = new FormData();
  const progress = [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(16)).join("");
  for (const field of Object.entries({ ...choices, progress, file })) body.append(...field);
  status.textContent = `Translating ${file.name}…`;
  bar.hidden = false;
  const asking = setInterval(async () => {
    const { done, total } = await call(`progress/${progress}`).catch(() => ({}));
    if (total) bar.value = done / total;
  }, PROGRESS_MILLISECONDS);
  try {
    const reply = await call("translate_file", { method: "POST", body });
    status.replaceChildren(link(file, reply.translatedFileUrl, status));
    showReview(card, reply);
  } catch (error) {
    fail(status, `${file.name}: ${error.message}`);
  }
  clearInterval(asking);
  bar.hidden = true;
  reveal(card);
}

function link(file, address, status) {
  const href = `download_file/${address.split("/").pop()}`;  // Relative, so that it works behind any proxy.
  const made = element("a", `Download the translation of ${file.name}`, { href });
  made.addEventListener("click", async (event) => {
    event.preventDefault();  // If it has expired, following it would leave the page.
    if ((await fetch(href).catch(() => null))?.ok) location.assign(href);
    else fail(status, `The translation of ${file.name} has expired. Send the file again.`);
  });
  return made;
}

function showReview(card, { summary, doubtful, warnings = [] }) {
  const table = card.querySelector("table");
  card.querySelector(".summary").textContent = summary;
  card.querySelector(".warnings").append(...warnings.map((warning) => element("li", warning)));
  table.hidden = !doubtful.length;
  for (const { line, source, text, confidence } of doubtful) {
    table.tBodies[0].insertRow().append(...[line, source, text, confidence].map((cell) => element("td", cell, { dir: "auto" })));
  }
}

const fail = (status, textContent) => Object.assign(status, { className: "status problem", textContent });
const reveal = (card) => card.querySelector(".status").scrollIntoView({ block: "nearest" });
