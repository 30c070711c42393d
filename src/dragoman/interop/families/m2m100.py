"""Convert M2M100 and NLLB models, which share a class in transformers, and differ in their tokenizers."""

from pathlib import Path

import torch

from dragoman.config import ModelConfig
from dragoman.errors import DragomanError
from dragoman.interop import hf_format
from dragoman.interop.families import marian
from dragoman.interop.hf_format import Prompt, Setting
from dragoman.interop.repository import Json, Repository
from dragoman.interop.tokenizer_files import bpe_tokenizer, number_pieces, read_segmenter, renumber
from dragoman.runtime.files import write_atomically
from dragoman.storage.calibration import Calibration
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import MANIFEST, Direction, write_json
from dragoman.storage.tensors import Tensors
from dragoman.storage.tokenizers import Vocabularies
from dragoman.text.language_tags import TAG, tagged_languages
from dragoman.text.languages import base_language
from dragoman.text.vocabulary import END, Vocabulary

NAME = "M2M100"
MODEL_TYPES = ["m2m_100"]
CALIBRATION = Calibration()

_KEYS = marian.KEYS | {"activation_function": Setting("activation", "relu")}
_FIXED = {"scale_embedding": True, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}
_SETTINGS: Json = {"positions": "fairseq", "norm": "pre", "start": "language"}
_FIXED_TOKENIZER = {"legacy_behaviour": False, "language_codes": "m2m100"}
# The ids begin with these. Positions count from padding's id, so an export must keep this order.
_SPECIAL_PIECES = ["<s>", "<pad>", "</s>", "<unk>"]
# A file may hold its one table of embeddings under any or all of these names.
_TABLE_NAMES = (
    "model.shared.weight",
    "model.encoder.embed_tokens.weight",
    "model.decoder.embed_tokens.weight",
    "lm_head.weight",
)
_SEGMENTER = "sentencepiece.bpe.model"
# M2M100's tokenizer has these languages built in, in this order, and accepts no other languages.
_M2M100_LANGUAGES = (
    "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht hu "
    "hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps pt "
    "ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu "
)
_M2M100_TAGS = [f"__{code}__" for code in _M2M100_LANGUAGES.split()]


def import_model(repository: Repository) -> StoredModel:
    architecture = ModelConfig(**hf_format.read_settings(repository, _KEYS, _FIXED), **_SETTINGS)
    vocabulary, rows = _read_vocabulary(repository)
    languages = tagged_languages(vocabulary.pieces)
    if len(languages) < 2:
        raise DragomanError(
            f"The tokenizer of {repository.name} names no languages. Give a model that has all its files."
        )
    weights = _import_weights(repository, architecture, rows)

    direction = _example_direction(languages)
    target_tag, _ = direction.prefix
    is_nllb = not vocabulary.pieces[target_tag].startswith("_")  # NLLB writes `deu_Latn`, and M2M100 `__de__`.
    vocabularies = Vocabularies(vocabulary, vocabulary)
    return hf_format.build_model(
        repository, architecture, weights, vocabularies, [direction], languages=languages, non_commercial=is_nllb
    )


def required_settings(architecture: ModelConfig) -> Json:
    return marian.required_settings(architecture) | _SETTINGS | {"biases": True, "output_bias": False}


def export_model(model: StoredModel, folder: Path) -> None:
    architecture = model.manifest.model
    vocabulary = model.vocabularies.target
    tags = _language_tags(vocabulary)
    unused = [piece for piece in vocabulary.pieces if piece.startswith("<unused")]
    not_text = {*_SPECIAL_PIECES, *tags, *unused}
    before_tags = _SPECIAL_PIECES + [piece for piece in vocabulary.pieces if piece not in not_text]
    pieces = before_tags + tags + unused

    ours = model.network.state_dict()
    theirs = hf_format.split_weights(ours, marian.module_names(architecture))
    our_ids = number_pieces(vocabulary.pieces)
    rows = torch.tensor([our_ids[piece] for piece in pieces])
    theirs["model.shared.weight"] = ours["embedding.weight"][rows]

    config = _export_config(model, vocabulary_size=len(pieces))
    first_prompt = prompt(model, model.manifest.directions[0])
    generation = {"forced_bos_token_id": pieces.index(first_prompt.target_tag)}
    hf_format.write_model(folder, model, config, theirs, pieces, start_id=END, generation=generation, unsuppressed=tags)
    _write_tokenizer(folder, model, before_tags, first_prompt.source_language)


def prompt(model: StoredModel, direction: Direction) -> Prompt:
    vocabulary = model.vocabularies.source
    target_id, source_id = direction.prefix
    source_language = vocabulary.pieces[source_id]
    if _fits_m2m100_tokenizer(vocabulary):
        source_language = source_language.strip("_")
    return Prompt(prefix="", source_language=source_language, target_tag=vocabulary.pieces[target_id])


def shortlist_share(vocabulary: Vocabulary, language: str) -> float:
    return 1.0


def _read_vocabulary(repository: Repository) -> tuple[Vocabulary, list[int]]:
    """Return the vocabulary in our order of ids, and the published id for each of our ids."""
    tokenizer_config = repository.json("tokenizer_config.json", optional=True)
    for key, value in _FIXED_TOKENIZER.items():
        hf_format.require_supported(repository, key, tokenizer_config.get(key) or value, supported=[value])
    segmenter = read_segmenter(repository, _SEGMENTER, "tokenizer.json")
    ids = _read_ids(repository, segmenter)
    size = repository.json(MANIFEST)["vocab_size"]
    return renumber(segmenter, ids, size, repository.require("vocab.json", "tokenizer.json", _SEGMENTER))


def _read_ids(repository: Repository, segmenter: bytes) -> dict[str, int]:
    """Return each piece's id. Where no file numbers the languages' tags, they follow the other pieces."""
    ids = repository.json("vocab.json", optional=True)
    if ids:
        tag_ids = {tag: len(ids) + index for index, tag in enumerate(_M2M100_TAGS)}
        return tag_ids | ids

    tokenizer = repository.json("tokenizer.json", optional=True)
    if tokenizer:
        ids = dict(tokenizer["model"]["vocab"])
        return ids | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}

    config = repository.json("special_tokens_map.json", optional=True) | repository.json("tokenizer_config.json")
    tags = [_token_text(token) for token in config.get("additional_special_tokens") or ()]
    distinct_pieces = dict.fromkeys([*_SPECIAL_PIECES, *Vocabulary(segmenter).pieces, *tags])
    return number_pieces(distinct_pieces)


def _token_text(token: str | Json) -> str:
    """Return the text of a special token, which transformers writes either alone or in an object with its flags."""
    if isinstance(token, str):
        return token
    text: str = token["content"]
    return text


def _import_weights(repository: Repository, architecture: ModelConfig, rows: list[int]) -> Tensors:
    """Return the weights under our names. `rows` has the published id for each of our ids."""
    theirs = hf_format.read_weights(repository, architecture)
    table, *copies = [theirs.pop(name) for name in _TABLE_NAMES if name in theirs]
    hf_format.check_tied(repository, table.float(), copies)
    ours = hf_format.stack_weights(theirs, marian.module_names(architecture), biases=True, must_use=marian.LAYER_WEIGHT)
    ours["embedding.weight"] = table[rows].float()
    return ours


def _example_direction(languages: dict[str, int]) -> Direction:
    """Return the one direction that the manifest lists: English to German, if the model has those languages."""

    def english_then_german(code: str) -> tuple[bool, bool]:
        return base_language(code) != "en", base_language(code) != "de"

    source, target, *_ = sorted(languages, key=english_then_german)
    prefix = (languages[target], languages[source])
    return Direction(source=base_language(source), target=base_language(target), prefix=prefix)


def _export_config(model: StoredModel, vocabulary_size: int) -> Json:
    return {
        **hf_format.shape_config(model.manifest.model, _KEYS),
        **_FIXED,
        "bos_token_id": 0,
        "model_type": "m2m_100",
        "architectures": ["M2M100ForConditionalGeneration"],
        "vocab_size": vocabulary_size,
        "max_position_embeddings": model.manifest.max_exported_tokens,
        "encoder_layerdrop": 0.0,
        "decoder_layerdrop": 0.0,
    }


def _write_tokenizer(folder: Path, model: StoredModel, before_tags: list[str], source_language: str) -> None:
    """Write M2M100's tokenizer if the model has exactly its languages, and otherwise NLLB's."""
    vocabulary = model.vocabularies.target
    tags = _language_tags(vocabulary)
    write_atomically(folder / _SEGMENTER, vocabulary.serialized)
    config: Json = {"src_lang": source_language, "additional_special_tokens": tags}
    if _fits_m2m100_tokenizer(vocabulary):
        write_json(folder / "vocab.json", number_pieces(before_tags))
        config["tokenizer_class"] = "M2M100Tokenizer"
    else:
        tokenizer = bpe_tokenizer(vocabulary.serialized, before_tags + tags, special=_SPECIAL_PIECES + tags)
        write_json(folder / "tokenizer.json", tokenizer)
        config["tokenizer_class"] = "NllbTokenizer"
        config["mask_token"] = "<mask>" if "<mask>" in vocabulary.pieces else None
    hf_format.write_tokenizer_config(folder, model, config)


def _language_tags(vocabulary: Vocabulary) -> list[str]:
    return [piece for piece in vocabulary.pieces if TAG.fullmatch(piece)]


def _fits_m2m100_tokenizer(vocabulary: Vocabulary) -> bool:
    return _language_tags(vocabulary) == _M2M100_TAGS
