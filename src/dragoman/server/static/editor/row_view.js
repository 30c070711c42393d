// Show one row: its number, its source, its translation, its state and its reasons.

import { fromTemplate, setItems, setText } from "../dom.js";
import { writeText } from "./caret.js";
import { Chips } from "./chips.js";

export class RowView {
  root = fromTemplate("row");
  target = this.root.querySelector(".target");
  #shownText;

  constructor(row, doc) {
    this.row = row;
    const source = this.root.querySelector(".source");
    const notes = this.root.querySelector(".notes");
    this.root.ariaLabel = `Row ${row.number}`;
    this.root.dataset.number = row.number;
    this.root.querySelector(".number").textContent = row.number;
    this.root.querySelector(".context").textContent = row.fields.context;
    source.append(...new Chips(row).toNodes(row.source));
    source.lang = doc.languages.source;
    source.id = `source-${row.number}`;
    notes.id = `notes-${row.number}`;
    this.target.lang = doc.languages.target;
    this.target.ariaLabel = `Translation of row ${row.number}`;
    this.target.setAttribute("aria-describedby", `${source.id} ${notes.id}`);
    this.render();
  }

  render() {
    if (this.row.text !== this.#shownText) this.renderText();
    this.renderState();
  }

  renderText() {
    this.#shownText = this.row.text;
    writeText(this.target, new Chips(this.row).toNodes(this.row.text));
  }

  renderState() {
    const row = this.row;
    const messages = row.reasons.map((reason) => reason.message);
    this.root.classList.toggle("marked", row.isMarked);
    this.root.classList.toggle("confirmed", row.isConfirmed);
    setText(this.root.querySelector(".state"), describeState(row));
    setItems(this.root.querySelector(".reasons"), row.notice ? [...messages, row.notice] : messages);
  }
}

function describeState(row) {
  const states = [describeOrigin(row)];
  if (row.shared) states.push(row.shared === row.text ? "Saved on the server" : "The server has an earlier wording");
  if (row.isMarked) states.unshift("Needs review");
  return states.filter(Boolean).join(" · ");
}

function describeOrigin(row) {
  if (row.isConfirmed) return "Confirmed";
  if (row.edit) return "Edited";
  if (row.leader) return `As row ${row.leader.number}`;
  if (row.fields.isKept) return "From the file";
  if (row.guided?.draft) return "Guided by your rows";
  if (row.draft.origin === "memory") return "From the memory";
  if (row.draft.origin === "guided") return "Guided by the memory";
  return "";
}
