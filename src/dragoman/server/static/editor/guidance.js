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
  #prepared; // { row, text, guided }: the next row's draft, should this row be confirmed with this text.

  constructor(doc, signal) {
    this.#doc = doc;
    this.#signal = signal;
  }

  // Return the confirmed rows that are nearest to a row, as { row, similarity }, the nearest first.
  // `supposed` is a row that counts as confirmed just now.
  nearest(row, supposed) {
    const timeOf = (match) => (match.row === supposed ? Infinity : match.row.edit.time);
    const matches = [];
    for (const other of this.#doc.rows) {
      const isGuide = other === supposed || (other.isConfirmed && other === other.equals.leader);
      if (other === row || !isGuide) continue;
      const similarity = this.#similarity(row, other, MIN_SIMILARITY);
      if (similarity) matches.push({ row: other, similarity });
    }
    matches.sort((a, b) => b.similarity - a.similarity || timeOf(b) - timeOf(a));
    return matches.slice(0, MAX_GUIDES);
  }

  guidesOf(row) {
    return this.nearest(row).map((match) => match.row.pair);
  }

  // The person has come to a row.
  lookAhead(row) {
    this.#update(this.#doc.rows.slice(row.number, row.number + ROWS_AHEAD));
  }

  // Confirming a row takes the person into the next, which then mustn't change. So its draft is made beforehand.
  async prepareNext(row) {
    const next = this.#doc.rows[row.number];
    if (!next || row.isEmpty || !this.#mayChange(next)) return;
    const matches = this.nearest(next, row);
    if (!matches.some((match) => match.row === row)) return;
    const text = row.text;
    try {
      const [guided] = await this.#fetchGuided([asJob(next, matches)]);
      this.#prepared = { row, text, guided };
    } catch {
      // The next row will offer that draft among its alternatives.
    }
  }

  // A row is being confirmed, and the person hasn't left it yet.
  usePrepared(row) {
    const next = this.#doc.rows[row.number];
    const fits = this.#prepared?.row === row && this.#prepared.text === row.text;
    if (fits && this.#mayChange(next)) this.#doc.setWork(next, { guided: this.#prepared.guided });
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
        await this.#redraft(await this.#takeJobs());
      } catch {
        // The drafts stand as they are. They are tried again when the person comes near.
        this.#waitingRows.clear();
      }
    }
    this.#isWorking = false;
  }

  // Return a job for each of the next waiting rows whose guides have changed. The closest to the person go first.
  async #takeJobs() {
    const distance = (row) => Math.abs(row.number - (this.#doc.activeRow?.number ?? 0));
    const jobs = [];
    for (const row of [...this.#waitingRows].sort((a, b) => distance(a) - distance(b))) {
      if (jobs.length === ROWS_PER_REQUEST) break;
      await pause();
      this.#waitingRows.delete(row);
      if (!this.#mayChange(row)) continue;
      const job = asJob(row, this.nearest(row));
      if (job.guides.length === 0 && row.guided) {
        this.#doc.setWork(row, { guided: null });
      } else if (job.guides.length > 0 && JSON.stringify(job.guides) !== row.guided?.guides) {
        jobs.push(job);
      }
    }
    return jobs;
  }

  async #redraft(jobs) {
    if (jobs.length === 0) return;
    const results = await this.#fetchGuided(jobs);
    for (const [index, { row }] of jobs.entries()) {
      // The person may have come to it meanwhile.
      if (this.#mayChange(row)) this.#doc.setWork(row, { guided: results[index] });
    }
  }

  // Return what each job's row is to have as `guided`.
  async #fetchGuided(jobs) {
    const rows = jobs.map(({ row }) => row.query);
    const allGuides = jobs.flatMap((job) => job.guides);
    const replies = await post("editor/drafts", { ...this.#doc.languages, rows, guides: allGuides }, this.#signal);
    return jobs.map(({ row, guides, similarity }, index) => {
      const [draft] = replies[index].drafts;
      const isNew = draft.origin !== "model" && draft.text !== row.firstDraft.text;
      return { draft: isNew ? draft : null, guides: JSON.stringify(guides), similarity };
    });
  }
}

function asJob(row, matches) {
  return { row, guides: matches.map((match) => match.row.pair), similarity: matches[0]?.similarity };
}
