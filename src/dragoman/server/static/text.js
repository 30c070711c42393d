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
}
