// Chips are a row's tags and placeholders. They can be moved, but not broken or lost.

import { MARKER, markerName, namesIn } from "../documents/markers.js";
import { element } from "../dom.js";

export class Chips {
  #row;
  #pattern; // Its one group is any of the row's chips. It is null if the row has none.

  constructor(row) {
    this.#row = row;
    const codes = [...new Set([...row.fields.sourceChips, ...row.fields.draft.chips, ...row.draft.chips])];
    codes.sort((a, b) => b.length - a.length); // One may begin with another.
    this.#pattern = codes.length > 0 ? new RegExp(`(${codes.map(escapeForPattern).join("|")})`, "g") : null;
  }

  // Return a text's chips in order, each as { code, start, end }.
  find(text) {
    if (!this.#pattern) return [];
    const matches = [...text.matchAll(this.#pattern)];
    return matches.map((match) => ({ code: match[0], start: match.index, end: match.index + match[0].length }));
  }

  without(text) {
    return this.#pattern ? text.replace(this.#pattern, "") : text;
  }

  // Return a text as strings and elements, none of them empty.
  toNodes(text) {
    const nodes = [];
    let position = 0;
    for (const { code, start, end } of this.find(text)) {
      nodes.push(text.slice(position, start), this.toElement(code));
      position = end;
    }
    nodes.push(text.slice(position));
    return nodes.filter((node) => node !== "");
  }

  toElement(code) {
    const chip = element("span", this.#labelOf(code), { className: "chip", contentEditable: "false", dir: "ltr" });
    chip.dataset.code = code;
    return chip;
  }

  // Tell whether a text has more copies of a chip than its source and its draft have. Those may be deleted.
  hasSpare(text, code) {
    return count(this.#codesIn(text), code) > this.#neededCount(code);
  }

  // Mend the chips of a text that was `before` until now, and return { text, caret }.
  //
  // A chip that has gone comes back at the caret. One that was put in again has moved, so its old copy goes. If it was
  // only typed, which may be by chance, it takes the place of no copy but one that waits at the caret.
  mend(before, text, caret, { isTyped }) {
    const oldCodes = this.#codesIn(before);
    for (const code of new Set(this.#codesIn(text))) {
      const limit = Math.max(count(oldCodes, code), this.#neededCount(code));
      while (count(this.#codesIn(text), code) > limit) {
        const candidates = isTyped ? this.#waitingAt(text, caret) : this.find(text);
        const copies = candidates.filter((chip) => chip.code === code);
        if (copies.length === 0) break;
        const { start, end } = copies.find((chip) => chip.start >= caret) ?? copies[0];
        text = text.slice(0, start) + text.slice(end);
        if (start < caret) caret = Math.max(start, caret - code.length);
      }
    }
    const keptCodes = this.#codesIn(text);
    let lostText = "";
    for (const code of subtract(oldCodes, keptCodes)) {
      if (count(keptCodes, code) >= this.#neededCount(code)) continue;
      keptCodes.push(code);
      lostText += code;
    }
    return { text: withPairsInOrder(text.slice(0, caret) + lostText + text.slice(caret)), caret };
  }

  #neededCount(code) {
    return Math.max(count(this.#codesIn(this.#row.source), code), count(this.#codesIn(this.#row.draft.text), code));
  }

  // Return the chips that follow the caret with no text between.
  #waitingAt(text, caret) {
    const waiting = [];
    for (const chip of this.find(text)) {
      if (chip.start === (waiting.at(-1)?.end ?? caret)) waiting.push(chip);
    }
    return waiting;
  }

  #codesIn(text) {
    return this.find(text).map((chip) => chip.code);
  }

  #labelOf(code) {
    if (code.match(MARKER)?.[0] !== code) return code;
    const label = this.#row.fields.labels[code];
    const number = String(namesIn(this.#row.source).indexOf(markerName(code)) + 1);
    if (code.startsWith("<br")) return "↵";
    if (code.startsWith("</")) return `/${number}`;
    return label ?? number;
  }
}

// A closing marker that has been moved before its opening one changes places with it.
function withPairsInOrder(text) {
  for (const closing of text.match(MARKER) ?? []) {
    if (!closing.startsWith("</")) continue;
    const isOpening = (marker) => marker !== closing && markerName(marker) === markerName(closing);
    const opening = text.match(MARKER).find(isOpening);
    if (!opening || text.indexOf(opening) < text.indexOf(closing)) continue;
    text = text.replace(opening, closing).replace(closing, opening);
  }
  return text;
}

function escapeForPattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

function count(codes, code) {
  return codes.filter((other) => other === code).length;
}

function subtract(codes, others) {
  const rest = [...codes];
  for (const code of others) {
    if (rest.includes(code)) rest.splice(rest.indexOf(code), 1);
  }
  return rest;
}
