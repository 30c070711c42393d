// Find and make elements.

export function byId(id) {
  return document.getElementById(id);
}

// Text reaches the page only as textContent, so markup in it stays text.
export function element(tag, textContent = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent, ...properties });
}
