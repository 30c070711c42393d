"""A SentencePiece vocabulary that loses nothing: any NFC text comes back from its ids unchanged."""

import hashlib
import io
import logging
import random
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from dragoman.config import VocabularyConfig

log = logging.getLogger(__name__)

PAD = 0
END = 1
UNKNOWN = 2
FIRST_TAG = 3
CONTROL_SYMBOLS = [f"<control{index}>" for index in range(5)]  # Reserved for tags. No text encodes to them.
FIXED_PIECES = FIRST_TAG + len(CONTROL_SYMBOLS) + 256  # Every byte has a piece, so no character is unknown.

SAMPLE_LINES = 1_000_000  # The most lines that a vocabulary is learned from.
MAX_SAMPLE_BYTES = 4192  # SentencePiece silently skips longer lines.
SPACE_MARK = "▁"  # How a piece writes a space.

_BYTE_PIECE = re.compile("<0x[0-9A-F]{2}>")
_CONTROL_BYTES = (*range(0x20), 0x7F)
_OFF_THE_LINE = ("<super>", "<sub>", "<fraction>")  # How Unicode's decompositions of ², ₂ and ½ begin.


class Vocabulary:
    """A vocabulary turns text into the ids of subword pieces, and back."""

    pieces_end_at_spaces = True  # So a tidy text's ids are those of its words.
    spells_in_bytes = True  # So it never needs the unknown token.

    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized
        self._processor = SentencePieceProcessor(model_proto=serialized)

    def __len__(self) -> int:
        return self._processor.get_piece_size()

    @cached_property
    def pieces(self) -> list[str]:
        """Return the name of each id."""
        return list(map(self._processor.id_to_piece, range(len(self))))

    @cached_property
    def fingerprint(self) -> str:
        """Return a hash that tells this vocabulary from any other."""
        return hashlib.sha256(self.serialized + "\n".join(self.pieces).encode()).hexdigest()[:32]

    @property
    def drops_first_space(self) -> bool:
        """Tell whether a space at the start of a text makes no difference to its ids."""
        return bool(self._processor.encode(" a") == self._processor.encode("a"))

    def encode(self, text: str) -> list[int]:
        """Return the ids of `text`, with no END."""
        # SentencePiece writes a space as this mark, so the mark itself has to be spelled in bytes.
        first_part, *later_parts = unicodedata.normalize("NFC", text).split(SPACE_MARK)
        ids: list[int] = self._processor.encode(first_part)
        for part in later_parts:
            if not ids:
                ids.append(self._processor.piece_to_id(SPACE_MARK))  # Every text begins with an added space.
            ids += self._byte_ids(SPACE_MARK.encode())
            # A line end, which is in no piece, keeps that added space off `part`. The ids of both are dropped.
            ids += self._processor.encode(f"\n{part}")[2:]
        return ids

    def locate(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Return the ids of a tidy text, and the characters that each stands for."""
        encoding = self._processor.encode(text, return_type="offset_mapping")
        return self._ids_of(encoding["pieces"]), encoding["offsets"]

    def _ids_of(self, pieces: list[str]) -> list[int]:
        return list(map(self._processor.piece_to_id, pieces))

    def _byte_ids(self, byte_values: Iterable[int]) -> list[int]:
        return [self._processor.piece_to_id(f"<0x{byte:02X}>") for byte in byte_values]

    def normalize(self, text: str) -> str:
        """Return a text as the pieces spell it."""
        normalized: str = self._processor.normalize(text)
        return normalized

    def unknown_parts(self, text: str) -> list[str]:
        """Return the parts of `text` that encode to UNKNOWN. Our own vocabularies spell them in bytes instead."""
        return []

    def flattens(self, text: str) -> bool:
        """Tell whether encoding puts raised digits or fractions on the line, so that 10⁶ reads as 106."""
        for character in set(text):
            is_off_the_line = unicodedata.decomposition(character).startswith(_OFF_THE_LINE)
            if is_off_the_line and character not in self._processor.normalize(character):
                return True
        return False

    def has_character(self, character: str) -> bool:
        """Tell whether a character is in a piece, and keeps its meaning there."""
        if self.spells_in_bytes:
            last_id = self.encode(character)[-1]
            if _is_byte(self.pieces[last_id]):
                return False
        return not self.unknown_parts(character) and not self.flattens(character)

    def decode(self, ids: Sequence[int], unknown: str = "") -> str:
        """Return the text of some ids, with `unknown` for the unknown token."""
        text: str = self._processor.decode(list(ids))
        return text

    def spell(self, ids: Sequence[int]) -> list[str]:
        """Return each id's text, with any space before it. The bytes of one character read `비(1/3)`, `비(2/3)`..."""
        pieces = [self.pieces[piece_id] for piece_id in ids]
        spellings: list[str] = []
        for are_bytes, run in groupby(pieces, _is_byte):
            if are_bytes:
                spellings += _spell_bytes(run)
            else:
                spellings += [piece.replace(SPACE_MARK, " ") for piece in run]
        return spellings

    @cached_property
    def banned_ids(self) -> list[int]:
        """Return the ids that search must never emit: padding, reserved ids and tags, and control characters."""
        reserved_ids = filter(self._processor.is_control, range(UNKNOWN, len(self)))
        return [PAD, UNKNOWN, *reserved_ids, *self._byte_ids(_CONTROL_BYTES)]

    @property
    def banned_in_search(self) -> list[int]:
        """Return the banned ids, except the unknown token if the vocabulary can't spell in bytes.

        A model with such a vocabulary has learned to write the unknown token for a letter that it lacks.
        """
        return [piece_id for piece_id in self.banned_ids if piece_id != UNKNOWN or self.spells_in_bytes]

    @cached_property
    def blank_ids(self) -> list[int]:
        """Return the ids that show nothing."""
        return [piece_id for piece_id, piece in enumerate(self.pieces) if _is_blank(piece)]


def _is_byte(piece: str) -> bool:
    return bool(_BYTE_PIECE.fullmatch(piece))


def _is_blank(piece: str) -> bool:
    return piece.replace("<0x20>", " ").replace(SPACE_MARK, " ").isspace()


def _spell_bytes(pieces: Iterable[str]) -> list[str]:
    """Return a text for each of a run of byte pieces, which names the character that it is part of."""
    data = bytes(int(piece.strip("<>"), 16) for piece in pieces)
    spellings: list[str] = []
    for character in data.decode(errors="surrogateescape"):
        character_bytes = character.encode(errors="surrogateescape")
        size = len(character_bytes)
        if size == 1:
            spellings.append(character_bytes.decode(errors="replace"))
        else:
            spellings += [f"{character}({number}/{size})" for number in range(1, size + 1)]
    return spellings


def learn_vocabulary(lines: Sequence[str], config: VocabularyConfig) -> Vocabulary:
    """Learn pieces from tidy lines. Where the text can't give the size asked for, take the nearest and say so."""
    if len(lines) > SAMPLE_LINES:
        lines = random.Random(0).sample(lines, SAMPLE_LINES)  # SentencePiece's own sampling can't be repeated.
    long_count = sum(1 for line in lines if len(line.encode()) > MAX_SAMPLE_BYTES)
    if long_count:
        log.info(f"Lines over {MAX_SAMPLE_BYTES:,} bytes, of which the vocabulary learns the start: {long_count:,}.")
        lines = [line.encode()[:MAX_SAMPLE_BYTES].decode(errors="ignore") for line in lines]

    character_count = len(set(" ").union(*lines))
    size = max(config.size, FIXED_PIECES + character_count)
    vocabulary = train_vocabulary(lines, config.model_copy(update={"size": size}))
    if len(vocabulary) != config.size:
        reason = "the text yields no more"
        if len(vocabulary) > config.size:
            reason = f"the text's {character_count:,} different characters need one each, and {FIXED_PIECES} are fixed"
        log.info(f"The vocabulary has {len(vocabulary):,} pieces in place of {config.size:,}: {reason}.")
    return vocabulary


def train_vocabulary(lines: Sequence[str], config: VocabularyConfig) -> Vocabulary:
    """Run SentencePiece's trainer, set so that it changes no text and spells any unseen character in bytes."""
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type=config.algorithm,
        vocab_size=config.size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        max_sentence_length=MAX_SAMPLE_BYTES,
        pad_id=PAD,
        eos_id=END,
        unk_id=UNKNOWN,
        bos_id=-1,
        control_symbols=CONTROL_SYMBOLS,
        minloglevel=2,
    )
    return Vocabulary(model.getvalue())
