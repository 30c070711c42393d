// Show a translation word by word, mark its doubtful sentences, and light the source of the word that is pointed at.

import { element } from "../dom.js";
import { CodePoints } from "./text.js";

const NO_WORD = -1;
const CONTEXT_LENGTH = 30; // The code points shown on each side of a source word that is out of view.

export class AlignedWords {
  #output;
  #backdrop; // It repeats the source beneath the text area, where a word can be marked.
  #peek; // It shows the marked word when that has scrolled out of view.
  #sourceText = "";
  #words = []; // Each has its span in the output, and the range of its source.
  #litIndex = NO_WORD;

  constructor(output, backdrop, peek) {
    this.#output = output;
    this.#backdrop = backdrop;
    this.#peek = peek;
    output.addEventListener("pointerover", (event) => {
      this.#light(this.#words.findIndex((word) => word.span === event.target));
    });
    output.addEventListener("pointerleave", (event) => {
      if (event.pointerType !== "touch") this.#light(NO_WORD); // A finger leaves as soon as it is lifted.
    });
    output.addEventListener("blur", () => this.#light(NO_WORD));
    output.addEventListener("keydown", (event) => this.#onKey(event));
  }

  // The source has changed, so the links no longer hold.
  setSource(text) {
    this.#light(NO_WORD);
    this.#words = [];
    this.#sourceText = text;
    this.#backdrop.textContent = text;
  }

  // Show a translation, with its word links and its sentences that need review, as the API gives them.
  showTarget(text, links = [], doubtfulSentences = []) {
    this.#light(NO_WORD);
    const writer = new WordWriter(text, links);
    const content = document.createDocumentFragment();
    for (const sentence of doubtfulSentences) {
      const [start, end] = sentence.target;
      const title = sentence.reasons.map((reason) => reason.message).join(" ");
      const underline = element("u", "", { className: "doubtful", title });
      writer.writeUpTo(start, content);
      writer.writeUpTo(end, underline);
      content.append(underline);
    }
    writer.writeRest(content);
    this.#words = writer.words;
    this.#output.replaceChildren(content);
  }

  #light(index) {
    if (index === this.#litIndex) return;
    this.#words[this.#litIndex]?.span.classList.remove("lit");
    this.#litIndex = index;
    this.#peek.textContent = "";
    if (index === NO_WORD) {
      this.#backdrop.textContent = this.#sourceText;
      return;
    }
    const word = this.#words[index];
    word.span.classList.add("lit");
    this.#markSource(...word.source);
  }

  #markSource(start, end) {
    const source = new CodePoints(this.#sourceText);
    const mark = element("mark", source.slice(start, end));
    this.#backdrop.replaceChildren(source.slice(0, start), mark, source.slice(end));
    // Scrolling to the source would move the word from under the pointer, so its neighbourhood is repeated in view.
    if (!isInView(mark)) {
      this.#peek.append(contextBefore(source, start), mark.cloneNode(true), contextAfter(source, end));
    }
  }

  #onKey(event) {
    const lastIndex = this.#words.length - 1;
    const rightwards = this.#output.matches(":dir(rtl)") ? -1 : 1;
    const destinations = {
      ArrowRight: this.#litIndex + rightwards,
      ArrowLeft: this.#litIndex - rightwards,
      Home: 0,
      End: lastIndex,
    };
    const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    if (this.#words.length === 0 || hasModifier || !(event.key in destinations)) return;

    event.preventDefault();
    const index = Math.max(0, Math.min(lastIndex, destinations[event.key]));
    this.#light(index);
    this.#words[index].span.scrollIntoView({ block: "nearest" });
  }
}

// A writer puts a text into elements from its start to its end, with a span around each word that has a link.
class WordWriter {
  words = [];
  #text;
  #links; // The links that haven't been written yet, in reverse order.
  #position = 0;

  constructor(text, links) {
    this.#text = new CodePoints(text);
    this.#links = links.toSorted((a, b) => b.target[0] - a.target[0]);
  }

  writeUpTo(stop, parent) {
    while (this.#links.length > 0) {
      const link = this.#links.at(-1);
      const [start, end] = link.target;
      if (end > stop) break;
      this.#links.pop();
      if (start < this.#position) continue; // It overlaps what has been written.

      const span = element("span", this.#text.slice(start, end));
      parent.append(this.#text.slice(this.#position, start), span);
      this.words.push({ span, source: link.source });
      this.#position = end;
    }
    parent.append(this.#text.slice(this.#position, stop));
    this.#position = Math.max(this.#position, stop);
  }

  writeRest(parent) {
    this.writeUpTo(this.#text.length, parent);
  }
}

function isInView(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight;
}

// In this function and the next, an ellipsis replaces the word at which the context is cut off.
function contextBefore(text, position) {
  if (position <= CONTEXT_LENGTH) return text.slice(0, position);
  return text.slice(position - CONTEXT_LENGTH, position).replace(/^\S*/, "…");
}

function contextAfter(text, position) {
  if (position + CONTEXT_LENGTH >= text.length) return text.slice(position);
  return text.slice(position, position + CONTEXT_LENGTH).replace(/\S*$/, "…");
}
