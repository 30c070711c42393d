// Start the page, take files, and show either the start or the document that the address names.

import { shelf } from "./documents/shelf.js";
import { byId, setText } from "./dom.js";
import { Editor } from "./editor/editor.js";
import { chosenLanguages } from "./languages.js";
import { server } from "./server.js";
import { shownTranslation } from "./typing/result.js";
import { scheduleTranslation } from "./typing/typing.js";

const MISSING = "This browser doesn't have that document. A document is kept only in the browser that sent it.";

let editor;

function showAddress() {
  const id = new URLSearchParams(location.hash.slice(1)).get("document");
  const doc = shelf.find(id);
  if (doc && doc === editor?.doc) return;

  const wasEditing = Boolean(editor);
  editor?.close();
  editor = undefined;
  byId("start").hidden = Boolean(doc);
  setText(byId("missing"), id && !doc ? MISSING : "");
  document.title = doc ? `${doc.name} – Dragoman` : "Dragoman";
  if (doc) {
    editor = new Editor(doc, byId("editing"));
  } else if (wasEditing) {
    byId("input").focus();
    if (server.settings) scheduleTranslation(); // A correction may have been saved.
  }
}

// A single file opens in the editor. Several are listed.
function takeFiles(files) {
  const documents = files.map((file) => shelf.addFile(file, chosenLanguages()));
  if (documents.length === 1) {
    location.hash = documents[0].address;
  } else if (documents.length > 1) {
    if (editor) location.hash = "";
    byId("documents").scrollIntoView({ block: "nearest" });
  }
}

function onFilesChosen(event) {
  const chooser = event.target;
  takeFiles([...chooser.files]);
  chooser.value = ""; // The same file can then be chosen again.
}

function onReview() {
  location.hash = shelf.addTypedText(shownTranslation()).address;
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
  takeFiles([...event.dataTransfer.files]);
}

function onRemoved(event) {
  if (location.hash === event.detail.address) location.replace("#");
}

server.addEventListener("change", () => {
  byId("file").accept = server.settings.supportedFilesFormat.join(",");
});
server.listen(byId("correct"), "click", onReview);
server.listen(byId("upload"), "click", () => byId("file").click());
server.listen(byId("file"), "change", onFilesChosen);
server.listen(document, "dragover", onDragOver);
server.listen(document, "drop", onDrop);
shelf.addEventListener("removed", onRemoved);
server.watch();

await shelf.restore();
addEventListener("hashchange", showAddress);
showAddress();
