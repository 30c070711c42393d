// The API counts positions in code points, where JavaScript's strings count UTF-16 units.

export class CodePoints {
  #points;

  constructor(text) {
    this.#points = [...text];
  }

  get length() {
    return this.#points.length;
  }

  slice(start, end) {
    return this.#points.slice(start, end).join("");
  }

  lineAround(start, end) {
    const lineStart = this.#points.lastIndexOf("\n", start) + 1;
    const lineEnd = this.#points.indexOf("\n", end);
    return this.slice(lineStart, lineEnd < 0 ? this.length : lineEnd).trim();
  }
}
