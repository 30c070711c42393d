"""The vocabulary of a published model, in which SentencePiece only segments and a list of pieces gives the ids."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from dragoman.text.language_tags import TAG
from dragoman.text.vocabulary import END, PAD, SPACE_MARK, UNKNOWN, Vocabulary

_NOT_TEXT = re.compile(
    r"▁?<(extra_id_|control|unused)\d+>"  # T5's sentinels, and reserved pieces.
    r"|</?s>|<mask>"
    r"|<0x([01].|7F)>"  # The byte of a control character.
    r"|.*[\x00-\x1f\x7f].*"  # A piece that holds a control character.
    rf"|{TAG.pattern}",
    re.DOTALL,
)


class MappedVocabulary(Vocabulary):
    """This vocabulary begins with padding, end and unknown, as ours do, but may normalise text or lack letters."""

    pieces_end_at_spaces = False
    spells_in_bytes = False

    def __init__(self, serialized: bytes, pieces: Sequence[str]) -> None:
        super().__init__(serialized)
        self.pieces = list(pieces)
        self._ids = {piece: piece_id for piece_id, piece in enumerate(pieces) if piece_id not in (PAD, END)}

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, text: str) -> list[int]:
        return self._ids_of(self._segment(text))

    def _ids_of(self, pieces: list[str]) -> list[int]:
        return [self._ids.get(piece, UNKNOWN) for piece in pieces]

    def unknown_parts(self, text: str) -> list[str]:
        return [piece.lstrip(SPACE_MARK) for piece in self._segment(text) if piece not in self._ids]

    def decode(self, ids: Sequence[int], unknown: str = "") -> str:
        pieces = [self.pieces[piece_id] for piece_id in ids]
        if unknown:
            for position, piece_id in enumerate(ids):
                if piece_id == UNKNOWN:
                    pieces[position] = unknown
        text: str = self._processor.decode_pieces(pieces)
        return text.replace(SPACE_MARK, " ")  # The mark stays in a piece that only the other side's segmenter has.

    @cached_property
    def banned_ids(self) -> list[int]:
        banned_ids = [PAD, UNKNOWN]
        for piece_id, piece in enumerate(self.pieces):
            if piece_id > UNKNOWN and _NOT_TEXT.fullmatch(piece):
                banned_ids.append(piece_id)
        return banned_ids

    def _segment(self, text: str) -> list[str]:
        pieces: list[str] = self._processor.encode(unicodedata.normalize("NFC", text), out_type=str)
        return pieces
