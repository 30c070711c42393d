"""The settings tree. Its defaults are the paper's base model; docs/settings.md describes every key."""

import re
import tomllib
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from dragoman.errors import DragomanError, suggest

Layer = dict[str, Any]
"""The settings of one preset, file or command line, by dotted key: `{"model.heads": 4}`."""

BUDGET_KEYS = ("training.time", "training.steps", "training.epochs", "training.flops")
MAX_BEAM, MAX_WIDTH = 256, 65_536

OPTIMIZERS = {
    "adam": (0.003, 0.15),
    "muon": (0.014, 0.02),
}
"""Each file of `training/optimizers` is listed here, with `auto`'s rate at a d_model of 128 and its warm-up share."""

_SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) *(sec|min|[smhd]|$) *")


def _parse_duration(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    parts = _DURATION.findall(text)
    if not parts or _DURATION.sub("", text) or (len(parts) > 1 and not parts[-1][1]):
        raise ValueError("write a time such as 90s, 5m or 1h30m")
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def _parse_list(value: object) -> object:
    return re.split("[,:]", value.strip("[]() ")) if isinstance(value, str) else value


def describe_duration(seconds: float) -> str:
    """Return a time in the form that `--time` takes."""
    hours, rest = divmod(round(seconds), 3600)
    parts = zip((hours, *divmod(rest, 60)), "hms", strict=True)
    return "".join(f"{number}{unit}" for number, unit in parts if number) or f"{seconds:.1g}s"


Width = Annotated[int, Field(ge=1, le=MAX_WIDTH)]
Depth = Annotated[int, Field(ge=1, le=256)]
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]
Seconds = Annotated[float, BeforeValidator(_parse_duration), Field(gt=0)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ModelConfig(Record):
    """A Transformer's shape, in the paper's names."""

    d_model: Width = 512
    d_ff: Width = 2048
    heads: Width = 8
    d_k: Width = Field(default_factory=lambda given: given["d_model"] // given["heads"])
    d_v: Width = Field(default_factory=lambda given: given["d_model"] // given["heads"])
    encoder_layers: Depth = 6
    decoder_layers: Depth = 6
    dropout: Share = 0.1
    positions: Literal["sinusoidal", "learned", "relative", "fairseq", "none"] = "sinusoidal"
    learned_positions: Annotated[int, Field(ge=8, le=65_536)] = 512
    norm: Literal["post", "pre"] = "post"

    # Where published models depart from the paper.
    norm_kind: Literal["layer", "rms"] = "layer"
    activation: Literal["relu", "swish", "gelu", "gelu_tanh"] = "relu"
    gated: bool = False
    biases: bool = True
    output_bias: bool = False
    tied_output: bool = True
    start: Literal["zero", "learned", "language"] = "zero"

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.d_model % self.heads and not {"d_k", "d_v"} <= self.model_fields_set:
            raise ValueError(
                f"model.d_model ({self.d_model}) isn't a multiple of model.heads ({self.heads}). "
                "Change one of them, or set model.d_k and model.d_v"
            )
        return self


class VocabularyConfig(Record):
    size: Annotated[int, Field(ge=1, le=1_000_000)] = 37_000
    algorithm: Literal["bpe", "unigram"] = "bpe"
    extend: bool = True  # A model that is fine-tuned gains the characters that it lacks.


class CorpusConfig(Record):
    max_tokens: Annotated[int, Field(ge=2, le=8192)] = 256
    max_length_ratio: Annotated[float, Field(ge=1)] = 9.0
    split_long: bool = False  # A pair of over `max_tokens` is split into its sentences, and not dropped.
    valid_pairs: Count = 1000
    validate_each: bool = False  # Each corpus has a validation set of its own, and they count alike.
    stand_ins: Annotated[float, Field(ge=0, le=1)] = 0.0
    joined: Annotated[float, Field(ge=0, le=0.9)] = 0.0  # A model that never sees one sentence alone invents a second.
    weights: Annotated[tuple[Annotated[float, Field(gt=0, le=1e12)], ...], BeforeValidator(_parse_list)] | None = None


class TrainingConfig(Record):
    time: Seconds | None = None
    steps: Count | None = None
    epochs: Positive | None = None
    flops: Positive | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 1

    batch_tokens: Count = 25_000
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


BEAM_THRESHOLD = 1.5  # For all but the paper's own search. It was chosen on validation sets.


class DecodingConfig(Record):
    beam: Annotated[int, Field(ge=1, le=MAX_BEAM)] = 4
    length_penalty: Annotated[float, Field(ge=0, le=5)] = 0.6
    length_ratio: Annotated[float, Field(ge=0, le=10)] = 1.0
    length_margin: Annotated[int, Field(ge=2, le=1000)] = 50
    lookahead: Annotated[int, Field(ge=0)] | None = None
    beam_threshold: Annotated[float, Field(gt=0)] | None = None

    def with_beam(self, beam: int | None) -> Self:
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
    def _positions_suffice(self) -> Self:
        if self.model.positions == "learned" and self.model.learned_positions < self.corpus.max_tokens:
            raise ValueError(
                f"model.learned_positions ({self.model.learned_positions}) is below corpus.max_tokens "
                f"({self.corpus.max_tokens}). Raise the first or lower the second"
            )
        return self

    def layer(self) -> Layer:
        return flatten(self.model_dump())

    def changed(self, *layers: Layer) -> "Settings":
        return resolve(self.layer(), *layers)

    def differences(self, other: "Settings", ignoring: Container[str] = ()) -> str:
        """Describe where these settings differ from `other`, as in "model.heads = 8, not 4"."""
        old, new = self.layer(), other.layer()
        keys = (key for key in old if old[key] != new[key] and key not in ignoring)
        return "; ".join(f"{key} = {old[key]}, not {new[key]}" for key in keys)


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
    layer = flatten(load_toml(path))
    check_keys(layer, f" in {path}")
    return layer


def load_toml(path: Path) -> dict[str, Any]:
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
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise DragomanError(f"--set {assignment} has no value. Write KEY=VALUE, as in --set model.heads=4.")
        layer[key] = value
    return layer


def merge(*layers: Layer) -> Layer:
    """Merge layers so that later ones win. A budget replaces any earlier one, and "none" switches a setting off."""
    merged: Layer = {}
    for layer in layers:
        check_keys(layer)
        budgets = [key for key in BUDGET_KEYS if layer.get(key) is not None]
        if len(budgets) > 1:
            raise DragomanError(f"{' and '.join(budgets)} are each a budget. Give only one.")
        if budgets:
            merged = {key: value for key, value in merged.items() if key not in BUDGET_KEYS}
        lowered = {key: value.lower() if isinstance(value, str) else value for key, value in layer.items()}
        merged |= lowered | {key: None for key in lowered if lowered[key] == "none" and key != "model.positions"}
    return merged


def resolve(*layers: Layer) -> Settings:
    tree: dict[str, Layer] = {}
    for key, value in merge(*layers).items():
        section, name = key.split(".")
        tree.setdefault(section, {})[name] = value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        raise DragomanError(f"Impossible setting: {explain(error)}.") from error


def explain(error: ValidationError) -> str:
    """Return a validation's first error as a clause."""
    first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ")
    place = ".".join(map(str, first["loc"]))
    if first["type"] == "missing":
        return f"{place} is missing"
    if not place or isinstance(first["input"], dict):
        return reason
    return f"{place} is {first['input']!r}; {reason[0].lower()}{reason[1:]}"


def check_keys(layer: Layer, where: str = "") -> None:
    known = Settings().layer()
    for key in layer:
        if key not in known:
            same_name = [other for other in known if other.split(".")[1] == key.lower().split(".")[-1]]
            raise DragomanError(f"Unknown setting {key}{where}. {suggest(same_name[0] if same_name else key, known)}")
