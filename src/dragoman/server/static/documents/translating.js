// Have the server translate documents into rows, one document after another. A broken reply is taken up again.

import { TemporaryError, postForLines, withRetries } from "../api.js";
import { server } from "../server.js";

const MIB = 2 ** 20;

let queue = Promise.resolve(); // It settles when the last document has been translated.

// Copy a file that the person chose, since the original may change or go, and then translate it.
export async function keepAndTranslate(doc, file) {
  const limit = server.settings.fileMib;
  if (file.size > limit * MIB) {
    doc.showTrouble({ problem: `The file is larger than this server's limit of ${limit} MiB. Divide it.` });
    return;
  }
  try {
    doc.keepFile(new Blob([await file.arrayBuffer()]));
  } catch {
    doc.showTrouble({ problem: "This can't be read as a file. If it is a folder, open it and send the files in it." });
    return;
  }
  translate(doc);
}

export function translate(doc) {
  doc.showTrouble({});
  queue = queue.then(async () => {
    try {
      await withRetries(
        () => fetchRows(doc),
        (error) => doc.showTrouble({ delay: error.message }),
      );
    } catch (error) {
      doc.showTrouble({ problem: error.message });
    }
  });
}

async function fetchRows(doc) {
  const fields = { ...doc.uploadFields, start: doc.details.nextSegment };
  for await (const line of postForLines("editor/rows", fields, doc.signal)) {
    if ("segmentCount" in line) {
      doc.showTrouble({});
      doc.update(line);
    } else if ("rows" in line) {
      doc.addBlock(line);
    } else {
      doc.revise(line.revisedRows);
      doc.update({ warnings: line.warnings, looksWrapped: line.looksWrapped, isComplete: true });
    }
  }
  if (!doc.details.isComplete) throw new TemporaryError("The server's reply broke off.");
}
