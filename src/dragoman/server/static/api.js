// Call the server. An error says whether the same request may work later.

export async function call(path, options) {
  const response = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : passing(new Error("The server can't be reached. Check that it is running."));
  });
  const content = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  options?.signal?.throwIfAborted();
  if (content.error) throw response.status === 429 || response.status >= 502 ? passing(new Error(content.error)) : new Error(content.error);
  return content;
}

export const post = (path, fields, signal) => call(path, {
  method: "POST", signal, headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields),
});

const passing = (error) => Object.assign(error, { isPassing: true });
