// Translate as the user types.

import { KeyError, RETRY_MILLISECONDS, TemporaryError, post } from "../api.js";
import { byId } from "../dom.js";
import { chosenLanguages, rememberLanguages, swapLanguages, updateTargets } from "../languages.js";
import { server } from "../server.js";
import { copyOutput, currentOutput, markOutOfDate, showAlternatives, showTranslation } from "./result.js";
import { CodePoints } from "./text.js";

const ALTERNATIVES = 3;
const MAX_CHARACTERS_WITH_ALTERNATIVES = 300;
const EMPTY_REPLY = { translatedText: "" };

const input = byId("input");

let timer;
let abortController; // It aborts the requests of the latest translation.

// Translate the text as it is now, after a delay, in place of any translation that is planned or under way.
export function scheduleTranslation(delayMilliseconds = 0) {
  showInputChanged();
  clearTimeout(timer);
  abortController?.abort();
  const text = input.value;
  timer = setTimeout(() => translate(text), delayMilliseconds);
}

function onTyping(event) {
  // While a syllable is being composed, only the text as it was before may go out.
  if (event.isComposing) {
    showInputChanged();
  } else {
    scheduleTranslation(server.settings.frontendTimeout);
  }
}

function showInputChanged() {
  const limit = server.settings.charLimit;
  const length = new CodePoints(input.value).length;
  byId("count").textContent = length > limit / 2 ? `${length.toLocaleString()} of ${limit.toLocaleString()}` : "";
  markOutOfDate();
}

async function translate(text) {
  if (!text.trim()) {
    showTranslation(EMPTY_REPLY, text);
    return;
  }
  abortController = new AbortController();
  const signal = abortController.signal;
  byId("busy").hidden = false;
  try {
    showTranslation(await requestTranslation(text, {}, signal), text);
  } catch (error) {
    if (signal.aborted) return;
    showTranslation(EMPTY_REPLY, text);
    reportError(error);
    return;
  }
  if (text.length <= MAX_CHARACTERS_WITH_ALTERNATIVES) await addAlternatives(text, signal);
}

// Alternatives take a longer search, which the translation shouldn't wait for, so they have a request of their own.
async function addAlternatives(text, signal) {
  try {
    showAlternatives(await requestTranslation(text, { alternatives: ALTERNATIVES }, signal), text);
  } catch {
    // The translation stands without them.
  }
}

function requestTranslation(text, moreFields, signal) {
  return post("translate", { q: text, ...chosenLanguages(), ...moreFields, alignment: true }, signal);
}

function reportError(error) {
  server.refresh(); // It may have been started with other models.
  if (error instanceof KeyError) return;
  byId("error").textContent = error.message;
  if (error instanceof TemporaryError) timer = setTimeout(scheduleTranslation, RETRY_MILLISECONDS);
}

function onLanguageChange() {
  updateTargets();
  rememberLanguages();
  scheduleTranslation();
}

function onSwap() {
  const translatedText = currentOutput();
  if (translatedText) input.value = translatedText;
  swapLanguages();
  rememberLanguages();
  scheduleTranslation();
}

server.addEventListener("change", () => scheduleTranslation());
server.listen(input, "input", onTyping);
server.listen(input, "compositionend", onTyping);
server.listen(byId("source"), "change", onLanguageChange);
server.listen(byId("target"), "change", onLanguageChange);
server.listen(byId("key"), "change", () => scheduleTranslation());
server.listen(byId("swap"), "click", onSwap);
server.listen(byId("copy"), "click", copyOutput);
