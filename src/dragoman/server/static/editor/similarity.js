// Compare two sources word by word.

import { withoutMarkers } from "../documents/markers.js";

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

// A source's words, in lower case and without its markers.
export class Words {
  constructor(source) {
    const segments = [...segmenter.segment(withoutMarkers(source).toLowerCase())];
    this.list = segments.filter((segment) => segment.isWordLike).map((segment) => segment.segment);
    this.set = new Set(this.list);
  }

  // Return 1 less the share of words that must be changed, or 0 if that would be below `minimum`.
  similarity(other, minimum) {
    const length = Math.max(this.list.length, other.list.length, 1);
    let sharedCount = 0; // Most pairs share too few words to be worth aligning.
    for (const word of this.list) {
      if (other.set.has(word)) sharedCount += 1;
    }
    if (sharedCount / length < minimum) return 0;
    const similarity = 1 - distances(this.list, other.list).at(-1).at(-1) / length;
    return similarity < minimum ? 0 : similarity;
  }
}

// Return how one source becomes another, as runs of { text, change }. `change` is "same", "removed" or "added".
export function differences(oldSource, newSource) {
  const oldWords = wordsWithSpaces(oldSource);
  const newWords = wordsWithSpaces(newSource);
  const table = distances(oldWords.map(trim), newWords.map(trim), 2);
  const steps = [];
  let i = oldWords.length;
  let j = newWords.length;
  while (i > 0 || j > 0) {
    if (i > 0 && j > 0 && trim(oldWords[i - 1]) === trim(newWords[j - 1])) {
      i -= 1;
      j -= 1;
      steps.push({ text: newWords[j], change: "same" });
    } else if (j > 0 && table[i][j] === table[i][j - 1] + 1) {
      j -= 1;
      steps.push({ text: newWords[j], change: "added" });
    } else {
      i -= 1;
      steps.push({ text: oldWords[i], change: "removed" });
    }
  }
  return joinRuns(steps.reverse());
}

// Return the table whose [i][j] is the edit distance from the first i words of `a` to the first j of `b`.
function distances(a, b, substitutionCost = 1) {
  const table = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const above = table[i - 1];
    const line = [i];
    for (let j = 1; j <= b.length; j++) {
      const cost = a[i - 1] === b[j - 1] ? 0 : substitutionCost;
      line.push(Math.min(above[j] + 1, line[j - 1] + 1, above[j - 1] + cost));
    }
    table.push(line);
  }
  return table;
}

// Each word or mark comes with the space before it.
function wordsWithSpaces(source) {
  const words = [];
  let space = "";
  for (const { segment } of segmenter.segment(withoutMarkers(source))) {
    if (segment.trim()) words.push(space + segment);
    space = segment.trim() ? "" : " ";
  }
  return words;
}

function trim(word) {
  return word.trim();
}

function joinRuns(steps) {
  const runs = [];
  for (const step of steps) {
    if (runs.at(-1)?.change === step.change) {
      runs.at(-1).text += step.text;
    } else {
      runs.push(step);
    }
  }
  return runs;
}
