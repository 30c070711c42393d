"""The settings tree. Its defaults are the paper's base model; docs/settings.md describes every key."""

import re
import tomllib
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from dragoman.errors import DragomanError, did_you_mean

Layer = dict[str, Any]
"""The settings of one preset, file or command line, by dotted key: `{"model.heads": 4}`."""

BUDGET_KEYS = ("training.time", "training.steps", "training.epochs", "training.flops")
MAX_BEAM = 256
MAX_WIDTH = 65_536
BEAM_THRESHOLD = 1.5  # Every search except the paper's own uses this threshold. It was chosen on validation sets.
# An optimiser's default rate is for this d_model, and falls with the square root of a greater d_model.
RATE_WIDTH = 128


class OptimizerDefaults(NamedTuple):
    """What the preset `auto` gives an optimiser. The rate is for a d_model of `RATE_WIDTH`."""

    learning_rate: float
    warmup_share: float


OPTIMIZERS = {
    "adam": OptimizerDefaults(learning_rate=0.003, warmup_share=0.15),
    "muon": OptimizerDefaults(learning_rate=0.014, warmup_share=0.02),
}
"""Each file of `training/optimizers` is listed here."""

BUILT_IN_LAYERS = {
    "positions": ("sinusoidal", "learned", "relative", "rotary", "fairseq", "none"),
    "self_attention": ("standard",),
    "cross_attention": ("standard",),
    "feed_forward": ("standard",),
}
"""The settings that name a class, with the names that `model/` registers. Any other name is a plugin's."""

_SECONDS_BY_UNIT = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(r"(?P<number>\d+(?:\.\d+)?) *(?P<unit>sec|min|[smhd]|$) *")


def _parse_duration(value: object) -> object:
    """Turn text such as "1h30m" into seconds. A number needs no unit if it stands alone."""
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    parts = list(_DURATION_PART.finditer(text))
    has_other_text = bool(_DURATION_PART.sub("", text))
    last_part_lacks_unit = len(parts) > 1 and not parts[-1]["unit"]
    if not parts or has_other_text or last_part_lacks_unit:
        raise ValueError("write a time such as 90s, 5m or 1h30m")
    return sum(float(part["number"]) * _SECONDS_BY_UNIT[part["unit"]] for part in parts)


def _parse_list(value: object) -> object:
    """Split text such as "3,1", "3:1" or "[3, 1]" into its items."""
    if not isinstance(value, str):
        return value
    return re.split("[,:]", value.strip("[]() "))


def describe_duration(seconds: float) -> str:
    """Return a time in the form that `--time` takes."""
    whole_minutes, spare_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(whole_minutes, 60)
    text = ""
    for number, unit in ((hours, "h"), (minutes, "m"), (spare_seconds, "s")):
        if number:
            text += f"{number}{unit}"
    if not text:
        return f"{seconds:.1g}s"
    return text


Width = Annotated[int, Field(ge=1, le=MAX_WIDTH)]
Depth = Annotated[int, Field(ge=1, le=256)]
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]
CorpusWeight = Annotated[float, Field(gt=0, le=1e12)]
CLASS_NAME_PATTERN = r"^[a-z0-9][a-z0-9_-]{0,39}$"
ClassName = Annotated[str, Field(pattern=CLASS_NAME_PATTERN)]
Seconds = Annotated[float, BeforeValidator(_parse_duration), Field(gt=0)]


class Record(BaseModel):
    """The base of settings and stored records. They can't be changed, and refuse unknown fields, infinity and NaN."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _default_head_width(fields: dict[str, Any]) -> int:
    width: int = fields["d_model"] // fields["heads"]
    return width


class ModelConfig(Record):
    """A Transformer's architecture, in the paper's names."""

    d_model: Width = 512
    d_ff: Width = 2048
    heads: Width = 8
    d_k: Width = Field(default_factory=_default_head_width)
    d_v: Width = Field(default_factory=_default_head_width)
    encoder_layers: Depth = 6
    decoder_layers: Depth = 6
    dropout: Share = 0.1
    positions: ClassName = "sinusoidal"
    learned_positions: Annotated[int, Field(ge=8, le=65_536)] = 512
    norm: Literal["post", "pre"] = "post"
    self_attention: ClassName = "standard"
    cross_attention: ClassName = "standard"
    feed_forward: ClassName = "standard"

    # Where published models depart from the paper.
    norm_kind: Literal["layer", "rms"] = "layer"
    activation: Literal["relu", "swish", "gelu", "gelu_tanh"] = "relu"
    gated: bool = False
    biases: bool = True
    output_bias: bool = False
    tied_output: bool = True
    start: Literal["zero", "learned", "language"] = "zero"

    @model_validator(mode="after")
    def _check_heads_divide_d_model(self) -> Self:
        head_widths_are_set = {"d_k", "d_v"} <= self.model_fields_set
        if self.d_model % self.heads and not head_widths_are_set:
            raise ValueError(
                f"model.d_model ({self.d_model}) isn't a multiple of model.heads ({self.heads}). "
                "Change one of them, or set model.d_k and model.d_v"
            )
        return self

    @model_validator(mode="after")
    def _check_keys_can_rotate(self) -> Self:
        if self.positions == "rotary" and self.d_k % 2:
            raise ValueError(f"rotary positions turn pairs of dimensions, so model.d_k ({self.d_k}) must be even")
        return self

    @property
    def plugins(self) -> dict[str, str]:
        """The name of each layer that isn't built in, by its setting."""
        names = {setting: getattr(self, setting) for setting in BUILT_IN_LAYERS}
        return {setting: name for setting, name in names.items() if name not in BUILT_IN_LAYERS[setting]}

    def without_plugins(self) -> Self:
        """Return this architecture with the paper's layer in place of each plugin."""
        return self.model_copy(update={setting: ModelConfig.model_fields[setting].default for setting in self.plugins})


class VocabularyConfig(Record):
    size: Annotated[int, Field(ge=1, le=1_000_000)] = 37_000
    algorithm: Literal["bpe", "unigram"] = "bpe"
    extend: bool = True  # A model that is fine-tuned gains the characters that it lacks.


class CorpusConfig(Record):
    max_tokens: Annotated[int, Field(ge=2, le=8192)] = 256
    max_length_ratio: Annotated[float, Field(ge=1)] = 9.0
    split_long: bool = False  # A pair of over `max_tokens` is split into its sentences, and not dropped.
    valid_pairs: Count = 1000
    validate_each: bool = False  # Each corpus has a validation set of its own, and the sets count equally.
    stand_ins: Annotated[float, Field(ge=0, le=1)] = 0.0  # The share of pairs that may be given placeholders.
    # The share of pairs that are joined in twos. It stays below 1, as a model that never sees one sentence alone
    # invents a second.
    joined: Annotated[float, Field(ge=0, le=0.9)] = 0.0
    weights: Annotated[tuple[CorpusWeight, ...], BeforeValidator(_parse_list)] | None = None


class TrainingConfig(Record):
    time: Seconds | None = None
    steps: Count | None = None
    epochs: Positive | None = None
    flops: Positive | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 1

    batch_tokens: Count = 25_000  # It is for all ranks together, and counts a batch once even if R-Drop runs it twice.
    accumulation: Count | None = None
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    label_smoothing: Share = 0.1
    r_drop: Annotated[float, Field(ge=0, le=100)] = 0.0
    sampled_softmax: Count | None = None
    initialization: Literal["random", "corpus"] = "random"

    optimizer: Literal[*OPTIMIZERS] = "adam"  # type: ignore[valid-type]
    learning_rate: Positive | None = None
    norm_and_bias_rate: Positive = 1.0
    clip_norm: Positive | None = None
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    embedding_decay: Annotated[float, Field(ge=0)] = 0.0
    schedule: Literal["inverse_sqrt", "linear"] = "inverse_sqrt"
    warmup_steps: Count = 4000
    warmup_share: Share = 0.02
    decay_share: Annotated[float, Field(gt=0, le=1)] = 0.7

    validate_steps: Count = 1500
    patience: Count | None = None
    average: Count = 1
    checkpoint_seconds: Seconds = 300.0


class DecodingConfig(Record):
    beam: Annotated[int, Field(ge=1, le=MAX_BEAM)] = 4
    length_penalty: Annotated[float, Field(ge=0, le=5)] = 0.6
    length_ratio: Annotated[float, Field(ge=0, le=10)] = 1.0
    length_margin: Annotated[int, Field(ge=2, le=1000)] = 50
    lookahead: Annotated[int, Field(ge=0)] | None = None
    beam_threshold: Annotated[float, Field(gt=0)] | None = None

    def with_beam(self, beam: int | None) -> Self:
        """Return these settings with another beam width, or unchanged if `beam` is None."""
        if beam is not None and not 1 <= beam <= MAX_BEAM:
            raise DragomanError(f"A beam of {beam} is impossible. Choose one from 1 to {MAX_BEAM}.")
        return self.model_copy(update={"beam": beam or self.beam})


class Settings(Record):
    model: ModelConfig = ModelConfig()
    vocabulary: VocabularyConfig = VocabularyConfig()
    corpus: CorpusConfig = CorpusConfig()
    training: TrainingConfig = TrainingConfig()
    decoding: DecodingConfig = DecodingConfig()

    @model_validator(mode="after")
    def _check_positions_suffice(self) -> Self:
        if self.model.positions == "learned" and self.model.learned_positions < self.corpus.max_tokens:
            raise ValueError(
                f"model.learned_positions ({self.model.learned_positions}) is below corpus.max_tokens "
                f"({self.corpus.max_tokens}). Raise the first or lower the second"
            )
        return self

    def layer(self) -> Layer:
        """Return every setting by its dotted key."""
        return flatten(self.model_dump())

    def with_layers(self, *layers: Layer) -> "Settings":
        """Return these settings with the layers applied on top."""
        return resolve(self.layer(), *layers)

    def differences(self, other: "Settings", ignoring: Container[str] = ()) -> str:
        """Describe where these settings differ from `other`, as in "model.heads = 8, not 4"."""
        other_layer = other.layer()
        clauses = []
        for key, value in self.layer().items():
            if value != other_layer[key] and key not in ignoring:
                clauses.append(f"{key} = {value}, not {other_layer[key]}")
        return "; ".join(clauses)


def flatten(tree: Mapping[str, Any]) -> Layer:
    """Turn sections into dotted keys. Keys that are dotted already stay as they are."""
    layer: Layer = {}
    for name, value in tree.items():
        if isinstance(value, Mapping):
            layer |= {f"{name}.{key}": inner for key, inner in value.items()}
        else:
            layer[name] = value
    return layer


def read_toml(path: Path) -> Layer:
    """Read a settings file as a layer, and refuse any unknown key."""
    layer = flatten(load_toml(path))
    check_keys(layer, f" in {path}")
    return layer


def load_toml(path: Path) -> dict[str, Any]:
    """Read any TOML file as it is, with errors that are meant for the user."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise DragomanError(f"Can't read the settings file {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise DragomanError(f"{path} isn't TOML in UTF-8: {error}. Correct the file.") from error


def parse_assignments(assignments: list[str]) -> Layer:
    """Turn `KEY=VALUE` strings into a layer. Values stay text until the tree gives them a type."""
    layer: Layer = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise DragomanError(f"--set {assignment} has no value. Write KEY=VALUE, as in --set model.heads=4.")
        layer[key.strip()] = value.strip()
    return layer


def merge(*layers: Layer) -> Layer:
    """Merge layers so that later layers win.

    A budget replaces any earlier budget, and "none" switches a setting off.
    """
    merged: Layer = {}
    for layer in layers:
        check_keys(layer)
        budgets = [key for key in BUDGET_KEYS if layer.get(key) is not None]
        if len(budgets) > 1:
            raise DragomanError(f"{' and '.join(budgets)} are each a budget. Give only one.")
        if budgets:
            merged = {key: value for key, value in merged.items() if key not in BUDGET_KEYS}
        for key, value in layer.items():
            merged[key] = _normalize_value(key, value)
    return merged


def _normalize_value(key: str, value: object) -> object:
    """Put text in lower case, and turn "none" into None. Only for `model.positions` is "none" one of the choices."""
    if not isinstance(value, str):
        return value
    text = value.lower()
    if text == "none" and key != "model.positions":
        return None
    return text


def resolve(*layers: Layer) -> Settings:
    """Merge layers over the defaults, and check the result."""
    tree: dict[str, Layer] = {}
    for key, value in merge(*layers).items():
        section, name = key.split(".")
        tree.setdefault(section, {})[name] = value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        raise DragomanError(f"Impossible setting: {describe_validation_error(error)}.") from error


def describe_validation_error(error: ValidationError) -> str:
    """Return a validation's first error as a clause."""
    first_error = error.errors()[0]
    reason = first_error["msg"].removeprefix("Value error, ")
    key = ".".join(str(part) for part in first_error["loc"])
    if first_error["type"] == "missing":
        return f"{key} is missing"
    is_about_whole_section = not key or isinstance(first_error["input"], dict)
    if is_about_whole_section:
        return reason
    return f"{key} is {first_error['input']!r}; {reason[0].lower()}{reason[1:]}"


def check_keys(layer: Layer, where: str = "") -> None:
    """Refuse an unknown key, and suggest a known one. `where` follows the key in the message, as in " in FILE"."""
    known_keys = Settings().layer()
    for key in layer:
        if key not in known_keys:
            advice = did_you_mean(_with_right_section(key, known_keys), known_keys)
            raise DragomanError(f"Unknown setting {key}{where}. {advice}")


def _with_right_section(key: str, known_keys: Iterable[str]) -> str:
    """Return the known key that has the same name as `key` in any section, or else `key` itself."""
    _, _, name = key.lower().rpartition(".")
    for known_key in known_keys:
        if known_key.endswith(f".{name}"):
            return known_key
    return key
