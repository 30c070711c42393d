// Call the server's API.

const TOO_MANY_REQUESTS = 429;
const BAD_GATEWAY = 502;

// An error after which the same request may work later.
export class TemporaryError extends Error {}

// Return the JSON of a reply, or throw an error whose message can be shown.
export async function call(path, options = {}) {
  const response = await send(path, options);
  const content = await readJson(response);
  options.signal?.throwIfAborted();
  if (!content.error) return content;
  if (response.status === TOO_MANY_REQUESTS || response.status >= BAD_GATEWAY) {
    throw new TemporaryError(content.error);
  }
  throw new Error(content.error);
}

export function post(path, fields, signal) {
  const headers = { "Content-Type": "application/json" };
  return call(path, { method: "POST", headers, body: JSON.stringify(fields), signal });
}

async function send(path, options) {
  try {
    return await fetch(path, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new TemporaryError("The server can't be reached. Check that it is running.");
  }
}

// A reply that isn't JSON, such as a proxy's error page, is made into an error.
async function readJson(response) {
  try {
    return await response.json();
  } catch {
    return { error: `The server answered ${response.status}.` };
  }
}
