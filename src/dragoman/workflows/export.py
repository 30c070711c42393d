"""Write a model for another toolkit, and check it there before it is put in place."""

from dataclasses import dataclass
from pathlib import Path

import torch

from dragoman.errors import DragomanError, need_extra, suggest
from dragoman.interop.families import Family, family_for
from dragoman.interop.hf_format import Prompt
from dragoman.interop.locate import model_folder
from dragoman.runtime.files import PathLike, new_folder, user_path, write_whole
from dragoman.storage.folder import StoredModel, load_model
from dragoman.storage.manifest import NON_COMMERCIAL, Direction
from dragoman.workflows.export_checks import PROBES, difference_in_ctranslate2, difference_in_transformers, make_probes
from dragoman.workflows.training.report import CARD

FORMATS = {"hf": "transformers", "ctranslate2": "ctranslate2"}
SHOWN_DIRECTIONS = 2
TOLERANCE, INT8_TOLERANCE = 1e-3, 0.25  # In a sentence's log-probability, for each of its tokens.


@dataclass(frozen=True)
class ExportReport:
    out: str
    format: str
    sentences: int  # How many both toolkits were given.
    difference: float  # The largest difference in their log-probabilities of a sentence, for each token.


def export(model: PathLike, *, format: str, out: PathLike, int8: bool = False) -> ExportReport:
    """Write `model` into the new folder `out`, for transformers ("hf") or for "ctranslate2", which can take `int8`."""
    format, folder = format.lower(), user_path(out).absolute()
    if format not in FORMATS:
        raise DragomanError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
    if int8 and format != "ctranslate2":
        raise DragomanError("--int8 is for --format ctranslate2. Leave it out.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise DragomanError(f"{out} isn't empty. Give -o a new folder.")
    stored = load_model(model_folder(model), torch.device("cpu"))
    family = family_for(stored.manifest.model) if format == "hf" else None  # It refuses a shape before any work.
    need_extra("Checking an export", "export", FORMATS[format])
    probes = make_probes(stored)

    with new_folder(folder.resolve()) as draft:
        if family:
            family.export_model(stored, draft)
            difference = difference_in_transformers(stored, family, draft, probes)
        else:
            from dragoman.interop.to_ctranslate2 import export_ctranslate2

            export_ctranslate2(stored, draft, stored.manifest.longest_sequence, int8)
            difference = difference_in_ctranslate2(stored, draft, probes, exact=not int8)
        if not difference <= (INT8_TOLERANCE if int8 else TOLERANCE):
            raise DragomanError(
                f"In {FORMATS[format]} the export's log-probabilities are off by {difference:.2g} for each token, so "
                f"nothing was written. {'Leave out --int8.' if int8 else 'Please report this, with its version.'}"
            )
        _write_card(draft, stored, family)
    return ExportReport(str(out), format, PROBES, difference)


def _write_card(folder: Path, model: StoredModel, family: Family | None) -> None:
    manifest, shown = model.manifest, model.manifest.directions[:SHOWN_DIRECTIONS]
    if family:
        setup = """from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer, model = AutoTokenizer.from_pretrained("."), AutoModelForSeq2SeqLM.from_pretrained(".")"""
        calls = [_in_transformers(family.prompt(model, direction)) for direction in shown]
    else:
        setup = f"""from ctranslate2 import Translator
from sentencepiece import SentencePieceProcessor

translator, source, target = Translator("."), SentencePieceProcessor("source.spm"), SentencePieceProcessor("target.spm")
limits = {{"max_input_length": 0, "max_decoding_length": {manifest.longest_sequence}}}  # The defaults cut silently."""
        calls = [_in_ctranslate2(model, direction) for direction in shown]
    usage = "".join(f"\n\n# {each.source} to {each.target}\n{call}" for each, call in zip(shown, calls, strict=True))
    origin = f" It began as `{manifest.base_model}`, whose licence applies." if manifest.base_model else ""
    origin += f" {NON_COMMERCIAL}" * manifest.non_commercial
    title = f"{len(manifest.languages)} languages" if manifest.languages else manifest.describe_directions()
    card = f"""# A translator {"between" if manifest.languages else "from"} {title}

Exported from Dragoman.{origin} Give it one sentence at a time, in Unicode's NFC. In this folder, run:

```python
{setup}{usage}
```
"""
    write_whole(folder / CARD, card)


def _in_transformers(prompt: Prompt) -> str:
    language = f"tokenizer.src_lang = {prompt.source_language!r}\n" * bool(prompt.source_language)
    forced = f", forced_bos_token_id=tokenizer.convert_tokens_to_ids({prompt.target_tag!r})" * bool(prompt.target_tag)
    text = f"{prompt.prefix}Your sentence."
    return f"""{language}output = model.generate(**tokenizer({text!r}, return_tensors="pt"){forced})
print(tokenizer.decode(output[0, 1:], skip_special_tokens=True))"""


def _in_ctranslate2(model: StoredModel, direction: Direction) -> str:
    pieces, beam = model.vocabularies.source.pieces, model.manifest.decoding.beam
    read, tag = ([pieces[index] for index in ids] for ids in model.manifest.divided(list(direction.prefix)))
    given = f"[pieces], [{tag}]" if tag else "[pieces]"
    return f"""pieces = {f"{read} + " * bool(read)}source.encode("Your sentence.", out_type=str)
(result,) = translator.translate_batch({given}, beam_size={beam}, disable_unk=True, **limits)
print(target.decode(result.hypotheses[0]{"[1:]" * bool(tag)}))"""
