// Show a document's rows in order, as they arrive, and hide those that a filter or a search leaves out.

import { withoutMarkers } from "../documents/markers.js";
import { element, pause } from "../dom.js";
import { RowView } from "./row_view.js";

// The browser lays out only the groups that are in view, and gets a turn after each group is made.
const ROWS_PER_GROUP = 50;

const FILTERS = {
  all: () => true,
  marked: (row) => row.isMarked,
  unconfirmed: (row) => !row.isConfirmed,
  edited: (row) => Boolean(row.edit),
};

// It sends "change" when other rows are shown.
export class RowList extends EventTarget {
  views = [];
  #doc;
  #root;
  #signal;
  #filter = FILTERS.all;
  #query = "";
  #isGrowing = false;

  constructor(doc, root, signal) {
    super();
    this.#doc = doc;
    this.#root = root;
    this.#signal = signal;
    doc.addEventListener("rows", () => this.grow(), { signal });
  }

  viewOf(row) {
    return this.views[row.number - 1];
  }

  viewAt(node) {
    return this.views[node.closest(".row")?.dataset.number - 1];
  }

  get shownCount() {
    return this.views.filter((view) => !view.root.hidden).length;
  }

  // Return the nearest shown view after this one, or before it if `step` is -1, whose row passes a test.
  next(view, step, test = () => true) {
    const start = view ? view.row.number - 1 + step : 0;
    for (let index = start; this.views[index]; index += step) {
      const candidate = this.views[index];
      if (!candidate.root.hidden && test(candidate.row)) return candidate;
    }
    return undefined;
  }

  // A row stays until the next call, even if it no longer passes, so that none goes from under the person's hands.
  filter(name, query) {
    this.#filter = FILTERS[name];
    this.#query = forSearch(query.trim());
    for (const view of this.views) view.root.hidden = !this.#passes(view.row);
    for (const group of this.#root.children) this.#fit(group);
    this.dispatchEvent(new Event("change"));
  }

  reveal(view) {
    view.root.hidden = false;
    this.#fit(view.root.parentElement);
  }

  async grow() {
    if (this.#isGrowing) return;
    this.#isGrowing = true;
    while (this.views.length < this.#doc.rows.length && !this.#signal.aborted) {
      this.#fillLastGroup();
      this.dispatchEvent(new Event("change"));
      await pause();
    }
    this.#isGrowing = false;
  }

  #fillLastGroup() {
    if (this.views.length % ROWS_PER_GROUP === 0) this.#root.append(element("div", "", { className: "group" }));
    const group = this.#root.lastElementChild;
    const room = ROWS_PER_GROUP - group.childElementCount;
    for (const row of this.#doc.rows.slice(this.views.length, this.views.length + room)) {
      const view = new RowView(row, this.#doc);
      view.root.hidden = !this.#passes(row);
      this.views.push(view);
      group.append(view.root);
    }
    this.#fit(group);
  }

  // Tell the style sheet how many rows a group shows, from which it guesses the height of one that is out of view.
  #fit(group) {
    const count = [...group.children].filter((root) => !root.hidden).length;
    group.hidden = count === 0;
    group.style.setProperty("--rows", count);
  }

  #passes(row) {
    if (!this.#filter(row)) return false;
    return !this.#query || forSearch(`${row.source}\n${row.text}\n${row.fields.context}`).includes(this.#query);
  }
}

function forSearch(text) {
  return withoutMarkers(text).normalize("NFKC").toLowerCase();
}
