// Remember a person's choices between visits. A browser may forbid that, and the page then begins with its defaults.

export function remember(name, value) {
  try {
    localStorage.setItem(`dragoman-${name}`, JSON.stringify(value));
  } catch {
    // The choice holds for this visit.
  }
}

// Return what was remembered, or null.
export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(`dragoman-${name}`));
  } catch {
    return null;
  }
}
