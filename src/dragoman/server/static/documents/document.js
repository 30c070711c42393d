// A document that is being reviewed: its file, its rows, and the work done on them. Each change is stored at once.

import { withPlainNumbers } from "./markers.js";
import { EqualRows, Row } from "./row.js";
import * as storage from "./storage.js";

// It sends "status" when anything has changed, "rows" when it has more rows, "work" with the rows that have changed,
// "stored" with each record of work that it stores, and "rewritten" with a row that another tab has edited.
export class ReviewDocument extends EventTarget {
  rows = [];
  activeRow = null; // The row that the person is in, which nothing else may change.
  problem = ""; // Why its translation has stopped for good.
  delay = ""; // Why its translation is waiting.
  #rowsByKey = new Map();
  #equalsBySource = new Map();
  #shownDrafts = new Map();
  #removal = new AbortController();

  // `details` has what is stored besides the file and the rows: its name, its languages, its progress and so on.
  constructor(details, file) {
    super();
    this.details = details;
    this.file = file;
  }

  static create(choices) {
    const numbers = crypto.getRandomValues(new Uint32Array(4));
    const id = [...numbers].map((number) => number.toString(16)).join("");
    return new ReviewDocument({ ...choices, id, time: Date.now(), nextSegment: 0, isComplete: false, warnings: [] });
  }

  static restore({ details, file, rows, work }) {
    const doc = new ReviewDocument(details, file);
    doc.#shownDrafts = new Map(details.shownDrafts);
    for (const fields of rows) doc.#addRow(fields);
    doc.takeWork(work);
    return doc;
  }

  get id() {
    return this.details.id;
  }

  get name() {
    return this.details.name;
  }

  get address() {
    return `#document=${this.id}`;
  }

  get languages() {
    return { source: this.details.source, target: this.details.target };
  }

  get isTyped() {
    return Boolean(this.details.typedText);
  }

  get hasEdits() {
    return this.rows.some((row) => row.edit);
  }

  // This signal is aborted when the document is removed.
  get signal() {
    return this.#removal.signal;
  }

  // Return the fields by which the server reads the file.
  get uploadFields() {
    const { name, encoding, wrapped = false } = this.details;
    const file = new File([this.file], this.isTyped ? "typed.txt" : name);
    const fields = { file, ...this.languages, wrapped };
    if (encoding) fields.encoding = encoding;
    return fields;
  }

  keepFile(file) {
    this.file = file;
    this.#write({ documents: [this.details], files: [{ id: this.id, file }] });
  }

  remove() {
    this.#removal.abort();
    storage.erase(this.id);
  }

  update(details) {
    Object.assign(this.details, details);
    this.#write({ documents: [this.details] });
    this.#send("status");
  }

  showTrouble({ problem = "", delay = "" }) {
    this.problem = problem;
    this.delay = delay;
    this.#send("status");
  }

  addBlock({ rows, nextSegment }) {
    const records = this.#asRecords(rows);
    for (const fields of records) this.#addRow(fields);
    this.details.nextSegment = nextSegment;
    this.#write({ documents: [this.details], rows: records });
    this.#send("rows");
    this.#send("status");
  }

  // Take the drafts that have changed once the whole document was known, except in rows that the person has been at.
  revise(rows) {
    const revised = [];
    for (const fields of this.#asRecords(rows)) {
      const row = this.#findRow(fields);
      if (!row || row.edit || row === this.activeRow) continue;
      row.fields = fields;
      revised.push(row);
    }
    this.#write({ rows: revised.map((row) => row.fields) });
    this.#sendWork(revised);
  }

  // Begin with these drafts, which are listed as [source, draft], in place of the server's.
  showDrafts(shownDrafts) {
    this.#shownDrafts = new Map(shownDrafts);
    for (const row of this.rows) this.#useShownDraft(row);
    this.update({ shownDrafts });
  }

  // Change some of a row's `work`.
  setWork(row, changes) {
    Object.assign(row, changes);
    const { segment, part, source } = row.fields;
    const record = { id: this.id, segment, part, source, work: row.work };
    this.#write({ work: [record] });
    this.dispatchEvent(new CustomEvent("stored", { detail: record }));
    row.equals.chooseLeader();
    this.#sendWork(row.equals.rows);
  }

  // Take work that is stored already, from an earlier visit or from another tab.
  takeWork(records) {
    const groups = new Set();
    for (const record of records) {
      const row = this.#findRow(record);
      if (!row) continue;
      const isRewritten = row.edit?.time !== record.work.edit?.time;
      Object.assign(row, record.work);
      if (isRewritten) this.dispatchEvent(new CustomEvent("rewritten", { detail: row }));
      groups.add(row.equals);
    }
    for (const equals of groups) equals.chooseLeader();
    this.#sendWork([...groups].flatMap((equals) => equals.rows));
  }

  // Return the server's rows with their keys: the document's id, the segment's number and the place in the segment.
  #asRecords(rows) {
    const records = [];
    for (const fields of rows) {
      const previous = records.at(-1);
      const part = previous?.segment === fields.segment ? previous.part + 1 : 0;
      records.push({ ...fields, id: this.id, part });
    }
    return records;
  }

  #addRow(fields) {
    const sameness = JSON.stringify([withPlainNumbers(fields.source), fields.context]);
    if (!this.#equalsBySource.has(sameness)) this.#equalsBySource.set(sameness, new EqualRows());
    const row = new Row(fields, this.rows.length + 1, this.#equalsBySource.get(sameness));
    this.#useShownDraft(row);
    this.rows.push(row);
    this.#rowsByKey.set(`${fields.segment}.${fields.part}`, row);
  }

  #useShownDraft(row) {
    row.shownDraft = this.#shownDrafts.get(row.source.trim()) ?? null;
  }

  #findRow({ segment, part, source }) {
    const row = this.#rowsByKey.get(`${segment}.${part}`);
    return row?.source === source ? row : undefined;
  }

  #write(recordsByStore) {
    if (this.file && !this.signal.aborted) storage.write(recordsByStore);
  }

  #sendWork(rows) {
    this.dispatchEvent(new CustomEvent("work", { detail: rows }));
    this.#send("status");
  }

  #send(eventName) {
    this.dispatchEvent(new Event(eventName));
  }
}
