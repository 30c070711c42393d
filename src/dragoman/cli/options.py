"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

CORPUS_HELP = (
    "A prefix (data/train for data/train.en and data/train.de), two files joined by a comma, a bilingual file "
    "(TSV, CSV, xlsx, JSON Lines, TMX, XLIFF, PO), a folder, or a data set (multi30k, multi30k:test, gettext, wmt14)."
)
MODEL_HELP = "A model's folder, or its name on the Hugging Face hub. Marian's and T5's models work too."

Model = Annotated[str, Argument(metavar="MODEL", help=MODEL_HELP)]
Ensemble = Annotated[
    list[str] | None, Option(metavar="MODEL", help="Average with this model, of the same vocabulary. Repeatable.")
]
Fast = Annotated[bool, Option("--fast", help="Run in int8 on CTranslate2. The model is converted once.")]
Source = Annotated[str | None, Option("--from", metavar="LANG", help="The source language, if the model has several.")]
Target = Annotated[str | None, Option("--to", metavar="LANG", help="The target language, if the model has several.")]
Beam = Annotated[int | None, Option(metavar="N", help="The width of the search; 1 is greedy. The model has a default.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
Preset = Annotated[str | None, Option(metavar="NAME", help="auto, the paper's base or big, or tiny.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting, as in model.heads=4. Repeatable.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Corpora = Annotated[list[str], Argument(metavar="CORPUS...", help=CORPUS_HELP)]
From = Annotated[str, Option("--from", metavar="LANG", help="The source language, such as en.")]
To = Annotated[str, Option("--to", metavar="LANG", help="The target language, such as de.")]
Valid = Annotated[str | None, Option(metavar="CORPUS", help="Pairs to validate on. Else some are held out.")]
Config = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings that override the preset's.")]
Columns = Annotated[
    str | None, Option(metavar="SOURCE,TARGET", help="A table's two columns, by name or by number from 1.")
]
Glossary = Annotated[Path | None, Option(metavar="FILE", help="Terms that must come out as listed: TSV, CSV or xlsx.")]
Protect = Annotated[bool, Option(help="Keep placeholders, addresses, code, long numbers, emoji, tags and capitals.")]
