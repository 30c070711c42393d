"""Add pieces to a vocabulary. All the pieces that it had keep their ids."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from dragoman.config import VocabularyConfig
from dragoman.text.language_tags import TAG
from dragoman.text.mapped_vocabulary import MappedVocabulary
from dragoman.text.vocabulary import CONTROL_SYMBOLS, FIXED_PIECES, SPACE_MARK, Vocabulary, train_vocabulary

MIN_COUNT = 3  # A rarer character can't be learned. It is better masked, like any character that the model lacks.
LETTERS_PER_PIECE = 200  # One longer piece is learned per this many occurrences of new letters.
MAX_LONGER_PIECES = 4000

_NOT_TEXT_CATEGORIES = ("Cc", "Cn", "Cs")  # Unicode's control characters, unassigned code points and surrogates.


def lacking_characters(vocabulary: Vocabulary, lines: Sequence[str]) -> Counter[str]:
    """Count the characters that a vocabulary reads as unknown, or spells in bytes."""
    lacking = Counter[str]()
    for raw_character, count in Counter("".join(lines)).items():
        for character in vocabulary.normalize(raw_character):
            is_text = character != SPACE_MARK and unicodedata.category(character) not in _NOT_TEXT_CATEGORIES
            if is_text and not vocabulary.has_character(character):
                lacking[character] += count
    return lacking


def new_pieces(vocabulary: Vocabulary, lines: Sequence[str], lacking: Counter[str]) -> list[str]:
    """Return the pieces to add: the commonest that hold a new letter, and then each new character alone.

    A new character is one of `lacking` that is common enough to learn.
    """
    new_characters = [character for character, count in lacking.most_common() if count >= MIN_COUNT]
    new_letters = set(filter(str.isalpha, new_characters))
    letter_count = sum(lacking[letter] for letter in new_letters)
    piece_count = min(MAX_LONGER_PIECES, letter_count // LETTERS_PER_PIECE)
    if not piece_count:
        return new_characters
    longer_pieces = _learn_longer_pieces(lines, new_letters, piece_count)
    other_lacking = lacking.keys() - new_letters
    return [piece for piece in longer_pieces if other_lacking.isdisjoint(piece)] + new_characters


def _learn_longer_pieces(lines: Sequence[str], letters: set[str], piece_count: int) -> list[str]:
    """Learn up to `piece_count` pieces of several characters, each of which holds one of these letters."""
    words = [word for line in lines for word in line.split() if not letters.isdisjoint(word)]
    alphabet = set(SPACE_MARK).union(*words)
    config = VocabularyConfig(size=FIXED_PIECES + len(alphabet) + piece_count, algorithm="bpe")
    pieces = train_vocabulary(words, config).pieces[FIXED_PIECES:]
    return [piece for piece in pieces if len(piece) > 1 and not letters.isdisjoint(piece)]


def extend_vocabulary(vocabulary: Vocabulary, pieces: Sequence[str]) -> Vocabulary:
    """Return a vocabulary that has these pieces too. In our own vocabularies, a language's tag takes a reserved id."""
    if not pieces:
        return vocabulary
    model = ModelProto.FromString(vocabulary.serialized)
    is_mapped = isinstance(vocabulary, MappedVocabulary)
    _add_pieces(model, pieces, is_mapped)
    if is_mapped:
        all_pieces = list(dict.fromkeys([*vocabulary.pieces, *pieces]))
        return MappedVocabulary(model.SerializeToString(), all_pieces)
    return Vocabulary(model.SerializeToString())


def _add_pieces(model: ModelProto, pieces: Sequence[str], is_mapped: bool) -> None:
    """Give a SentencePiece model the pieces that it lacks. They score below its old pieces, in the order given."""
    old_pieces = {entry.piece for entry in model.pieces}
    missing_pieces = [piece for piece in pieces if piece not in old_pieces]
    lowest_score = min(entry.score for entry in model.pieces)
    reserved_entries = []
    if not is_mapped:
        reserved_entries = [entry for entry in model.pieces if entry.piece in CONTROL_SYMBOLS]

    for rank, piece in enumerate(missing_pieces):
        if not TAG.fullmatch(piece):
            model.pieces.add(piece=piece, score=lowest_score - 1 - rank / len(pieces))
        elif reserved_entries:
            reserved_entry = reserved_entries.pop(0)
            reserved_entry.piece = piece
        elif piece.startswith("<2"):  # MADLAD's tags are typed into the text.
            model.pieces.add(piece=piece, type="USER_DEFINED")
        elif not is_mapped:
            model.pieces.add(piece=piece, type="CONTROL")
