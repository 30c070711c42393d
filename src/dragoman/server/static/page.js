import { call, post } from "./api.js";
import { correctionForms } from "./corrections.js";
import { upload } from "./files.js";
import { Words, element } from "./words.js";

const ALTERNATIVES = 3, MAX_CHARACTERS_WITH_ALTERNATIVES = 300, RETRY_MILLISECONDS = 1500, REMEMBERED = "dragoman-languages";
const $ = (id) => document.getElementById(id);
const input = $("input"), output = $("output"), source = $("source"), target = $("target");
const words = new Words(output, $("backdrop"), $("peek"));

let languages, settings, timer, retrying, translating, best, linksOf;

const choices = () => ({ source: source.value, target: target.value, api_key: $("key").value });
const language = (code) => languages.find((each) => each.code === code);
const list = (id, items = []) => $(id).replaceChildren(...items.map((item) => element("li", item)));

// Text

function typed(event) {
  const length = [...input.value].length;
  words.typed(input.value);
  $("count").textContent = length > settings.charLimit / 2 ? `${length.toLocaleString()} of ${settings.charLimit.toLocaleString()}` : "";
  output.ariaBusy = "true";
  Object.assign($("copy"), { disabled: true, textContent: "Copy" });
  $("correct").disabled = true;
  offer();
  // While a syllable is being composed, only the text as it was before may go out.
  if (event?.isComposing) return;
  const text = input.value;
  clearTimeout(timer);
  translating?.abort();
  timer = setTimeout(() => translate(text), event ? settings.frontendTimeout : 0);
}

async function translate(q) {
  const { signal } = (translating = new AbortController());
  const ask = (more) => post("translate", { q: q.toWellFormed(), ...choices(), ...more }, signal);
  $("busy").hidden = false;
  clearTimeout(retrying);
  try {
    const reply = q.trim() ? await ask({ alignment: true }) : { translatedText: "" };
    show(reply, q);
    // They take a longer search, which the translation shouldn't wait for.
    if (q.trim() && q.length <= MAX_CHARACTERS_WITH_ALTERNATIVES) {
      const more = await ask({ alternatives: ALTERNATIVES, alignment: true }).catch(() => signal.throwIfAborted());
      more?.alternatives.forEach((text, index) => linksOf.set(text, more.alternativeAlignments[index]));
      if (q === input.value) offer(more?.alternatives);
    }
  } catch (error) {
    if (signal.aborted) return;
    show({ translatedText: "", error: error.message }, q);
    retry(error);
  }
}

function show({ translatedText, alignment, sentences = [], warnings, detectedLanguage, error = "" }, q) {
  const isCurrent = q === input.value, detected = detectedLanguage?.confidence && language(detectedLanguage.language);
  const doubtful = sentences.filter(({ review }) => review);
  linksOf = new Map([[translatedText, alignment]]);
  best = { translatedText, sentences, doubtful, q, from: detectedLanguage?.language ?? source.value, to: target.value };
  $("reuse").textContent = reuse(sentences);
  $("correct").disabled = !(sentences.length && isCurrent);
  $("busy").hidden = true;
  $("review").textContent = !doubtful.length ? "" : sentences.length === 1 ? "This sentence needs review."
    : `${doubtful.length} of ${sentences.length} sentences ${doubtful.length === 1 ? "needs" : "need"} review.`;
  choose(translatedText);
  Object.assign(output, { ariaBusy: String(!isCurrent), lang: target.value });
  source.options[0].textContent = detected ? `Detected: ${detected.name}` : "Detect language";
  Object.assign($("copy"), { disabled: !(translatedText && isCurrent), textContent: "Copy" });
  $("error").textContent = error;
  list("warnings", warnings);
  offer();
}

function reuse(sentences) {
  const [matched, guided] = ["memory", "guided"].map((name) => sentences.filter(({ origin }) => origin === name).length);
  if (!matched && !guided) return "";
  if (sentences.length > 1) return `Sentences from the memory: ${matched}. Guided by near matches: ${guided}.`;
  return matched ? "From the memory." : `Guided by a near match of ${sentences[0].match.similarity}%.`;
}

function correct() {
  const { from, to } = best;
  $("sentences").replaceChildren(...correctionForms(best, to, async (q, s) => {
    await post("suggest", { ...choices(), source: from, target: to, q: q.toWellFormed(), s: s.toWellFormed() });
    typed();
  }));
  $("corrections").hidden = false;
  $("sentences").querySelectorAll("textarea")[Math.max(0, best.sentences.indexOf(best.doubtful[0]))].focus();
}

function choose(text) {
  words.show(text, best.q === input.value ? linksOf.get(text) : [], text === best.translatedText ? best.doubtful : []);
}

// Choosing an alternative swaps it with the translation.
function offer(alternatives = []) {
  $("others").hidden = !alternatives.length;
  $("alternatives").replaceChildren(...alternatives.map((text) => {
    const item = element("li"), button = element("button", text, { type: "button", dir: "auto", lang: target.value });
    button.addEventListener("click", () => {
      const chosen = button.textContent;
      button.textContent = output.textContent;
      choose(chosen);
      $("copy").textContent = "Copy";
    });
    item.append(button);
    return item;
  }));
}

async function copy() {
  try {
    await navigator.clipboard.writeText(output.textContent);
  } catch {  // A page that came over plain HTTP from another machine has no clipboard object.
    getSelection().selectAllChildren(output);
    if (!document.execCommand("copy")) return;
  }
  $("copy").textContent = "Copied";
}

// Languages

function chooseLanguages(wanted = target.value) {
  const targets = source.value === "auto" ? languages.flatMap((each) => each.targets) : language(source.value).targets;
  target.replaceChildren(...[...new Set(targets)].map((code) => new Option(language(code).name, code, false, code === wanted)));
  $("swap").hidden = !language(target.value).targets.includes(source.value);
  input.lang = source.value === "auto" ? "" : source.value;
  typed();
}

// A browser may forbid storage, and the page then begins with the server's own choice each time.
function remembered(chosen) {
  try {
    if (chosen) localStorage.setItem(REMEMBERED, JSON.stringify(chosen));
    return JSON.parse(localStorage.getItem(REMEMBERED)) ?? {};
  } catch {
    return {};
  }
}

function swap() {
  const old = source.value;
  source.value = target.value;
  if (output.ariaBusy === "false" && output.textContent) input.value = output.textContent;
  chooseLanguages(old);
}

// The server

// Learn what the server has now, and return whether that is new.
async function refresh() {
  const found = await Promise.all([call("languages"), call("frontend/settings")]);
  if (JSON.stringify(found) === JSON.stringify([languages, settings])) return false;
  const wanted = languages ? { source: source.value, target: target.value } : remembered();
  [languages, settings] = found;
  const sources = languages.filter(({ targets }) => targets.length);
  source.replaceChildren(new Option("Detect language", "auto"), ...sources.map(({ code, name }) => new Option(name, code)));
  const isServed = [...source.options].some(({ value }) => value === wanted.source);
  source.value = isServed ? wanted.source : settings.language.source.code;
  $("key-field").hidden = !settings.keyRequired;
  $("correct").hidden = !settings.suggestions;
  $("file").accept = settings.supportedFilesFormat.join();
  chooseLanguages(isServed ? wanted.target : settings.language.target.code);
  return true;
}

// While an error shows, watch for a server that has come back, or has been started with other models or a key.
function retry({ isPassing }) {
  clearTimeout(retrying);
  retrying = setTimeout(async () => {
    try {
      if (!(await refresh())) isPassing ? typed() : retry({});
    } catch {
      retry({ isPassing: true });
    }
  }, RETRY_MILLISECONDS);
}

// Until the server has answered, there is nothing to choose or to send.
const on = (element, name, handle) => element.addEventListener(name, (event) => languages && handle(event));
const keepLanguages = () => remembered({ source: source.value, target: target.value });

for (const name of ["input", "compositionend"]) on(input, name, typed);
for (const control of [source, target]) on(control, "change", () => (chooseLanguages(), keepLanguages()));
on($("key"), "change", () => typed());
on($("swap"), "click", () => (swap(), keepLanguages()));
on($("copy"), "click", copy);
on($("correct"), "click", correct);
on($("upload"), "click", () => $("file").click());
on($("file"), "change", ({ target: chooser }) => {
  upload(chooser.files, choices());
  chooser.value = "";  // So that the same file can be chosen again.
});
for (const name of ["dragover", "drop"]) {
  on(document, name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (name === "drop") upload(event.dataTransfer.files, choices());
  });
}
refresh().catch((error) => {
  $("error").textContent = error.message;
  retry(error);
});
