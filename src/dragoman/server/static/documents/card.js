// A document's card: its name, its progress, its downloads, and the controls for how its file is read.

import { copyText, fromTemplate, setItems, setText } from "../dom.js";
import { languageName } from "../languages.js";
import { server } from "../server.js";
import { download, makeFile } from "./downloading.js";
import { translate } from "./translating.js";

const ENCODING_ADVICE = /Save it as UTF-8.*--encoding.*/; // The command's advice names an option that the page lacks.

export class Card {
  root = fromTemplate("card");
  #doc;
  #isStale = false;

  // `shelf` removes documents and reads them again. The card follows its document until `signal` is aborted.
  constructor(doc, shelf, signal) {
    this.#doc = doc;
    this.#find(".name").textContent = doc.name;
    this.#find(".open").href = doc.address;
    this.#find(".copy").hidden = !doc.isTyped;
    this.#find(".encoding select").value = doc.details.encoding ?? "";
    this.#find(".wrapped input").checked = Boolean(doc.details.wrapped);

    for (const button of this.root.querySelectorAll("[data-kind]")) {
      button.addEventListener("click", () => this.#deliver(button, () => download(doc, button.dataset.kind)));
    }
    this.#listen(".copy", "click", (button) => this.#deliver(button, () => this.#copy()));
    this.#listen(".retry", "click", () => translate(doc));
    this.#listen(".remove", "click", () => shelf.askToRemove([doc]));
    this.#listen(".encoding select", "change", (menu) => shelf.readAgain(doc, { encoding: menu.value }));
    this.#listen(".wrapped input", "change", (box) => shelf.readAgain(doc, { wrapped: box.checked }));
    doc.addEventListener("status", () => this.#renderSoon(), { signal });
    server.addEventListener("change", () => this.#renderSoon(), { signal });
    this.#render();
  }

  #find(selector) {
    return this.root.querySelector(selector);
  }

  #listen(selector, eventName, handler) {
    const control = this.#find(selector);
    control.addEventListener(eventName, () => handler(control));
  }

  #renderSoon() {
    if (this.#isStale) return;
    this.#isStale = true;
    requestAnimationFrame(() => this.#render());
  }

  #render() {
    this.#isStale = false;
    const { details, problem, rows } = this.#doc;
    const needsEncoding = ENCODING_ADVICE.test(problem);
    setText(this.#find(".languages"), describeLanguages(this.#doc.languages));
    setText(this.#find(".status"), describeStatus(this.#doc));
    setText(this.#find(".problem"), problem.replace(ENCODING_ADVICE, "Choose the encoding that it was saved in."));
    setItems(this.#find(".warnings"), details.warnings);

    const progress = this.#find("progress");
    progress.hidden = details.isComplete || Boolean(problem);
    if (details.segmentCount) progress.value = details.nextSegment / details.segmentCount;

    this.#find(".results").hidden = rows.length === 0;
    this.#find(".retry").hidden = !problem || !details.segmentCount; // Without one, the file is at fault.
    this.#find(".encoding").hidden = !needsEncoding && !details.encoding;
    this.#find(".wrapped").hidden = !details.looksWrapped && !details.wrapped;
  }

  // Run a button's download or copy, and say how it goes. The button stays, whatever happens.
  async #deliver(button, operation) {
    if (button.ariaDisabled === "true") return;
    const outcome = this.#find(".outcome");
    outcome.classList.remove("problem");
    outcome.textContent = this.#doc.details.isComplete ? "Preparing…" : "It follows once all rows are translated.";
    button.ariaDisabled = "true";
    try {
      outcome.textContent = (await operation()) ?? "";
    } catch (error) {
      outcome.classList.add("problem");
      outcome.textContent = `${error.message} Your edits are kept.`;
    }
    button.ariaDisabled = "false";
  }

  async #copy() {
    const file = await makeFile(this.#doc, "document");
    const text = await file.text();
    if (!(await copyText(text.trimEnd()))) throw new Error("The browser didn't allow copying. Press Copy again.");
    return "Copied.";
  }
}

function describeLanguages({ source, target }) {
  if (source === "auto") return `To ${languageName(target)}`;
  return `${languageName(source)} to ${languageName(target)}`;
}

function describeStatus(doc) {
  const { details, rows } = doc;
  if (doc.delay) return `${doc.delay} The translation will go on by itself.`;
  if (!details.isComplete && !doc.problem) return details.segmentCount === undefined ? "Waiting…" : "Translating…";
  if (rows.length === 0) return doc.problem ? "" : "Nothing was translated, because the file has no text to translate.";

  const markedCount = rows.filter((row) => row.isMarked).length;
  const confirmedCount = rows.filter((row) => row.isConfirmed).length;
  const total = `${rows.length.toLocaleString()} ${rows.length === 1 ? "row" : "rows"}`;
  const marked = `${markedCount.toLocaleString()} of ${total} ${markedCount === 1 ? "needs" : "need"} review.`;
  if (confirmedCount === 0) return marked;
  return `${marked} ${confirmedCount.toLocaleString()} confirmed.`;
}
