// Markers stand in a row's text for the document's formatting and fields, as in `<m1>bold</m1>` and `{m2}`.

export const MARKER = /<\/?m+\d+(?: n="%s")?\/?>|<(?:br|hr|sup) m+\d+\/>|\{:?m+\d+\}/g;
const NAME = /m+\d+/;

export function markerName(marker) {
  return marker.match(NAME)[0];
}

// Return a source with its markers numbered from 0, so that equal sentences are equal wherever they stand.
export function withPlainNumbers(source) {
  const names = namesIn(source);
  return source.replace(MARKER, (marker) => marker.replace(NAME, (name) => `m${names.indexOf(name)}`));
}

// Carry a translation over from one source to another. Their markers correspond by their order.
export function carryOver(translation, fromSource, toSource) {
  const fromNames = namesIn(fromSource);
  const toNames = namesIn(toSource);
  return translation.replace(MARKER, (marker) => {
    const name = toNames[fromNames.indexOf(markerName(marker))];
    return name ? marker.replace(NAME, name) : "";
  });
}

export function withoutMarkers(text) {
  return text.replace(MARKER, (marker) => (marker.startsWith("<br") ? " " : ""));
}

export function namesIn(text) {
  const markers = text.match(MARKER) ?? [];
  return [...new Set(markers.map(markerName))];
}
