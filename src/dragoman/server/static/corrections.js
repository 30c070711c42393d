// List a translation's sentences, each in a form that saves a correction.

import { byId, element } from "./dom.js";
import { CodePoints } from "./text.js";

// Show a form for each sentence, and focus the first that needs review. `save` takes a source and its correction.
export function showCorrectionForms(translation, save) {
  const sourceText = new CodePoints(translation.sourceText);
  const targetText = new CodePoints(translation.text);
  const items = translation.sentences.map((sentence, index) => {
    const form = correctionForm({
      id: `correction-${index}`,
      source: sourceText.slice(...sentence.source),
      target: targetText.slice(...sentence.target),
      language: translation.targetLanguage,
      save,
    });
    const item = element("li");
    item.append(form);
    return item;
  });
  byId("sentences").replaceChildren(...items);
  byId("corrections").hidden = false;

  const firstDoubtful = translation.sentences.findIndex((sentence) => sentence.review);
  const itemToFocus = items[firstDoubtful] ?? items[0];
  itemToFocus.querySelector("textarea").focus();
}

// Each form keeps its own source, so the text above can change while one is being edited.
function correctionForm({ id, source, target, language, save }) {
  const label = element("label", source, { htmlFor: id, dir: "auto", translate: false });
  const field = element("textarea", target, { id, dir: "auto", lang: language, spellcheck: false, required: true });
  const button = element("button", "Save");
  const status = element("span", "", { role: "status" });
  const form = element("form");
  form.append(label, field, button, status);

  field.addEventListener("input", () => {
    status.textContent = "";
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      await save(source, field.value);
      status.className = "reuse";
      status.textContent = "Saved. It will be used from now on.";
    } catch (error) {
      status.className = "problem";
      status.textContent = `Not saved: ${error.message}`;
    }
    button.disabled = false;
  });
  return form;
}
