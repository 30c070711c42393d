"""The limits that a file sets on the size of a translation, as for the text of a button."""

from typing import Any, NamedTuple

from dragoman.documents.codes import Fragment, readable_text


class SizeLimit(NamedTuple):
    """A size limit is the most characters that a translation may have, or the most bytes in an encoding."""

    maximum: int
    encoding: str = ""  # It is empty if characters are counted.

    def size_of(self, fragment: Fragment[Any]) -> int:
        text = readable_text(fragment)
        if self.encoding:
            return len(text.encode(self.encoding, "replace"))
        return len(text)

    def allows(self, fragment: Fragment[Any]) -> bool:
        return self.size_of(fragment) <= self.maximum

    def describe_excess(self, fragment: Fragment[Any]) -> str:
        unit = "bytes" if self.encoding else "characters"
        return f"{self.size_of(fragment):,} {unit}, where {self.maximum:,} fit"
