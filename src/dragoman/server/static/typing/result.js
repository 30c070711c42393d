// Show a translation, with its notes, its warnings and its alternatives.

import { byId, copyText, element, setItems } from "../dom.js";
import { chosenLanguages, showDetectedLanguage } from "../languages.js";
import { CodePoints } from "./text.js";
import { AlignedWords } from "./words.js";

const input = byId("input");
const output = byId("output");
const copyButton = byId("copy");
const correctButton = byId("correct");
const words = new AlignedWords(output, byId("backdrop"), byId("peek"));

let translated; // The text that was translated last, and its languages.
let versions = new Map(); // Its translation and the alternatives, by their texts. Each has word links and sentences.

// Return the typed text and its languages, with the translation that is shown as a draft for each sentence.
export function shownTranslation() {
  const sourceText = new CodePoints(translated.text);
  const targetText = new CodePoints(output.textContent);
  const drafts = new Map();
  for (const { source, target, confidence, origin, reasons, match } of versions.get(output.textContent).sentences) {
    const draft = { confidence, origin, reasons, match, chips: [] };
    // The row of a sentence that is alone in its line has all of the line, with any bullet or number.
    drafts.set(sourceText.lineAround(...source), { ...draft, text: targetText.lineAround(...target) });
    drafts.set(sourceText.slice(...source), { ...draft, text: targetText.slice(...target) });
  }
  return { ...translated, drafts: [...drafts] };
}

// Return the text that the result shows, or "" if that is out of date.
export function currentOutput() {
  return output.ariaBusy === "false" ? output.textContent : "";
}

// The text to translate has changed. The old translation stays in view, but nothing can be done with it.
export function markOutOfDate() {
  words.setSource(input.value);
  output.ariaBusy = "true";
  copyButton.disabled = true;
  copyButton.textContent = "Copy";
  correctButton.disabled = true;
  listAlternatives([]);
}

// Show a reply of /translate. The user may have typed on since `sourceText` was sent.
export function showTranslation(reply, sourceText) {
  const { translatedText, alignment, detectedLanguage, warnings = [], sentences = [] } = reply;
  const { source, target } = chosenLanguages();
  translated = { text: sourceText, source: detectedLanguage?.language ?? source, target };
  versions = new Map([[translatedText, { alignment, sentences, warnings }]]);

  const isCurrent = sourceText === input.value;
  showText(translatedText);
  output.ariaBusy = String(!isCurrent);
  output.lang = target;
  copyButton.disabled = !isCurrent || !translatedText;
  copyButton.textContent = "Copy";
  correctButton.disabled = !isCurrent || sentences.length === 0;

  showDetectedLanguage(detectedLanguage);
  byId("busy").hidden = true;
  byId("error").textContent = "";
  listAlternatives([]);
}

// Show the alternatives in a second reply of /translate, which follows the reply with the translation itself.
export function showAlternatives(reply, sourceText) {
  for (const [index, text] of reply.alternatives.entries()) {
    if (versions.has(text)) continue;
    const alignment = reply.alternativeAlignments[index];
    versions.set(text, { alignment, sentences: reply.alternativeSentences[index], warnings: [] });
  }
  if (sourceText === input.value) listAlternatives(reply.alternatives);
}

export async function copyOutput() {
  if (await copyText(output.textContent)) copyButton.textContent = "Copied";
}

// Put the translation, or one of its alternatives, in the output, with its own marks.
function showText(text) {
  const { alignment, sentences, warnings } = versions.get(text);
  const isCurrent = translated.text === input.value;
  words.showTarget(text, isCurrent ? alignment : [], doubtfulOf(sentences));
  byId("review").textContent = describeReview(sentences);
  byId("reuse").textContent = describeReuse(sentences);
  setItems(byId("warnings"), listNotices(warnings, sentences));
}

function listAlternatives(texts) {
  byId("others").hidden = texts.length === 0;
  byId("alternatives").replaceChildren(...texts.map(alternativeItem));
}

// Choosing an alternative swaps it with the text in the output.
function alternativeItem(text) {
  const button = element("button", text, { type: "button", dir: "auto", lang: chosenLanguages().target });
  button.addEventListener("click", () => {
    const alternative = button.textContent;
    button.textContent = output.textContent;
    showText(alternative);
    copyButton.textContent = "Copy";
  });
  const item = element("li");
  item.append(button);
  return item;
}

// Most warnings are reasons for review too, and are listed once.
function listNotices(warnings, sentences) {
  const reasons = sentences.flatMap((sentence) => sentence.reasons);
  return [...new Set([...warnings, ...reasons.map((reason) => reason.message)])];
}

function doubtfulOf(sentences) {
  return sentences.filter((sentence) => sentence.review);
}

function describeReview(sentences) {
  const doubtfulCount = doubtfulOf(sentences).length;
  if (doubtfulCount === 0) return "";
  if (sentences.length === 1) return "This sentence needs review.";
  const verb = doubtfulCount === 1 ? "needs" : "need";
  return `${doubtfulCount} of ${sentences.length} sentences ${verb} review.`;
}

function describeReuse(sentences) {
  const memoryCount = sentences.filter((sentence) => sentence.origin === "memory").length;
  const guidedCount = sentences.filter((sentence) => sentence.origin === "guided").length;
  if (memoryCount === 0 && guidedCount === 0) return "";
  if (sentences.length > 1) return `Sentences from the memory: ${memoryCount}. Guided by near matches: ${guidedCount}.`;
  if (memoryCount > 0) return "From the memory.";
  return `Guided by a near match of ${sentences[0].match.similarity}%.`;
}
