// The editor of one document. It joins the rows, the keys and the toolbar to what a person can do.

import { Card } from "../documents/card.js";
import { shelf } from "../documents/shelf.js";
import { fromTemplate, pause, setText } from "../dom.js";
import { ActiveRow } from "./active_row.js";
import { Checking } from "./checking.js";
import { Guidance } from "./guidance.js";
import { History } from "./history.js";
import { COMMAND_OF_INPUT, commandOfKey } from "./keys.js";
import { RowList } from "./row_list.js";
import { Sharing } from "./sharing.js";

const TYPING_PAUSE_MILLISECONDS = 300;

const isMarked = (row) => row.isMarked;

export class Editor {
  #root = fromTemplate("editor");
  #closing = new AbortController();
  #active = null;
  #list;
  #history;
  #guidance;
  #checking;
  #sharing;

  constructor(doc, parent) {
    const { signal } = this.#closing;
    this.doc = doc;
    this.#list = new RowList(doc, this.#find(".rows"), signal);
    this.#history = new History(doc, signal);
    this.#guidance = new Guidance(doc, signal);
    this.#checking = new Checking(doc, signal);
    this.#sharing = new Sharing(doc, this.#find(".shares"), (row, notice) => this.#showNotice(row, notice), signal);

    this.#find(".card-place").append(new Card(doc, shelf, signal).root);
    this.#connect(signal);
    parent.append(this.#root);
    scrollTo(0, 0);
    this.#root.focus({ preventScroll: true });
    this.#renderToolbar();
    this.#list.grow();
    this.#checking.catchUp().then(() => this.#sharing.catchUp());
  }

  close() {
    this.#leaveRow();
    this.#closing.abort();
    this.#root.remove();
  }

  // Commands

  confirmAndGoOn() {
    if (this.#confirm() && !this.nextRow()) this.#say("That was the last row.");
  }

  confirmAndGoToMarked() {
    if (this.#confirm()) this.nextMarked();
  }

  nextRow() {
    return this.#goTo(this.#list.next(this.#active?.view, 1));
  }

  previousRow() {
    return this.#goTo(this.#list.next(this.#active?.view, -1));
  }

  nextMarked() {
    const view = this.#list.next(this.#active?.view, 1, isMarked) ?? this.#list.next(undefined, 1, isMarked);
    if (!this.#goTo(view)) this.#say("None of the rows that are shown needs review.");
  }

  previousMarked() {
    if (!this.#goTo(this.#list.next(this.#active?.view, -1, isMarked))) this.#say("No row above needs review.");
  }

  undo() {
    this.#showStep(this.#history.undo());
  }

  redo() {
    this.#showStep(this.#history.redo());
  }

  fetchChip() {
    this.#active.field.fetchChip();
  }

  acceptCompletion() {
    this.#active.completion.accept();
  }

  dismissCompletion() {
    this.#active.completion.dismiss();
  }

  // Changing rows

  #edit(row, text) {
    this.#history.setEdit(row, row.editedTo(text), { isTyping: true });
    this.#afterPause(row);
  }

  // Do what would be wasted on each key, or on a row that is only passed through.
  async #afterPause(row) {
    const text = row.text;
    await pause(TYPING_PAUSE_MILLISECONDS);
    if (row.text !== text) return;
    this.#checking.check(row);
    if (row === this.doc.activeRow) this.#guidance.prepareNext(row);
  }

  #confirm() {
    const { row } = this.#active;
    if (row.isEmpty) return false;
    this.#history.setEdit(row, row.confirmed({ isForServer: this.#sharing.isWantedFor(row) }));
    this.#guidance.usePrepared(row);
    this.#passOn(row);
    return true;
  }

  #restore(row) {
    this.#history.setEdit(row, null);
    this.#active.field.focus();
    this.#passOn(row);
  }

  #showStep(row) {
    if (!row) return;
    this.#goTo(this.#list.viewOf(row));
    this.#passOn(row);
  }

  // Tell the near rows and the server of a row's new state, once the checks have had their say.
  async #passOn(row) {
    const wasConfirmed = row.isConfirmed;
    await this.#checking.check(row);
    if (wasConfirmed && row.isMarked) this.#say(`Row ${row.number} still needs review: ${row.reasons[0].message}`);
    this.#sharing.update(row);
    this.#guidance.learnFrom(row);
  }

  // Moving

  #goTo(view) {
    if (!view) return false;
    this.#list.reveal(view);
    this.#enterRow(view);
    this.#active.field.focus();
    view.root.scrollIntoView({ block: "nearest" });
    return true;
  }

  #enterRow(view) {
    if (!view || view === this.#active?.view) return;
    const { row } = view;
    const top = view.root.getBoundingClientRect().top;
    this.#leaveRow();
    this.doc.activeRow = row;
    this.#active = new ActiveRow(view, this.doc, this.#guidance, {
      edit: (text) => this.#edit(row, text),
      confirm: () => this.confirmAndGoOn(),
      restore: () => this.#restore(row),
      withdraw: () => this.#sharing.withdraw(row),
    });
    // On a narrow screen the panel stands between the rows, and its move mustn't shift this one.
    scrollBy(0, view.root.getBoundingClientRect().top - top);
    this.#say("");
    this.#guidance.lookAhead(row);
    this.#afterPause(row);
  }

  #leaveRow() {
    this.#active?.leave();
    this.#active = null;
    this.doc.activeRow = null;
  }

  // Events

  #connect(signal) {
    const rows = this.#find(".rows");
    rows.addEventListener("focusin", (event) => this.#enterRow(this.#list.viewAt(event.target)));
    rows.addEventListener("beforeinput", (event) => this.#run(COMMAND_OF_INPUT[event.inputType], event));
    document.addEventListener("keydown", (event) => this.#onKey(event), { signal });
    for (const button of this.#root.querySelectorAll("[data-command]")) {
      button.addEventListener("click", (event) => this.#run(button.dataset.command, event));
    }
    this.#find(".filter").addEventListener("change", () => this.#filter());
    this.#find(".search").addEventListener("input", () => this.#filter());
    this.doc.addEventListener("work", (event) => this.#renderRows(event.detail), { signal });
    this.#list.addEventListener("change", () => this.#renderCount());
    this.doc.addEventListener("rows", () => this.#renderToolbar(), { signal });
  }

  #onKey(event) {
    const isInField = event.target === this.#active?.view.target;
    this.#run(commandOfKey(event, { isInField, hasCompletion: this.#active?.completion.isOffered }), event);
  }

  #run(command, event) {
    if (!command) return;
    event.preventDefault();
    this[command]();
  }

  #filter() {
    this.#leaveRow();
    this.#list.filter(this.#find(".filter").value, this.#find(".search").value);
  }

  // Showing

  #find(selector) {
    return this.#root.querySelector(selector);
  }

  #renderRows(rows) {
    for (const row of rows) {
      if (row === this.#active?.row) {
        this.#active.render();
      } else {
        this.#list.viewOf(row)?.render();
      }
    }
    this.#renderToolbar();
  }

  #renderToolbar() {
    this.#find(".work").hidden = this.doc.rows.length === 0;
    this.#find("[data-command=undo]").disabled = !this.#history.canUndo;
    this.#find("[data-command=redo]").disabled = !this.#history.canRedo;
  }

  #renderCount() {
    const { shownCount, views } = this.#list;
    const count = `${shownCount.toLocaleString()} of ${views.length.toLocaleString()} shown`;
    setText(this.#find(".count"), shownCount < views.length ? count : "");
  }

  #showNotice(row, message) {
    row.notice = message;
    this.#renderRows([row]);
    if (message) this.#say(`Row ${row.number}: ${message}`);
  }

  #say(message) {
    setText(this.#find(".message"), message);
  }
}
