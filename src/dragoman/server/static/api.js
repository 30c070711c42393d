// Call the server's API. Each function throws an error whose message can be shown.

import { pause } from "./dom.js";
import { apiKey, showKeyRefused } from "./key.js";

export const RETRY_MILLISECONDS = 1500;

const FORBIDDEN = 403;
const TEMPORARY_STATUSES = [408, 429, 499, 502, 503, 504];
const UNREACHABLE = "The server can't be reached. Check the network, and that the server is running.";

// An error after which the same request may work later.
export class TemporaryError extends Error {}

// The API key is missing or wrong. The key's own field says which.
export class KeyError extends TemporaryError {
  constructor() {
    super("The server needs its API key, at the top of the page.");
  }
}

export async function get(path) {
  const response = await send(path, {});
  return overNetwork(response.json());
}

export async function post(path, fields, signal) {
  const key = apiKey();
  const headers = { "Content-Type": "application/json" };
  const body = JSON.stringify({ ...fields, api_key: key }, withWholeCharacters);
  const response = await send(path, { method: "POST", headers, body, signal }, key);
  const content = await overNetwork(response.json());
  signal?.throwIfAborted();
  return content;
}

export async function postForFile(path, fields) {
  const response = await postForm(path, fields);
  return overNetwork(response.blob());
}

// Yield each line of a reply of JSON lines, as it arrives.
export async function* postForLines(path, fields, signal) {
  const response = await postForm(path, fields, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinishedLine = "";
  while (true) {
    const { value, done } = await overNetwork(reader.read());
    if (done) return;
    const lines = (unfinishedLine + value).split("\n");
    unfinishedLine = lines.pop();
    for (const line of lines) {
      const content = JSON.parse(line);
      if (content.error) throw errorFor(content.status, content.error);
      yield content;
    }
  }
}

// Run `operation` until it succeeds, or fails for good. `onDelay` is told of each temporary error.
export async function withRetries(operation, onDelay = () => {}) {
  while (true) {
    try {
      return await operation();
    } catch (error) {
      if (!(error instanceof TemporaryError)) throw error;
      onDelay(error);
    }
    await pause(RETRY_MILLISECONDS);
  }
}

// This replacer for JSON.stringify mends half of a surrogate pair, which the server would refuse.
export function withWholeCharacters(name, value) {
  return typeof value === "string" ? value.toWellFormed() : value;
}

function postForm(path, fields, signal) {
  const key = apiKey();
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...fields, api_key: key })) body.append(name, value);
  return send(path, { method: "POST", body, signal }, key);
}

async function send(path, options, key) {
  const response = await overNetwork(fetch(path, options));
  if (response.ok) return response;
  const message = await readError(response);
  if (response.status === FORBIDDEN && message.includes("API key")) {
    showKeyRefused(key);
    throw new KeyError();
  }
  throw errorFor(response.status, message);
}

async function overNetwork(promise) {
  try {
    return await promise;
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new TemporaryError(UNREACHABLE);
  }
}

// A proxy's error page isn't JSON.
async function readError(response) {
  const content = await response.json().catch(() => ({}));
  return content.error ?? `The server answered ${response.status}.`;
}

function errorFor(status, message) {
  if (TEMPORARY_STATUSES.includes(status)) return new TemporaryError(message);
  return new Error(message);
}
