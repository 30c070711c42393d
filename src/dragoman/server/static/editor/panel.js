// What the row that the person is in has to offer: its nearest match, its terms, its alternatives and its chips.

import { post } from "../api.js";
import { carryOver } from "../documents/markers.js";
import { element, fromTemplate, pause } from "../dom.js";
import { server } from "../server.js";
import { differences } from "./similarity.js";

const ALTERNATIVES = 3;
const STAY_MILLISECONDS = 150; // The server isn't asked about a row that is only passed through.
const MIN_SHOWN_SIMILARITY = 0.5; // Of a confirmed row.
const TAG_OF_CHANGE = { same: "span", removed: "del", added: "ins" };

export class Panel {
  root = fromTemplate("panel");
  #row;
  #field;
  #languages;

  // `actions` has the functions behind the buttons `confirm`, `restore` and `withdraw`.
  constructor(row, field, doc, actions) {
    this.#row = row;
    this.#field = field;
    this.#languages = doc.languages;
    for (const [name, action] of Object.entries(actions)) this.#find(`.${name}`).addEventListener("click", action);
    this.#find(".unlock").addEventListener("change", (event) => field.setLocked(!event.target.checked));
    this.root.addEventListener("pointerdown", (event) => {
      if (event.target.closest("button")) event.preventDefault(); // The caret stays in the field.
    });
    this.#find(".row-name").textContent = `Row ${row.number}, ${doc.details.placeNoun} ${row.fields.line}`;
    this.#showChips();
    this.render();
  }

  render() {
    const row = this.#row;
    const mayBeCorrection = row.shared || (row.firstDraft.origin === "memory" && !row.fields.isKept);
    this.#find(".restore").hidden = !row.edit;
    this.#find(".withdraw").hidden = !mayBeCorrection || !server.settings?.suggestions;
  }

  // Add what takes time to find. The row has the keyboard meanwhile.
  async fill(guidance, signal) {
    await pause();
    this.#showMatch(nearestMatch(this.#row, guidance.nearest(this.#row)));
    await pause(STAY_MILLISECONDS);
    if (signal.aborted) return;
    const rows = [this.#row.query];
    const request = { ...this.#languages, rows, guides: guidance.guidesOf(this.#row), alternatives: ALTERNATIVES };
    try {
      const [{ drafts, terms }] = await post("editor/drafts", request, signal);
      this.#showTerms(terms);
      this.#showAlternatives(drafts.map((draft) => draft.text));
    } catch {
      // The row can be edited without them.
    }
  }

  #find(selector) {
    return this.root.querySelector(selector);
  }

  #showSection(name, buttons) {
    const section = this.#find(`.${name}`);
    section.hidden = buttons.length === 0;
    section.querySelector(".choices").replaceChildren(...buttons);
  }

  #showMatch(match) {
    if (!match) return;
    this.#find(".match h3").textContent = `${match.similarity}% like ${match.place}`;
    if (!match.source) {
      this.#find(".match").hidden = false;
      this.#find(".withheld").hidden = false;
      return;
    }
    const runs = differences(match.source, this.#row.source);
    const difference = this.#find(".difference");
    difference.lang = this.#languages.source;
    for (const { text, change } of runs) {
      if (text.startsWith(" ")) difference.append(" "); // It isn't struck out or underlined.
      difference.append(element(TAG_OF_CHANGE[change], text.trimStart()));
    }
    this.#showSection("match", [this.#replacement(carryOver(match.target, match.source, this.#row.source))]);
  }

  #showTerms(terms) {
    const buttons = terms.map(({ source, target }) => {
      const label = [element("bdi", source), " → ", element("bdi", target, { lang: this.#languages.target })];
      return button(label, () => this.#field.insert(target));
    });
    this.#showSection("terms", buttons);
  }

  #showAlternatives(texts) {
    const others = texts.filter((text) => text !== this.#row.text);
    const buttons = others.map((text) => this.#replacement(text));
    this.#showSection("alternatives", buttons);
  }

  #showChips() {
    const { chips } = this.#field;
    const codes = chips.find(this.#row.source + this.#row.text).map((chip) => chip.code);
    const buttons = [...new Set(codes)].map((code) => button([chips.toElement(code)], () => this.#field.insert(code)));
    this.#showSection("chips", buttons);
  }

  #replacement(text) {
    const choice = button(this.#field.chips.toNodes(text), () => this.#field.replace(text));
    return Object.assign(choice, { className: "whole", dir: "auto", lang: this.#languages.target });
  }
}

// Return the nearer of a confirmed row and the match in the server's memory, which may come without its text.
function nearestMatch(row, [confirmed]) {
  const ofServer = row.firstDraft.match;
  if (confirmed?.similarity >= MIN_SHOWN_SIMILARITY) {
    const highest = confirmed.row.source === row.source ? 100 : 99;
    const similarity = Math.min(highest, Math.round(100 * confirmed.similarity));
    const isNearer = !ofServer?.source || similarity >= ofServer.similarity;
    if (isNearer) return { ...confirmed.row.pair, similarity, place: `row ${confirmed.row.number}` };
  }
  return ofServer && { ...ofServer, place: "a text in the memory" };
}

function button(nodes, onClick) {
  const choice = element("button", "", { type: "button" });
  choice.append(...nodes);
  choice.addEventListener("click", onClick);
  return choice;
}
