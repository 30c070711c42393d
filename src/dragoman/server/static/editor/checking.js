// Run the checks of finished text on each edit.

import { post, withRetries } from "../api.js";

export class Checking {
  #doc;
  #signal;
  #checks = new Map(); // The promise of each row's check that is under way.

  constructor(doc, signal) {
    this.#doc = doc;
    this.#signal = signal;
  }

  // Check the edits that were made just before a reload, or while the server was away.
  async catchUp() {
    for (const row of this.#doc.rows) {
      if (needsCheck(row)) await this.check(row);
    }
  }

  // Return a promise that settles once the row's text has been checked.
  check(row) {
    if (!this.#checks.has(row)) {
      const check = this.#checkUntilCurrent(row).finally(() => this.#checks.delete(row));
      this.#checks.set(row, check);
    }
    return this.#checks.get(row);
  }

  async #checkUntilCurrent(row) {
    while (needsCheck(row)) {
      const pair = row.pair;
      const reasons = await this.#request(pair);
      if (this.#signal.aborted) return;
      if (row.edit?.text === pair.target) this.#doc.setWork(row, { edit: { ...row.edit, reasons, isChecked: true } });
    }
  }

  async #request(pair) {
    try {
      const send = () => post("editor/check", { ...this.#doc.languages, row: pair }, this.#signal);
      const reply = await withRetries(send);
      return reply.reasons;
    } catch (error) {
      return [{ kind: "unchecked", message: `It couldn't be checked. ${error.message}` }];
    }
  }
}

function needsCheck(row) {
  return Boolean(row.edit) && !row.edit.isChecked && !row.isEmpty;
}
