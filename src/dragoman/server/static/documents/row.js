// A row is a sentence or a message of a document, with its translation.
//
// Its text is the person's own edit, or else their edit of an equal row, or else the draft.

import { carryOver, withoutMarkers } from "./markers.js";

const EMPTY = { kind: "empty", message: "There is no translation." };

export class Row {
  // What the person has written: { text, time, reasons, isChecked }. A confirmed edit also has `accepted`, the messages
  // of the reasons that they saw, and `isForServer`. One that was typed over a confirmed edit has that as `earlier`.
  edit = null;
  // { draft, guides, similarity }: the draft as confirmed rows have guided it, those rows as JSON, and how near the
  // nearest is. The draft is null if they made no difference.
  guided = null;
  shared = null; // The translation that was saved on the server as a correction.
  withdrawalTime = 0; // No confirmation from before this time goes to the server.
  notice = ""; // What last happened to that correction.
  shownDraft = null; // For typed text, what the page showed before the editor was opened.

  // `fields` are the server's, and `equals` is the row's group of `EqualRows`.
  constructor(fields, number, equals) {
    this.fields = fields;
    this.number = number;
    this.equals = equals;
    equals.rows.push(this);
  }

  get source() {
    return this.fields.source;
  }

  get draft() {
    return this.guided?.draft ?? this.firstDraft;
  }

  get firstDraft() {
    return this.shownDraft ?? this.fields.draft;
  }

  // Return the equal row whose edit this one takes, if there is one.
  get leader() {
    if (this.edit || this.fields.isKept) return null;
    return this.equals.leader;
  }

  get text() {
    return this.edit?.text ?? this.#textUnder(this.leader);
  }

  get isEmpty() {
    return !withoutMarkers(this.text).trim();
  }

  // Return why a person should read the row. Confirming it clears the reasons that were shown at the time.
  get reasons() {
    if (this.leader) return this.leader.reasons;
    if (!this.edit) return this.draft.reasons;
    if (this.isEmpty) return [EMPTY];
    return this.edit.reasons.filter((reason) => !this.edit.accepted?.includes(reason.message));
  }

  get isMarked() {
    return this.reasons.length > 0;
  }

  get isConfirmed() {
    return Boolean(this.edit?.accepted) && !this.isMarked;
  }

  // Return the last edit that was confirmed and has passed its check, even if it has been typed over since.
  get confirmedEdit() {
    if (this.isConfirmed && this.edit.isChecked) return this.edit;
    return this.edit?.earlier ?? null;
  }

  // Return the edit that gives the row this text. A key that is typed and deleted again leaves the row as it was.
  editedTo(text) {
    const earlier = this.confirmedEdit;
    if (text === earlier?.text) return earlier;
    const leader = this.fields.isKept ? null : this.equals.leaderWithout(this);
    if (!earlier && text === this.#textUnder(leader)) return null;
    // The old reasons stand until the new text has been checked.
    return { text, time: Date.now(), reasons: this.#judged.reasons, isChecked: false, earlier };
  }

  // Return the edit that confirms the row as it is.
  confirmed({ isForServer }) {
    const { reasons, isChecked = true } = this.#judged;
    const accepted = reasons.map((reason) => reason.message);
    return { text: this.text, time: Date.now(), reasons, isChecked, accepted, isForServer };
  }

  // Return the edit or the draft that the row's text comes from.
  get #judged() {
    return this.edit ?? this.leader?.edit ?? this.draft;
  }

  #textUnder(leader) {
    return leader ? carryOver(leader.text, leader.source, this.source) : this.draft.text;
  }

  // Return what is stored of the row besides the server's fields.
  get work() {
    return { edit: this.edit, guided: this.guided, shared: this.shared, withdrawalTime: this.withdrawalTime };
  }

  // Return the source and its context, as the server takes them.
  get query() {
    return { source: this.source, context: this.fields.context };
  }

  // Return the same with the translation.
  get pair() {
    return { ...this.query, target: this.text };
  }
}

// The rows that have the same source in the same context. The one that was edited last leads the untouched ones.
export class EqualRows {
  rows = [];
  leader = null;

  chooseLeader() {
    this.leader = this.leaderWithout(null);
  }

  leaderWithout(excluded) {
    let leader = null;
    for (const row of this.rows) {
      const canLead = row !== excluded && row.edit && !row.isEmpty;
      if (canLead && row.edit.time >= (leader?.edit.time ?? 0)) leader = row;
    }
    return leader;
  }
}
