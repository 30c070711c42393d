// Have the server make a document as its rows are now, or their review file.

import { postForFile, withWholeCharacters } from "../api.js";
import { element } from "../dom.js";

const URL_LIFE_MILLISECONDS = 60_000;

// Return the file as a blob. `kind` is "document", "xlsx" or "xlf".
export async function makeFile(doc, kind) {
  await untilSettled(doc);
  if (doc.problem && kind === "document") throw new Error("Until the rest is translated, there is only a review file.");
  const rows = doc.rows.filter((row) => !staysInFile(row));
  const rowsJson = JSON.stringify(rows.map(asReviewedRow), withWholeCharacters);
  return postForFile("editor/download", { ...doc.uploadFields, kind, rows: rowsJson });
}

export async function download(doc, kind) {
  const href = URL.createObjectURL(await makeFile(doc, kind));
  element("a", "", { href, download: fileName(doc, kind) }).click();
  setTimeout(() => URL.revokeObjectURL(href), URL_LIFE_MILLISECONDS);
}

async function untilSettled(doc) {
  while (!doc.details.isComplete && !doc.problem) {
    await new Promise((resolve) => doc.addEventListener("status", resolve, { once: true }));
  }
}

// An approved translation that the file had, and that nobody has touched or marked, needs no row.
function staysInFile(row) {
  return row.fields.isKept && row.draft.origin === "memory" && !row.edit && !row.isMarked;
}

function asReviewedRow(row) {
  const { segment, line, place, context, source } = row.fields;
  const author = row.leader ?? row;
  const edit = author.edit ? row.text : null;
  const draft = { ...row.draft, chips: [] };
  return { number: row.number, segment, line, place, context, source, draft, edit, isConfirmed: author.isConfirmed };
}

function fileName(doc, kind) {
  const name = doc.isTyped ? "translation.txt" : doc.name;
  const dot = name.lastIndexOf(".");
  const stem = `${name.slice(0, dot)}.${doc.languages.target}`;
  if (kind === "document") return stem + name.slice(dot);
  return `${stem}.review.${kind}`;
}
