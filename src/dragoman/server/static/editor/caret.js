// Go between a text with chips and the editable element that shows it. Positions are indices into the text.

// Browsers can't put the caret beside a chip that has no text there, or after a last line break, so those get this.
const GUARD = "\uFEFF";

export function writeText(root, nodes) {
  const guarded = [];
  for (const node of nodes) {
    const followsText = typeof guarded.at(-1) === "string";
    if (typeof node !== "string" && !followsText) guarded.push(GUARD);
    guarded.push(node);
  }
  const last = guarded.at(-1) ?? "";
  if (typeof last !== "string" || last.endsWith("\n")) guarded.push(GUARD);
  root.replaceChildren(...guarded);
}

export function readText(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data.replaceAll(GUARD, "");
  return node.dataset?.code ?? [...node.childNodes].map(readText).join("");
}

// Return the selection as { start, end }, or null if it isn't in the element.
export function readSelection(root) {
  const selection = getSelection();
  if (selection.rangeCount === 0) return null;
  const range = selection.getRangeAt(0);
  if (!root.contains(range.commonAncestorContainer)) return null;
  return {
    start: positionOf(root, range.startContainer, range.startOffset),
    end: positionOf(root, range.endContainer, range.endOffset),
  };
}

// Put the caret in an element that `writeText` has filled.
export function placeCaret(root, position) {
  for (const node of root.childNodes) {
    const length = readText(node).length;
    if (node.nodeType === Node.TEXT_NODE && position <= length) {
      getSelection().collapse(node, Math.max(0, position));
      return;
    }
    position -= length;
  }
  getSelection().collapse(root, root.childNodes.length);
}

function positionOf(root, node, offset) {
  const before = new Range();
  before.setStart(root, 0);
  before.setEnd(node, offset);
  return readText(before.cloneContents()).length;
}
