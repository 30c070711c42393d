// The editor's keys. The page's list of them is in index.html.

// Each value names a method of the editor.
const ANYWHERE = {
  F8: "nextMarked",
  "Shift+F8": "previousMarked",
};
const IN_FIELD = {
  Enter: "confirmAndGoOn",
  "Ctrl+Enter": "confirmAndGoToMarked",
  "Alt+ArrowDown": "nextRow",
  "Alt+ArrowUp": "previousRow",
  F9: "fetchChip",
  "Ctrl+KeyZ": "undo",
  "Ctrl+Shift+KeyZ": "redo",
  "Ctrl+KeyY": "redo",
};
const WITH_COMPLETION = {
  Tab: "acceptCompletion",
  Escape: "dismissCompletion",
};

// A phone's keyboard and a browser's menu send these, and no key.
export const COMMAND_OF_INPUT = {
  insertParagraph: "confirmAndGoOn",
  historyUndo: "undo",
  historyRedo: "redo",
};

export function commandOfKey(event, { isInField, hasCompletion }) {
  // Safari ends a composition before it sends the Enter that ended it, and gives that key this code.
  if (event.isComposing || event.keyCode === 229) return undefined;
  const name = keyName(event);
  if (!isInField) return ANYWHERE[name];
  if (hasCompletion && WITH_COMPLETION[name]) return WITH_COMPLETION[name];
  return IN_FIELD[name] ?? ANYWHERE[name];
}

function keyName(event) {
  const parts = [];
  if (event.ctrlKey || event.metaKey) parts.push("Ctrl");
  if (event.altKey) parts.push("Alt");
  if (event.shiftKey) parts.push("Shift");
  if (/^[a-z]$/i.test(event.key)) {
    parts.push(`Key${event.key.toUpperCase()}`);
  } else if (/^\p{L}$/u.test(event.key)) {
    parts.push(event.code); // On a keyboard without Latin letters, a shortcut goes by the key's place.
  } else {
    parts.push(event.key);
  }
  return parts.join("+");
}
