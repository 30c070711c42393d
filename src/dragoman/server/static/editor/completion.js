// Offer the model's completion of what has been typed.

import { post } from "../api.js";
import { fromTemplate } from "../dom.js";

const TYPING_PAUSE_MILLISECONDS = 40;
const MAX_TYPED_CHARACTERS = 2000;

export class Completion {
  root = fromTemplate("completion");
  #field;
  #request;
  #signal;
  #whole = ""; // The typed text and its completion. It holds for as long as the typing follows it.
  #timer;
  #isAsking = false;

  // `request` has the languages, the row and its guides.
  constructor(field, request, signal) {
    this.#field = field;
    this.#request = request;
    this.#signal = signal;
    this.root.addEventListener("click", () => this.accept());
    this.root.addEventListener("pointerdown", (event) => event.preventDefault()); // The caret stays in the field.
    document.addEventListener("selectionchange", () => this.#render(), { signal });
  }

  get isOffered() {
    return !this.root.hidden;
  }

  onTyping() {
    clearTimeout(this.#timer);
    this.#render();
    if (!this.isOffered) this.#timer = setTimeout(() => this.#ask(), TYPING_PAUSE_MILLISECONDS);
  }

  accept() {
    const whole = this.#whole;
    const lastWordStart = this.#field.typedStart().search(/\S*$/);
    this.#field.replace(whole, lastWordStart);
    this.dismiss();
  }

  dismiss() {
    clearTimeout(this.#timer);
    this.#whole = "";
    this.#render();
  }

  // One request is under way at a time, as its answer often fits what is typed meanwhile.
  async #ask() {
    const typed = this.#field.typedStart();
    if (this.#isAsking || !typed?.trim() || typed.length > MAX_TYPED_CHARACTERS) return;
    this.#isAsking = true;
    try {
      const { rest } = await post("editor/completion", { ...this.#request(), typed }, this.#signal);
      this.#whole = typed + rest;
    } catch {
      return; // The person types on without it.
    } finally {
      this.#isAsking = false;
    }
    this.#render();
    if (!this.isOffered && this.#field.typedStart() !== typed) this.#ask();
  }

  #render() {
    const typed = this.#field.typedStart();
    const fits = typed?.trim() && this.#whole.startsWith(typed);
    const rest = fits ? this.#whole.slice(typed.length) : "";
    this.root.hidden = !this.#field.chips.without(rest).trim();
    this.root.querySelector(".rest").replaceChildren(...this.#field.chips.toNodes(rest));
  }
}
