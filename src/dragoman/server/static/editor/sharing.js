// Save confirmed rows as the server's corrections, which everyone gets, and withdraw them.

import { post } from "../api.js";
import { server } from "../server.js";

export class Sharing {
  #doc;
  #report;
  #queue = Promise.resolve(); // The server must get a row's changes in their order.

  // `report` is given a row and a message about it, which is empty if all went well.
  constructor(doc, report) {
    this.#doc = doc;
    this.#report = report;
  }

  // Bring the server up to date with a row that has been confirmed, or whose confirmation has been taken back.
  update(row) {
    this.#enqueue(row, async () => {
      const text = row.text;
      const isConfirmed = row.isConfirmed;
      if (isConfirmed && row.shared === text) return;
      if (row.shared) await this.#withdrawOwn(row);
      if (!isConfirmed || !this.#doc.details.shares) return;
      await this.#send("suggest", row, text);
      this.#doc.setWork(row, { shared: text });
    });
  }

  // Withdraw the row's own correction, or else the one that its draft came from.
  withdraw(row) {
    this.#enqueue(row, async () => {
      let wasThere = true;
      if (row.shared) {
        await this.#withdrawOwn(row);
      } else {
        wasThere = await this.#send("withdraw", row, row.firstDraft.text);
      }
      if (!wasThere) return "The server has no such correction. The translation may be from one of its memories.";
      return "Withdrawn. The server no longer gives this translation.";
    });
  }

  async #withdrawOwn(row) {
    await this.#send("withdraw", row, row.shared);
    this.#doc.setWork(row, { shared: null });
  }

  // The languages are the document's own, whatever the page's menus say by now.
  async #send(path, row, text) {
    const reply = await post(path, { ...this.#doc.languages, q: row.source, s: text });
    return reply.success;
  }

  #enqueue(row, operation) {
    if (!server.settings?.suggestions) return;
    this.#queue = this.#queue.then(async () => {
      try {
        this.#report(row, (await operation()) ?? "");
      } catch (error) {
        this.#report(row, `The server's corrections haven't changed. ${error.message}`);
      }
    });
  }
}
