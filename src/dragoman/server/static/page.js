// Translate as the user types, keep up with the server, and connect the page's controls.

import { TemporaryError, call, post } from "./api.js";
import { showCorrectionForms } from "./corrections.js";
import { byId } from "./dom.js";
import { upload } from "./files.js";
import { chosenLanguages, rememberLanguages, setLanguages, swapLanguages, updateTargets } from "./languages.js";
import {
  copyOutput,
  currentOutput,
  lastTranslation,
  markOutOfDate,
  showAlternatives,
  showTranslation,
} from "./result.js";
import { CodePoints } from "./text.js";

const ALTERNATIVES = 3;
const MAX_CHARACTERS_WITH_ALTERNATIVES = 300;
const RETRY_MILLISECONDS = 1500;
const EMPTY_REPLY = { translatedText: "" };

const input = byId("input");

let settings; // From /frontend/settings. It is undefined until the server has answered.
let serverDescription; // The server's languages and settings as JSON, by which to notice a change.
let typingTimer;
let retryTimer;
let abortController; // It aborts the requests of the latest translation.

// Every request for a translation has these fields.
function commonFields() {
  return { ...chosenLanguages(), api_key: byId("key").value };
}

// Translating

function onTyping(event) {
  // While a syllable is being composed, only the text as it was before may go out.
  if (event.isComposing) {
    showInputChanged();
  } else {
    scheduleTranslation(settings.frontendTimeout);
  }
}

function showInputChanged() {
  const length = new CodePoints(input.value).length;
  const isNearLimit = length > settings.charLimit / 2;
  byId("count").textContent = isNearLimit ? `${length.toLocaleString()} of ${settings.charLimit.toLocaleString()}` : "";
  markOutOfDate();
}

// Translate the text as it is now, after a delay, in place of any translation that is planned or under way.
function scheduleTranslation(delayMilliseconds = 0) {
  showInputChanged();
  clearTimeout(typingTimer);
  abortController?.abort();
  const text = input.value;
  typingTimer = setTimeout(() => translate(text), delayMilliseconds);
}

async function translate(text) {
  clearTimeout(retryTimer);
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
  return post("translate", { q: text.toWellFormed(), ...commonFields(), ...moreFields, alignment: true }, signal);
}

// Keeping up with the server

// Learn what the server has now. If that is new, translate again and return true.
async function refreshServer() {
  const [languages, newSettings] = await Promise.all([call("languages"), call("frontend/settings")]);
  const description = JSON.stringify([languages, newSettings]);
  if (description === serverDescription) return false;
  serverDescription = description;
  settings = newSettings;

  setLanguages(languages, settings.language);
  byId("key-field").hidden = !settings.keyRequired;
  byId("correct").hidden = !settings.suggestions;
  byId("file").accept = settings.supportedFilesFormat.join(",");
  scheduleTranslation();
  return true;
}

function reportError(error) {
  byId("error").textContent = error.message;
  watchServer({ isWorthRetrying: error instanceof TemporaryError });
}

// While an error shows, watch for a server that has come back, or has been started with other models or a key.
function watchServer({ isWorthRetrying }) {
  clearTimeout(retryTimer);
  retryTimer = setTimeout(async () => {
    try {
      const hasChanged = await refreshServer();
      if (hasChanged) return;
      if (isWorthRetrying) {
        scheduleTranslation();
      } else {
        watchServer({ isWorthRetrying: false });
      }
    } catch {
      watchServer({ isWorthRetrying: true });
    }
  }, RETRY_MILLISECONDS);
}

// The controls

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

function onCorrect() {
  const translation = lastTranslation();
  showCorrectionForms(translation, async (source, correction) => {
    await post("suggest", {
      ...commonFields(),
      source: translation.sourceLanguage,
      target: translation.targetLanguage,
      q: source.toWellFormed(),
      s: correction.toWellFormed(),
    });
    scheduleTranslation();
  });
}

function onFilesChosen(event) {
  const chooser = event.target;
  upload(chooser.files, commonFields());
  chooser.value = ""; // The same file can then be chosen again.
}

function carriesFiles(dragEvent) {
  return dragEvent.dataTransfer.types.includes("Files");
}

function onDragOver(event) {
  if (carriesFiles(event)) event.preventDefault(); // This allows the drop.
}

function onDrop(event) {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  upload(event.dataTransfer.files, commonFields());
}

// Events are ignored until the server has answered, as there is nothing to choose or to send.
function listen(target, eventName, handler) {
  target.addEventListener(eventName, (event) => {
    if (settings) handler(event);
  });
}

listen(input, "input", onTyping);
listen(input, "compositionend", onTyping);
listen(byId("source"), "change", onLanguageChange);
listen(byId("target"), "change", onLanguageChange);
listen(byId("key"), "change", () => scheduleTranslation());
listen(byId("swap"), "click", onSwap);
listen(byId("copy"), "click", copyOutput);
listen(byId("correct"), "click", onCorrect);
listen(byId("upload"), "click", () => byId("file").click());
listen(byId("file"), "change", onFilesChosen);
listen(document, "dragover", onDragOver);
listen(document, "drop", onDrop);
refreshServer().catch(reportError);
