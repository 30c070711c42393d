// The row that the person is in. It alone has a working field, a completion and a panel.

import { Completion } from "./completion.js";
import { Field } from "./field.js";
import { Panel } from "./panel.js";

export class ActiveRow {
  #leaving = new AbortController();
  #panel;

  // `actions` has the functions `edit`, `confirm`, `restore` and `withdraw`.
  constructor(view, doc, guidance, { edit, ...actions }) {
    const { row } = view;
    const { signal } = this.#leaving;
    const onChange = (text) => {
      edit(text);
      this.completion.onTyping();
    };
    const completionRequest = () => ({
      ...doc.languages,
      row: row.query,
      guides: guidance.guidesOf(row),
    });
    this.view = view;
    this.row = row;
    this.field = new Field(view.target, row, onChange, signal);
    this.completion = new Completion(this.field, completionRequest, signal);
    this.#panel = new Panel(row, this.field, doc, actions);

    this.completion.root.lang = doc.languages.target;
    view.target.after(this.completion.root);
    view.root.append(this.#panel.root);
    view.root.classList.add("active");
    view.root.parentElement.classList.add("active");
    view.root.querySelector(".reasons").ariaLive = "polite";
    this.#panel.fill(guidance, signal);
  }

  render() {
    this.field.show(this.row.text);
    this.view.renderState();
    this.#panel.render();
  }

  leave() {
    this.#leaving.abort();
    this.completion.root.remove();
    this.#panel.root.remove();
    this.view.root.classList.remove("active");
    this.view.root.parentElement.classList.remove("active");
    this.view.root.querySelector(".reasons").ariaLive = null;
    this.view.renderText();
  }
}
