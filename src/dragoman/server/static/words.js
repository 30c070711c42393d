// Show a translation word by word, mark its doubtful sentences, and light the source of the word that is pointed at.

const CONTEXT = 30;  // Code points on each side of a source word that is out of view.

export class Words {
  #output; #backdrop; #peek; #typed = ""; #words = []; #current = -1;

  constructor(output, backdrop, peek) {
    this.#output = output;
    this.#backdrop = backdrop;
    this.#peek = peek;
    output.addEventListener("pointerover", ({ target }) => this.#light(this.#words.findIndex(({ span }) => span === target)));
    output.addEventListener("pointerleave", ({ pointerType }) => pointerType === "touch" || this.#light(-1));
    output.addEventListener("blur", () => this.#light(-1));
    output.addEventListener("keydown", (event) => this.#move(event));
  }

  // The source has changed, so the links no longer hold.
  typed(text) {
    this.#light(-1);
    this.#words = [];
    this.#backdrop.textContent = this.#typed = text;
  }

  // The links count code points, where JavaScript's strings count UTF-16 units.
  show(text, links = [], doubtful = []) {
    this.typed(this.#typed);
    const points = [...text], parts = document.createDocumentFragment();
    const waiting = links.toSorted((a, b) => b.target[0] - a.target[0]);
    let done = 0;
    const fill = (parent, stop) => {
      while (waiting.at(-1)?.target[1] <= stop) {
        const { source, target: [start, end] } = waiting.pop();
        if (start < done) continue;
        const span = element("span", points.slice(start, end).join(""));
        parent.append(points.slice(done, start).join(""), span);
        this.#words.push({ span, source });
        done = end;
      }
      parent.append(points.slice(done, stop).join(""));
      done = Math.max(done, stop);
    };
    for (const { target: [start, end], confidence } of doubtful) {
      fill(parts, start);
      fill(parts.appendChild(element("u", "", { className: "doubtful", title: `Needs review. Confidence ${confidence}.` })), end);
    }
    fill(parts, points.length);
    this.#output.replaceChildren(parts);
  }

  #light(index) {
    if (index === this.#current) return;
    this.#words[this.#current]?.span.classList.remove("lit");
    this.#current = index;
    this.#peek.textContent = "";
    if (index < 0) return void (this.#backdrop.textContent = this.#typed);
    const { span, source: [start, end] } = this.#words[index], points = [...this.#typed];
    const part = (from, to) => points.slice(from, to).join("");
    span.classList.add("lit");
    this.#backdrop.replaceChildren(part(0, start), element("mark", part(start, end)), part(end));
    const { top, bottom } = this.#backdrop.querySelector("mark").getBoundingClientRect();
    if (top >= 0 && bottom <= innerHeight) return;
    // Scrolling to the source would take the pointed word away, so its neighbourhood is repeated in view.
    const before = part(Math.max(0, start - CONTEXT), start).replace(/^\S*/, (cut) => (start > CONTEXT ? "…" : cut));
    const after = part(end, end + CONTEXT).replace(/\S*$/, (cut) => (end + CONTEXT < points.length ? "…" : cut));
    this.#peek.append(before, element("mark", part(start, end)), after);
  }

  #move(event) {
    const last = this.#words.length - 1, forward = this.#output.matches(":dir(rtl)") ? -1 : 1;
    const moves = { ArrowRight: this.#current + forward, ArrowLeft: this.#current - forward, Home: 0, End: last };
    if (last < 0 || !(event.key in moves) || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    this.#light(Math.max(0, Math.min(last, moves[event.key])));
    this.#words[this.#current].span.scrollIntoView({ block: "nearest" });
  }
}

// Text reaches the page only as textContent, so markup in it stays text.
export function element(name, textContent, properties = {}) {
  return Object.assign(document.createElement(name), { textContent, ...properties });
}
