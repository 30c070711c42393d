"""The model card of an export, with code that runs it in its own toolkit."""

from dragoman.interop.families import Family
from dragoman.interop.hf_format import Prompt
from dragoman.storage.folder import StoredModel
from dragoman.storage.manifest import NON_COMMERCIAL, Direction, Manifest

SHOWN_DIRECTIONS = 2

_CARD = """\
# {title}

{origin} Give it one sentence at a time, in Unicode's NFC. In this folder, run:

```python
{code}
```
"""

_TRANSFORMERS_SETUP = """\
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer, model = AutoTokenizer.from_pretrained("."), AutoModelForSeq2SeqLM.from_pretrained(".")"""

_CTRANSLATE2_SETUP = """\
from ctranslate2 import Translator
from sentencepiece import SentencePieceProcessor

translator, source, target = Translator("."), SentencePieceProcessor("source.spm"), SentencePieceProcessor("target.spm")
limits = {{"max_input_length": 0, "max_decoding_length": {max_length}}}  # The defaults cut silently."""


def make_card(model: StoredModel, family: Family | None) -> str:
    """Return the card as Markdown. `family` is that of an export for transformers, or None for CTranslate2."""
    manifest = model.manifest
    directions = manifest.directions[:SHOWN_DIRECTIONS]
    if family:
        setup = _TRANSFORMERS_SETUP
        examples = [_transformers_example(family.prompt(model, direction)) for direction in directions]
    else:
        setup = _CTRANSLATE2_SETUP.format(max_length=manifest.max_exported_tokens)
        examples = [_ctranslate2_example(model, direction) for direction in directions]

    blocks = [setup]
    for direction, example in zip(directions, examples, strict=True):
        blocks.append(f"# {direction.source} to {direction.target}\n{example}")
    return _CARD.format(title=_title(manifest), origin=_origin(manifest), code="\n\n".join(blocks))


def _title(manifest: Manifest) -> str:
    if manifest.languages:
        return f"A translator between {len(manifest.languages)} languages"
    return f"A translator from {manifest.describe_directions()}"


def _origin(manifest: Manifest) -> str:
    """Say where the weights come from, and what that means for their licence."""
    sentences = ["Exported from Dragoman."]
    if manifest.base_model:
        sentences.append(f"It began as `{manifest.base_model}`, whose licence applies.")
    if manifest.non_commercial:
        sentences.append(NON_COMMERCIAL)
    return " ".join(sentences)


def _transformers_example(prompt: Prompt) -> str:
    lines = []
    if prompt.source_language:
        lines.append(f"tokenizer.src_lang = {prompt.source_language!r}")
    text = f"{prompt.prefix}Your sentence."
    arguments = f'**tokenizer({text!r}, return_tensors="pt")'
    if prompt.target_tag:
        arguments += f", forced_bos_token_id=tokenizer.convert_tokens_to_ids({prompt.target_tag!r})"
    lines.append(f"output = model.generate({arguments})")
    lines.append("print(tokenizer.decode(output[0, 1:], skip_special_tokens=True))")
    return "\n".join(lines)


def _ctranslate2_example(model: StoredModel, direction: Direction) -> str:
    pieces = model.vocabularies.source.pieces
    prefix_ids, tag_ids = model.manifest.split_target_tag(list(direction.prefix))
    source_prefix = [pieces[index] for index in prefix_ids]
    target_tags = [pieces[index] for index in tag_ids]

    source = 'source.encode("Your sentence.", out_type=str)'
    if source_prefix:
        source = f"{source_prefix} + {source}"
    arguments = "[pieces]"
    output = "result.hypotheses[0]"
    if target_tags:
        arguments += f", [{target_tags}]"
        output += "[1:]"
    beam = model.manifest.decoding.beam
    lines = [
        f"pieces = {source}",
        f"(result,) = translator.translate_batch({arguments}, beam_size={beam}, disable_unk=True, **limits)",
        f"print(target.decode({output}))",
    ]
    return "\n".join(lines)
