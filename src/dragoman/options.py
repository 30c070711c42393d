"""The options of the public functions. Each is declared once, here, for both Python and the command line."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any, NamedTuple, TypeVar, cast, get_args

from pydantic import ConfigDict, Field, SkipValidation, with_config
from typing_extensions import TypedDict, get_type_hints  # Before Python 3.12, pydantic can't read typing's own.

from dragoman.config import Count, parse_assignments
from dragoman.protect.glossary import Glossary, GlossaryEntries
from dragoman.runtime.files import PathLike

Group = TypeVar("Group", bound=Mapping[str, object])
Text = Annotated[str, Field(max_length=100_000)]  # Checking its length also refuses what isn't Unicode.
Terms = PathLike | GlossaryEntries | Glossary
REQUIRED = ...  # It stands as the default of an option that must be given.


@dataclass(frozen=True)
class Option:
    """This describes a keyword, as the last item of its `Annotated` type. Its flag takes the first type of a union."""

    section: str  # The heading under which --help lists it.
    metavar: str
    help: str
    default: Any = None
    flag: str | None = None  # By default, the flag is the keyword with hyphens.
    parse: Callable[[list[str]], Any] | None = None  # If set, the flag may be repeated, and this combines its values.


SECTIONS = "Corpus", "Run", "Budget", "Study", "Settings", "Model", "Text", "Search", "Sampling", "Metrics", "Hardware"
"""The headings of --help, in their order."""

# Each of these makes an option of one section, from its metavar, its help and any default.
_corpus = partial(Option, "Corpus")
_run = partial(Option, "Run")
_budget = partial(Option, "Budget")
_study = partial(Option, "Study")
_settings = partial(Option, "Settings")
_model = partial(Option, "Model")
_text = partial(Option, "Text")
_search = partial(Option, "Search")
_sampling = partial(Option, "Sampling")
_metrics = partial(Option, "Metrics")
_hardware = partial(Option, "Hardware")


class DeviceOption(TypedDict, total=False):
    device: Annotated[str, _hardware("NAME", "auto, cpu, cuda, cuda:N or mps.", default="auto")]


class DirectionOptions(TypedDict, total=False):
    source: Annotated[str | None, _model("LANG", "The source language, if the model has several.", flag="--from")]
    target: Annotated[str | None, _model("LANG", "The target language, if the model has several.", flag="--to")]


class LoadOptions(DirectionOptions, DeviceOption, total=False): ...


class ModelOptions(LoadOptions, total=False):
    fast: Annotated[bool, _model("", "Run in int8, on the CPU. The model is converted once.", default=False)]
    float32: Annotated[
        bool, _hardware("", "Search in float32 on a GPU too, where the default is float16.", default=False)
    ]


class ColumnsOption(TypedDict, total=False):
    columns: Annotated[
        str | Sequence[str | int] | None, _corpus("SOURCE,TARGET", "A table's two columns, by name or number from 1.")
    ]


class EncodingOption(TypedDict, total=False):
    encoding: Annotated[
        str | None, _corpus("NAME", "The input's encoding, if it isn't UTF-8 and doesn't say so itself.")
    ]


class MemoryOption(ColumnsOption, total=False):
    memory: Annotated[
        PathLike | Sequence[PathLike] | None,
        _text("CORPUS", "Approved translations, to reuse and to follow. Repeatable: a later one wins.", parse=list),
    ]


class TranslatorOptions(ModelOptions, MemoryOption, total=False): ...


class ProtectionOptions(TypedDict, total=False):
    glossary: Annotated[Terms | None, SkipValidation, _text("FILE", "Terms to translate as listed: TSV, CSV or xlsx.")]
    protect: Annotated[
        bool, _text("", "Keep placeholders, addresses, code, numbers, emoji, tags and capitals.", default=True)
    ]


class BeamOption(TypedDict, total=False):
    beam: Annotated[int | None, _search("N", "The width of the search; 1 is greedy. The model has a default.")]


@with_config(ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))
class TranslationOptions(ProtectionOptions, BeamOption, total=False):
    split: Annotated[bool, _text("", "Translate a line sentence by sentence.", default=True)]
    align: Annotated[bool, _text("", "Give the word alignment too. It implies --json.", default=False)]
    prefix: Annotated[Text | Sequence[Text] | None, _search("TEXT", "Begin every line's translation with this.")]
    guard: Annotated[bool, _search("", "Translate a sentence again if it loops or leaves something out.", default=True)]
    no_repeat: Annotated[int | None, Field(ge=0, le=1000), _search("N", "Let no run of N tokens come twice.")]
    sample: Annotated[bool, _sampling("", "Draw translations at random. --n-best gives several.", default=False)]
    temperature: Annotated[float | None, Field(ge=0.001, le=100), _sampling("T", "Below 1 is safer. 1 by default.")]
    top_k: Annotated[Count | None, _sampling("N", "Sample among the N likeliest tokens.")]
    top_p: Annotated[float | None, Field(gt=0, le=1), _sampling("SHARE", "Sample among the likeliest with this sum.")]
    seed: Annotated[int | None, _sampling("N", "The same seed gives the same samples. 0 by default.")]


class AttentionOptions(DirectionOptions, BeamOption, DeviceOption, total=False): ...


class ScoringOptions(ModelOptions, ColumnsOption, EncodingOption, total=False): ...


class EvaluationOptions(TranslatorOptions, EncodingOption, ProtectionOptions, BeamOption, total=False):
    paper_bleu: Annotated[bool, _metrics("", "Also give BLEU as the paper computed it.", default=False)]
    multi30k_bleu: Annotated[bool, _metrics("", "Also give BLEU as papers on Multi30k do.", default=False)]


class ComparisonOptions(TranslatorOptions, EncodingOption, ProtectionOptions, BeamOption, total=False):
    page: Annotated[PathLike | None, _metrics("FILE.html", "Write a page with a verdict and the largest changes.")]


class SettingsOption(TypedDict, total=False):
    settings: Annotated[
        Mapping[str, Any] | None,
        _settings(
            "KEY=VALUE", "Change a setting, as in model.heads=4. Repeatable.", flag="--set", parse=parse_assignments
        ),
    ]


class PresetOptions(SettingsOption, total=False):
    preset: Annotated[str | None, _settings("NAME", "auto (the default), the paper's base or big, or tiny.")]


class CorpusOptions(ColumnsOption, EncodingOption, total=False):
    source: Annotated[str, _corpus("LANG", "The source language, such as en.", default=REQUIRED, flag="--from")]
    target: Annotated[str, _corpus("LANG", "The target language, such as de.", default=REQUIRED, flag="--to")]
    valid: Annotated[PathLike | None, _corpus("CORPUS", "Pairs to validate on. Else some are held out.")]


class InspectionOptions(CorpusOptions, SettingsOption, total=False):
    test: Annotated[PathLike | None, _corpus("CORPUS", "A test set, to check for overlap.")]


class AlignmentOptions(EncodingOption, DeviceOption, total=False):
    source: Annotated[str, _corpus("LANG", "The language of SOURCE, such as en.", default=REQUIRED, flag="--from")]
    target: Annotated[str, _corpus("LANG", "The language of TARGET, such as de.", default=REQUIRED, flag="--to")]
    model: Annotated[PathLike | None, _model("MODEL", "A model of either direction, whose translations help.")]
    split: Annotated[bool, _text("", "Split lines and paragraphs into sentences.", default=True)]


class RunOptions(CorpusOptions, PresetOptions, DeviceOption, total=False):
    out: Annotated[PathLike, _run("DIR", "The folder to write to. A run that is there is resumed.", default=REQUIRED)]
    config: Annotated[PathLike | None, _settings("FILE.toml", "Settings that override the preset's, before --set.")]
    time: Annotated[str | float | None, _budget("5m", "A budget in time: 90s, 5m, 1h30m.")]
    steps: Annotated[int | None, _budget("N", "A budget in steps.")]
    epochs: Annotated[float | None, _budget("N", "A budget in passes over the corpus.")]


class TrainingOptions(RunOptions, total=False):
    weights: Annotated[str | Sequence[float] | None, _corpus("3,1", "Each corpus's share of the batches.")]
    target_text: Annotated[
        PathLike | Sequence[PathLike] | None,
        _corpus("FILE", "Text in the target language alone, to back-translate. Repeatable.", parse=list),
    ]
    source_text: Annotated[
        PathLike | Sequence[PathLike] | None,
        _corpus("FILE", "Text in the source language alone, for the teacher to translate. Repeatable.", parse=list),
    ]
    teacher: Annotated[PathLike | None, _run("MODEL", "Learn from this model's translations too.")]
    both_directions: Annotated[bool, _run("", "Train one model that translates both ways.", default=False)]
    init: Annotated[PathLike | None, _run("MODEL", "Fine-tune this model: a folder or a hub name.")]
    seed: Annotated[int | None, _run("N", "The seed of the first weights, the batches and dropout.")]
    tensorboard: Annotated[PathLike | None, _run("DIR", "Write logs for TensorBoard there.")]
    processes: Annotated[int | None, _hardware("N", "Train in N processes, each with a GPU or some of the cores.")]
    compile: Annotated[bool | None, _hardware("", "By default, long runs on a GPU are compiled.")]


def _split_names(values: list[str]) -> list[str]:
    """Return all the names in a repeated flag's values, which separate them by commas or spaces."""
    return " ".join(values).replace(",", " ").split()


class StudyOptions(RunOptions, total=False):
    seeds: Annotated[int | None, _study("N", "The runs of each row, whose spread is the noise: 2, or 3 for own.")]
    base_seeds: Annotated[int | None, _study("N", "The same for the base row of variations or own.")]
    rows: Annotated[
        Sequence[str],
        _study("A,C1", "Run only these rows. In own, a layer's name is a row.", default=(), parse=_split_names),
    ]
    add_rows: Annotated[
        PathLike | Mapping[str, Mapping[str, Any]] | None, _study("FILE.toml", "Your rows, for own or variations.")
    ]
    pairs: Annotated[int | None, _study("N", "Use only this many of the corpus's pairs.")]


class DeclaredOption(NamedTuple):
    type: Any
    option: Option


@cache
def declared_options(group: type) -> dict[str, DeclaredOption]:
    """Return the type and the description of each option of a group, by its keyword."""
    declarations = {}
    for name, hint in get_type_hints(group, include_extras=True).items():
        value_type, *_, option = get_args(hint)
        declarations[name] = DeclaredOption(value_type, option)
    return declarations


def with_defaults(group: type[Group], passed: Group) -> Group:
    """Return every option of a group.

    An unknown option, or a missing required one, raises TypeError, as a keyword would.
    """
    declarations = declared_options(group)
    unknown_names = passed.keys() - declarations.keys()
    if unknown_names:
        raise TypeError(f"there is no option {min(unknown_names)!r}")
    options = {}
    for name, declaration in declarations.items():
        value = passed.get(name, declaration.option.default)
        if value is REQUIRED:
            raise TypeError(f"the option {name!r} is required")
        options[name] = value
    return cast(Group, options)


def select_options(group: type[Group], options: Mapping[str, object]) -> Group:
    """Return the options that belong to a group."""
    return cast(Group, {name: value for name, value in options.items() if name in declared_options(group)})
