// Keep documents in the browser, so that no edit is lost to a reload. The server keeps nothing of them.

import { byId, setText } from "../dom.js";

// The keys of all stores begin with a document's id.
const KEY_PATHS = {
  documents: ["id"],
  files: ["id"],
  rows: ["id", "segment", "part"],
  work: ["id", "segment", "part"],
};
const STORES = Object.keys(KEY_PATHS);
const NOT_KEPT = "This browser can't keep your work, so download it before you leave or reload the page.";

let database;
let hasFailed = false;

// Return each stored document as { details, file, rows, work }, oldest first.
export async function readAll() {
  try {
    database ??= await openDatabase();
    const all = await resultOf(database.transaction("documents").objectStore("documents").getAll());
    all.sort((a, b) => a.time - b.time);
    return await Promise.all(all.map(readDocument));
  } catch {
    reportFailure();
    return [];
  }
}

// Write records, which are listed by the name of their store. Either all are written, or none.
export function write(recordsByStore) {
  change((transaction) => {
    for (const [store, records] of Object.entries(recordsByStore)) {
      for (const record of records) transaction.objectStore(store).put(record);
    }
  });
}

export function erase(id) {
  change((transaction) => {
    for (const store of STORES) transaction.objectStore(store).delete(keysOf(id));
  });
}

// Tell whether leaving the page could lose work.
export function isFailing() {
  return hasFailed;
}

function change(makeRequests) {
  try {
    const transaction = database.transaction(STORES, "readwrite");
    transaction.addEventListener("abort", reportFailure);
    makeRequests(transaction);
    transaction.commit();
  } catch {
    reportFailure();
  }
}

function openDatabase() {
  const request = indexedDB.open("dragoman", 1);
  request.addEventListener("upgradeneeded", () => {
    for (const [store, keyPath] of Object.entries(KEY_PATHS)) request.result.createObjectStore(store, { keyPath });
  });
  return resultOf(request);
}

async function readDocument(details) {
  const transaction = database.transaction(STORES);
  const read = (store) => resultOf(transaction.objectStore(store).getAll(keysOf(details.id)));
  const [files, rows, work] = await Promise.all([read("files"), read("rows"), read("work")]);
  return { details, file: files[0]?.file, rows, work };
}

// An array sorts after every number.
function keysOf(id) {
  return IDBKeyRange.bound([id], [id, []]);
}

function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.addEventListener("success", () => resolve(request.result));
    request.addEventListener("error", () => reject(request.error));
  });
}

function reportFailure() {
  hasFailed = true;
  setText(byId("storage-problem"), NOT_KEPT);
}
