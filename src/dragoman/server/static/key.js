// The field for the server's API key.

import { byId, setText } from "./dom.js";

const field = byId("key");
const problem = byId("key-problem");

export function apiKey() {
  return field.value;
}

export function showKeyField(isRequired) {
  byId("key-field").hidden = !isRequired;
  if (!isRequired) showProblem("");
}

// The server has refused this key. That is said only if the field still has it.
export function showKeyRefused(key) {
  byId("key-field").hidden = false;
  if (key !== field.value) return;
  showProblem(key ? "This key is wrong." : "Enter the server's key.");
}

function showProblem(message) {
  setText(problem, message);
  field.ariaInvalid = String(Boolean(message));
}

field.addEventListener("input", () => showProblem(""));
