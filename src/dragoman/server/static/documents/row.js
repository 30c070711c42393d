// A row is a sentence or a message of a document, with its translation.
//
// Its text is the person's own edit, or else their edit of an equal row, or else the draft.

import { carryOver, withoutMarkers } from "./markers.js";

const EMPTY = { kind: "empty", message: "There is no translation." };

export class Row {
  // What the person has written: { text, time, reasons, isChecked, accepted }. Once they have confirmed it, `accepted`
  // lists the messages of the reasons that they saw.
  edit = null;
  // { draft, guides, similarity }: the draft as confirmed rows have guided it, those rows as JSON, and how near the
  // nearest is. The draft is null if they made no difference.
  guided = null;
  shared = null; // The translation that was saved on the server as a correction.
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
    if (this.edit) return this.edit.text;
    if (this.leader) return carryOver(this.leader.text, this.leader.source, this.source);
    return this.draft.text;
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

  // Return the edit that gives the row this text. The old reasons stand until the new text has been checked.
  editedTo(text) {
    const reasons = (this.edit ?? this.leader?.edit ?? this.draft).reasons;
    return { text, time: Date.now(), reasons, isChecked: false, accepted: null };
  }

  // Return the edit that confirms the row as it is.
  confirmed() {
    const edit = this.editedTo(this.text);
    const isChecked = (this.edit ?? this.leader?.edit)?.isChecked ?? true;
    return { ...edit, isChecked, accepted: edit.reasons.map((reason) => reason.message) };
  }

  // Return the source and the translation, as the server takes them.
  get pair() {
    return { source: this.source, target: this.text, context: this.fields.context };
  }
}

// The rows that have the same source in the same context. The one that was edited last leads the untouched ones.
export class EqualRows {
  rows = [];
  leader = null;

  chooseLeader() {
    this.leader = null;
    for (const row of this.rows) {
      const canLead = row.edit && !row.isEmpty;
      if (canLead && row.edit.time >= (this.leader?.edit.time ?? 0)) this.leader = row;
    }
  }
}
