// Save confirmed rows as the server's corrections, which everyone gets, and withdraw them.

import { post, withRetries } from "../api.js";
import { recall, remember } from "../preferences.js";
import { server } from "../server.js";

const PREFERENCE = "shares-typed-text";
const AMBIGUOUS = "It isn't saved on the server, where it would also replace this source's other contexts.";
const WITHDRAWN = "Withdrawn. The server no longer gives this translation.";
const NO_CORRECTION = "The server has no such correction. The translation may be from one of its memories.";

export class Sharing {
  #doc;
  #box;
  #report;
  #signal;
  #queue = Promise.resolve(); // The server must get a row's changes in their order.

  // `label` holds the box that turns sharing on. `report` is given a row and a notice, which is empty if all is well.
  constructor(doc, label, report, signal) {
    this.#doc = doc;
    this.#box = label.querySelector("input");
    this.#report = report;
    this.#signal = signal;

    // A file may be confidential, so its box is unticked each time that it is opened.
    if (doc.isTyped) {
      this.#box.checked = recall(PREFERENCE) ?? true;
      this.#box.addEventListener("change", () => remember(PREFERENCE, this.#box.checked));
    }
    const showBox = () => (label.hidden = !server.settings?.suggestions);
    server.addEventListener("change", showBox, { signal });
    showBox();
  }

  // Tell whether confirming a row now should leave it on the server.
  isWantedFor(row) {
    return (this.#box.checked && Boolean(server.settings?.suggestions)) || row.shared === row.text;
  }

  // Send what couldn't be sent before a reload.
  catchUp() {
    for (const row of this.#doc.rows) {
      if (wantedText(row) !== row.shared) this.update(row);
    }
  }

  // Bring the server up to date with a row that has been confirmed, or whose confirmation has been taken back.
  update(row) {
    this.#enqueue(row, async () => {
      const text = wantedText(row);
      if (text === row.shared) return "";
      if (row.shared) {
        await this.#send("withdraw", row, row.shared);
        this.#doc.setWork(row, { shared: null });
      }
      if (text === null) return "";
      if (this.#hasOtherContexts(row)) return AMBIGUOUS;
      await this.#send("suggest", row, text);
      this.#doc.setWork(row, { shared: text });
      return "";
    });
  }

  // Withdraw the row's own correction, or else the one that its draft came from.
  withdraw(row) {
    if (row.shared) {
      this.#doc.setWork(row, { withdrawalTime: Date.now() });
      this.update(row);
      this.#enqueue(row, () => (row.shared ? row.notice : WITHDRAWN));
      return;
    }
    this.#enqueue(row, async () => {
      const wasThere = await this.#send("withdraw", row, row.firstDraft.text);
      return wasThere ? WITHDRAWN : NO_CORRECTION;
    });
  }

  #hasOtherContexts(row) {
    return this.#doc.rows.some((other) => other.source === row.source && other.equals !== row.equals);
  }

  // The languages are the document's own, whatever the page's menus say by now.
  async #send(path, row, text) {
    const reply = await post(path, { ...this.#doc.languages, q: row.source, s: text });
    return reply.success;
  }

  // `operation` returns the row's notice. It is tried until the server answers, or the editor is closed.
  #enqueue(row, operation) {
    const onDelay = (error) => {
      this.#signal.throwIfAborted();
      this.#report(row, `The server's corrections haven't changed yet. ${error.message}`);
    };
    this.#queue = this.#queue.then(async () => {
      try {
        this.#report(row, await withRetries(operation, onDelay));
      } catch (error) {
        if (!this.#signal.aborted) this.#report(row, `The server's corrections haven't changed. ${error.message}`);
      }
    });
  }
}

// Return the translation that the server should have of a row, or null.
function wantedText(row) {
  const edit = row.confirmedEdit;
  return edit?.isForServer && edit.time > row.withdrawalTime ? edit.text : null;
}
