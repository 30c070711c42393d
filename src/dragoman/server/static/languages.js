// The menus of the source language and the target language.

import { byId } from "./dom.js";
import { recall, remember } from "./preferences.js";

const AUTO = "auto";
const DETECT_LABEL = "Detect language";

const sourceMenu = byId("source");
const targetMenu = byId("target");

let languages; // As /languages lists them: each has a code, a name and targets.

export function chosenLanguages() {
  return { source: sourceMenu.value, target: targetMenu.value };
}

// Fill the menus with the server's languages. The user's choice stays if its source is still served.
export function setLanguages(served, defaults) {
  const choice = languages ? chosenLanguages() : (recall("languages") ?? {});
  languages = served;
  const sources = languages.filter((language) => language.targets.length > 0);
  const options = [new Option(DETECT_LABEL, AUTO), ...sources.map(({ code, name }) => new Option(name, code))];
  sourceMenu.replaceChildren(...options);
  if (options.some((option) => option.value === choice.source)) {
    sourceMenu.value = choice.source;
    updateTargets(choice.target);
  } else {
    sourceMenu.value = defaults.source.code;
    updateTargets(defaults.target.code);
  }
}

// Offer the targets that the chosen source has, and select `preferred` if it is among them.
export function updateTargets(preferred = targetMenu.value) {
  const source = sourceMenu.value;
  const options = targetsOf(source).map((code) => new Option(findLanguage(code).name, code));
  targetMenu.replaceChildren(...options);
  if (options.some((option) => option.value === preferred)) targetMenu.value = preferred;

  const canSwap = targetsOf(targetMenu.value).includes(source);
  byId("swap").hidden = !canSwap;
  byId("input").lang = source === AUTO ? "" : source;
}

export function swapLanguages() {
  const { source, target } = chosenLanguages();
  sourceMenu.value = target;
  updateTargets(source);
}

// Name the language of a reply's `detectedLanguage` in the menu's first option, if there is one.
export function showDetectedLanguage(detection) {
  let label = DETECT_LABEL;
  if (detection?.confidence) {
    const language = findLanguage(detection.language);
    if (language) label = `Detected: ${language.name}`;
  }
  sourceMenu.options[0].textContent = label;
}

// Return a language's name, or its code if the server no longer has it.
export function languageName(code) {
  return findLanguage(code)?.name ?? code;
}

export function rememberLanguages() {
  remember("languages", chosenLanguages());
}

function findLanguage(code) {
  return languages?.find((language) => language.code === code);
}

function targetsOf(source) {
  if (source !== AUTO) return findLanguage(source).targets;
  const allTargets = languages.flatMap((language) => language.targets);
  return [...new Set(allTargets)];
}
