// The documents that this browser has, and their list on the page.

import { byId } from "../dom.js";
import { Card } from "./card.js";
import { ReviewDocument } from "./document.js";
import * as storage from "./storage.js";
import { keepAndTranslate, translate } from "./translating.js";

const NAME_CHARACTERS = 40; // Of typed text.

// It sends "removed" when a document has gone.
class Shelf extends EventTarget {
  #documents = new Map(); // By their ids.
  #otherTabs = new BroadcastChannel("dragoman");

  constructor() {
    super();
    this.#otherTabs.addEventListener("message", (event) => this.#onOtherTab(event.data));
    byId("clear").addEventListener("click", () => this.#askToClear());
    addEventListener("beforeunload", (event) => {
      if (storage.isFailing() && this.#all.some((doc) => doc.hasEdits)) event.preventDefault();
    });
  }

  get #all() {
    return [...this.#documents.values()];
  }

  find(id) {
    return this.#documents.get(id);
  }

  // List the stored documents that aren't listed yet, and go on with those that are unfinished.
  async restore() {
    for (const stored of await storage.readAll()) {
      if (this.find(stored.details.id)) continue;
      const doc = ReviewDocument.restore(stored);
      this.#list(doc);
      if (!doc.details.isComplete) translate(doc);
    }
  }

  addFile(file, languages) {
    return this.#add({ name: file.name, ...languages }, file);
  }

  // Return the document of a typed text. If it has been opened before, in the same languages, it has its edits still.
  addTypedText({ text, source, target, drafts }) {
    const withText = this.#all.filter(({ details }) => details.typedText === text);
    let doc = withText.find(({ details }) => details.source === source && details.target === target);
    doc ??= this.#add({ name: nameOf(text), typedText: text, source, target }, new Blob([text]));
    doc.showDrafts(drafts);
    return doc;
  }

  // Read a document's file in another way. That gives other rows, so a document that has edits stays as well.
  readAgain(doc, choices) {
    const { name, typedText, source, target, encoding, wrapped } = doc.details;
    const again = this.#add({ name, typedText, source, target, encoding, wrapped, ...choices }, doc.file);
    if (location.hash === doc.address) location.replace(again.address);
    if (!doc.hasEdits) this.#remove(doc);
  }

  askToRemove(documents) {
    const edited = documents.filter((doc) => doc.hasEdits);
    const names = edited.map((doc) => doc.name).join(", ");
    if (edited.length > 0 && !confirm(`Remove your edits of ${names} from this browser?`)) return;
    for (const doc of documents) this.#remove(doc);
  }

  async #askToClear() {
    await this.restore(); // Another tab may have added some.
    this.askToRemove(this.#all);
  }

  #add(choices, file) {
    const doc = ReviewDocument.create(choices);
    this.#list(doc);
    keepAndTranslate(doc, file);
    return doc;
  }

  #list(doc) {
    this.#documents.set(doc.id, doc);
    doc.addEventListener("stored", (event) => this.#otherTabs.postMessage({ id: doc.id, work: event.detail }));
    const card = new Card(doc, this, doc.signal);
    doc.signal.addEventListener("abort", () => card.root.remove());
    byId("cards").prepend(card.root);
    byId("documents").hidden = false;
  }

  #remove(doc) {
    this.#otherTabs.postMessage({ id: doc.id, isRemoved: true });
    this.#forget(doc);
  }

  #forget(doc) {
    doc.remove();
    this.#documents.delete(doc.id);
    byId("documents").hidden = this.#documents.size === 0;
    this.dispatchEvent(new CustomEvent("removed", { detail: doc }));
  }

  #onOtherTab({ id, work, isRemoved }) {
    const doc = this.find(id);
    if (doc && work) doc.takeWork([work]);
    if (doc && isRemoved) this.#forget(doc);
  }
}

function nameOf(text) {
  const characters = [...text.trim().replace(/\s+/g, " ")];
  const start = characters.slice(0, NAME_CHARACTERS).join("");
  return characters.length > NAME_CHARACTERS ? `“${start}…”` : `“${start}”`;
}

export const shelf = new Shelf();
