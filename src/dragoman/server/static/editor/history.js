// Undo and redo, across the rows of a document.

const TYPING_RUN_MILLISECONDS = 1000; // Keys that follow each other more closely are undone together.

export class History {
  #doc;
  #done = []; // Each step has a row, and the edit that undoing gives it.
  #undone = [];

  constructor(doc, signal) {
    this.#doc = doc;
    doc.addEventListener("rewritten", (event) => this.#forget(event.detail), { signal });
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  // Give a row an edit, or null for its draft, as a step that can be undone.
  setEdit(row, edit, { isTyping = false } = {}) {
    const last = this.#done.at(-1);
    const typingTime = isTyping ? Date.now() : undefined;
    if (last?.row === row && typingTime - last.typingTime < TYPING_RUN_MILLISECONDS) {
      last.typingTime = typingTime;
    } else {
      this.#done.push({ row, edit: row.edit, typingTime });
    }
    this.#undone = [];
    this.#doc.setWork(row, { edit });
  }

  // This method and the next return the row that they changed, if any.
  undo() {
    return this.#move(this.#done, this.#undone);
  }

  redo() {
    return this.#move(this.#undone, this.#done);
  }

  // Undoing a step from before another tab's edit would erase that edit.
  #forget(row) {
    this.#done = this.#done.filter((step) => step.row !== row);
    this.#undone = this.#undone.filter((step) => step.row !== row);
  }

  #move(from, to) {
    if (from.length === 0) return undefined;
    const { row, edit } = from.pop();
    to.push({ row, edit: row.edit });
    this.#doc.setWork(row, { edit });
    return row;
  }
}
