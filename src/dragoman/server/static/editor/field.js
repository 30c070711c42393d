// The field in which a row's translation is edited. It holds plain text and chips, whatever is typed or pasted.

import { placeCaret, readSelection, readText, writeText } from "./caret.js";
import { Chips } from "./chips.js";

export class Field {
  chips;
  text;
  isLocked = true; // While it isn't, the chips are ordinary text.
  #root;
  #row;
  #onChange;
  #lastSelection; // It outlasts a visit to one of the row's buttons.
  #isComposing = false;

  // The field works until `signal` is aborted. `onChange` is given each new text.
  constructor(root, row, onChange, signal) {
    this.chips = new Chips(row);
    this.text = row.text;
    this.#root = root;
    this.#row = row;
    this.#onChange = onChange;
    this.#lastSelection = { start: row.text.length, end: row.text.length };

    const listen = (eventName, handler) => root.addEventListener(eventName, handler, { signal });
    listen("beforeinput", (event) => this.#onBeforeInput(event));
    listen("input", () => this.#onInput());
    listen("compositionstart", () => this.#setComposing(true));
    listen("compositionend", () => this.#setComposing(false));
    listen("copy", (event) => this.#onCopy(event));
    listen("cut", (event) => this.#onCopy(event));
    listen("paste", (event) => this.#onPaste(event));
    listen("blur", () => this.selection());
  }

  selection() {
    this.#lastSelection = readSelection(this.#root) ?? this.#lastSelection;
    return this.#lastSelection;
  }

  // Return the text before the caret, if only chips and spaces follow it. Otherwise return null.
  typedStart() {
    const { start, end } = this.selection();
    const isAtEnd = start === end && !this.chips.without(this.text.slice(end)).trim();
    return isAtEnd && !this.#isComposing ? this.text.slice(0, start) : null;
  }

  // Show a text that the row has been given in another way, such as by undoing.
  show(text) {
    if (text === this.text || this.#isComposing) return;
    this.text = text;
    this.chips = new Chips(this.#row);
    this.#render(text.length);
  }

  focus() {
    this.#focusAt(this.selection().end);
  }

  setLocked(isLocked) {
    this.isLocked = isLocked;
    this.focus();
  }

  // Put a text in place of the selection.
  insert(text) {
    const { start, end } = this.selection();
    if (!this.#row.source.includes("\n")) text = text.replace(/\s*\n\s*/g, " ");
    const caret = this.#change(this.text.slice(0, start) + text + this.text.slice(end), start + text.length);
    this.#focusAt(caret);
  }

  // Put a text in place of all that is there. Any chips that it lacks go to `chipPosition`.
  replace(text, chipPosition = text.length) {
    this.#change(text, chipPosition);
    this.#focusAt(this.text.length);
  }

  // Bring the next chip after the caret to the caret.
  fetchChip() {
    const chip = this.chips.find(this.text).find(({ start }) => start >= this.selection().end);
    if (chip) this.insert(chip.code);
  }

  #onBeforeInput(event) {
    const type = event.inputType;
    if (type.startsWith("format") || type === "insertFromDrop" || type === "deleteByDrag") {
      event.preventDefault();
    } else if (type === "insertLineBreak") {
      event.preventDefault();
      if (this.#row.source.includes("\n")) this.insert("\n");
    } else if (type.startsWith("deleteContent") && this.isLocked) {
      this.#stepOverChip(event);
    }
  }

  // Backspace and Delete pass a chip by, and go on to the text beyond it. Only a spare copy is deleted.
  #stepOverChip(event) {
    const { start, end } = this.selection();
    if (start !== end) return;
    const isBackward = event.inputType === "deleteContentBackward";
    const chip = this.chips.find(this.text).find((chip) => start === (isBackward ? chip.end : chip.start));
    if (!chip) return;
    event.preventDefault();
    if (this.chips.hasSpare(this.text, chip.code)) {
      this.#change(this.text.slice(0, chip.start) + this.text.slice(chip.end), chip.start);
    } else {
      this.#render(isBackward ? chip.start : chip.end);
    }
  }

  #setComposing(isComposing) {
    this.#isComposing = isComposing;
    if (!isComposing) this.#onInput();
  }

  #onInput() {
    this.#change(readText(this.#root), this.selection().end, { isTyped: true });
  }

  #onCopy(event) {
    const { start, end } = this.selection();
    event.preventDefault();
    event.clipboardData.setData("text/plain", this.text.slice(start, end));
    if (event.type === "cut") this.insert("");
  }

  #onPaste(event) {
    event.preventDefault();
    this.insert(event.clipboardData.getData("text/plain").replaceAll("\r", ""));
  }

  #focusAt(caret) {
    this.#root.focus({ preventScroll: true });
    this.#render(caret);
  }

  // Take a new text, and return where the caret belongs once its chips are mended.
  #change(text, caret, { isTyped = false } = {}) {
    if (this.isLocked) ({ text, caret } = this.chips.mend(this.text, text, caret, { isTyped }));
    const hasChanged = text !== this.text;
    this.text = text;
    // Changing the element would end the composition of a syllable, or of a word on a phone.
    if (!this.#isComposing && !this.#isRendered()) this.#render(caret);
    if (hasChanged) this.#onChange(text);
    return caret;
  }

  #isRendered() {
    const expected = document.createElement("div");
    writeText(expected, this.#nodes());
    return expected.innerHTML === this.#root.innerHTML;
  }

  #render(caret) {
    writeText(this.#root, this.#nodes());
    this.#lastSelection = { start: caret, end: caret };
    if (document.activeElement === this.#root) placeCaret(this.#root, caret);
  }

  #nodes() {
    return this.isLocked ? this.chips.toNodes(this.text) : [this.text];
  }
}
