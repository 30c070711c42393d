// Let confirmed rows guide the untouched rows that are near them, as a memory's matches would.

import { post } from "../api.js";
import { pause } from "../dom.js";
import { Words } from "./similarity.js";

const MAX_GUIDES = 4; // For one row.
const MIN_SIMILARITY = 0.3; // The server decides which of these really guide.
const NEAR_SIMILARITY = 0.5; // A row that has no nearer guide is then guided at once, however far below it is.
const ROWS_AHEAD = 10; // Other rows are guided when the person comes this close.
const ROWS_PER_REQUEST = 4; // A completion mustn't wait long behind one of these requests.
const ROWS_PER_PAUSE = 250;

export class Guidance {
  #doc;
  #signal;
  #words = new Map(); // By row.
  #waitingRows = new Set();
  #isWorking = false;

  constructor(doc, signal) {
    this.#doc = doc;
    this.#signal = signal;
  }

  // Return the confirmed rows that are nearest to a row, as { row, similarity }, the nearest first.
  nearest(row) {
    const matches = [];
    for (const other of this.#doc.rows) {
      if (other === row || !other.edit || !other.isConfirmed || other !== other.equals.leader) continue;
      const similarity = this.#similarity(row, other, MIN_SIMILARITY);
      if (similarity) matches.push({ row: other, similarity });
    }
    matches.sort((a, b) => b.similarity - a.similarity || b.row.edit.time - a.row.edit.time);
    return matches.slice(0, MAX_GUIDES);
  }

  guidesOf(row) {
    return this.nearest(row).map((match) => match.row.pair);
  }

  // The person has come to a row.
  lookAhead(row) {
    this.#update(this.#doc.rows.slice(row.number, row.number + ROWS_AHEAD));
  }

  // A row has been confirmed, or no longer is.
  async learnFrom(changed) {
    this.lookAhead(changed);
    const quotedSource = JSON.stringify(changed.source);
    for (const row of this.#doc.rows) {
      if (row.number % ROWS_PER_PAUSE === 0) await pause();
      const wasGuided = row.guided?.guides.includes(quotedSource);
      const similarity = row.number > changed.number ? this.#similarity(row, changed, NEAR_SIMILARITY) : 0;
      if (wasGuided || similarity > (row.guided?.similarity ?? 0)) this.#update([row]);
    }
  }

  #similarity(row, other, minimum) {
    return this.#wordsOf(row).similarity(this.#wordsOf(other), minimum);
  }

  #wordsOf(row) {
    if (!this.#words.has(row)) this.#words.set(row, new Words(row.source));
    return this.#words.get(row);
  }

  #mayChange(row) {
    const isUntouched = !row.edit && !row.leader && row !== this.#doc.activeRow;
    return isUntouched && row.fields.canRedraft && row.firstDraft.origin !== "memory";
  }

  async #update(rows) {
    for (const row of rows) this.#waitingRows.add(row);
    if (this.#isWorking) return;
    this.#isWorking = true;
    while (this.#waitingRows.size > 0 && !this.#signal.aborted) {
      try {
        await this.#redraft(await this.#takeStaleRows());
      } catch {
        // The drafts stand as they are. They are tried again when the person comes near.
        this.#waitingRows.clear();
      }
    }
    this.#isWorking = false;
  }

  // Take the waiting rows whose guides have changed, each as { row, guides, similarity }. The closest go first.
  async #takeStaleRows() {
    const distance = (row) => Math.abs(row.number - (this.#doc.activeRow?.number ?? 0));
    const stale = [];
    for (const row of [...this.#waitingRows].sort((a, b) => distance(a) - distance(b))) {
      if (stale.length === ROWS_PER_REQUEST) break;
      await pause();
      this.#waitingRows.delete(row);
      if (!this.#mayChange(row)) continue;
      const matches = this.nearest(row);
      const guides = matches.map((match) => match.row.pair);
      if (guides.length === 0 && row.guided) {
        this.#doc.setWork(row, { guided: null });
      } else if (guides.length > 0 && JSON.stringify(guides) !== row.guided?.guides) {
        stale.push({ row, guides, similarity: matches[0].similarity });
      }
    }
    return stale;
  }

  async #redraft(stale) {
    if (stale.length === 0) return;
    const rows = stale.map(({ row }) => ({ source: row.source, context: row.fields.context }));
    const allGuides = stale.flatMap(({ guides }) => guides);
    const replies = await post("editor/drafts", { ...this.#doc.languages, rows, guides: allGuides }, this.#signal);
    for (const [index, { row, guides, similarity }] of stale.entries()) {
      if (!this.#mayChange(row)) continue; // The person has come to it meanwhile.
      const [draft] = replies[index].drafts;
      const guided = { draft: draft.origin === "model" ? null : draft, guides: JSON.stringify(guides), similarity };
      this.#doc.setWork(row, { guided });
    }
  }
}
