// List a translation's sentences, each in a form that saves a correction.

import { element } from "./words.js";

// Each form keeps its own source, so the text above can change while one is being edited.
export function correctionForms({ q, translatedText, sentences }, language, save) {
  const sources = [...q], targets = [...translatedText];
  return sentences.map((sentence, index) => {
    const source = sources.slice(...sentence.source).join(""), id = `correction-${index}`;
    const label = element("label", source, { htmlFor: id, dir: "auto", translate: false });
    const field = element("textarea", targets.slice(...sentence.target).join(""), { id, dir: "auto", lang: language, spellcheck: false, required: true });
    const button = element("button", "Save"), status = element("span", "", { role: "status" });
    const form = element("form"), item = element("li");
    field.addEventListener("input", () => (status.textContent = ""));
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      button.disabled = true;
      try {
        await save(source, field.value);
        Object.assign(status, { className: "reuse", textContent: "Saved. It will be used from now on." });
      } catch (error) {
        Object.assign(status, { className: "problem", textContent: `Not saved: ${error.message}` });
      }
      button.disabled = false;
    });
    form.append(label, field, button, status);
    item.append(form);
    return item;
  });
}
