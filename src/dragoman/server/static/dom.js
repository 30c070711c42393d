// Find and make elements.

export function byId(id) {
  return document.getElementById(id);
}

// Text reaches the page only as textContent, so markup in it stays text.
export function element(tag, textContent = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent, ...properties });
}

export function fromTemplate(id) {
  return byId(id).content.firstElementChild.cloneNode(true);
}

// A screen reader would repeat a status that was set to the same text.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function setItems(list, texts) {
  const isSame = list.childElementCount === texts.length && list.textContent === texts.join("");
  if (!isSame) list.replaceChildren(...texts.map((text) => element("li", text)));
}

export async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page that came over plain HTTP from another machine has no clipboard object.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return isCopied;
  }
}

// Wait, and meanwhile let the browser paint and handle keys.
export function pause(milliseconds = 0) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
