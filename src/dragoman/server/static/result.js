// Show a translation, with its notes, its warnings and its alternatives.

import { byId, element } from "./dom.js";
import { chosenLanguages, showDetectedLanguage } from "./languages.js";
import { AlignedWords } from "./words.js";

const input = byId("input");
const output = byId("output");
const copyButton = byId("copy");
const correctButton = byId("correct");
const words = new AlignedWords(output, byId("backdrop"), byId("peek"));

let translation; // The last translation that was shown.
let alignments = new Map(); // The word links of that translation and of its alternatives, by their texts.

export function lastTranslation() {
  return translation;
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
  const { translatedText, alignment, detectedLanguage, sentences = [] } = reply;
  const { source, target } = chosenLanguages();
  translation = {
    sourceText,
    text: translatedText,
    sentences,
    sourceLanguage: detectedLanguage?.language ?? source,
    targetLanguage: target,
  };
  alignments = new Map([[translatedText, alignment]]);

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
  byId("review").textContent = describeReview(sentences);
  byId("reuse").textContent = describeReuse(sentences);
  byId("warnings").replaceChildren(...listNotices(reply).map((notice) => element("li", notice)));
  listAlternatives([]);
}

// Show the alternatives in a second reply of /translate, which follows the reply with the translation itself.
export function showAlternatives(reply, sourceText) {
  for (const [index, text] of reply.alternatives.entries()) {
    alignments.set(text, reply.alternativeAlignments[index]);
  }
  if (sourceText === input.value) listAlternatives(reply.alternatives);
}

export async function copyOutput() {
  try {
    await navigator.clipboard.writeText(output.textContent);
  } catch {
    // A page that came over plain HTTP from another machine has no clipboard object.
    getSelection().selectAllChildren(output);
    if (!document.execCommand("copy")) return;
  }
  copyButton.textContent = "Copied";
}

// Put the translation, or one of its alternatives, in the output.
function showText(text) {
  const isCurrent = translation.sourceText === input.value;
  const links = isCurrent ? alignments.get(text) : [];
  // Only the best translation has been assessed sentence by sentence.
  const sentences = text === translation.text ? translation.sentences : [];
  words.showTarget(text, links, doubtfulOf(sentences));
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
function listNotices({ warnings = [], reasons = [] }) {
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
