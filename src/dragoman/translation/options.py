"""Check the options of a translation, and turn them into the configuration of its search."""

from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from dragoman.config import MAX_BEAM, DecodingConfig, describe_validation_error
from dragoman.errors import DragomanError
from dragoman.inference.requests import Sampling, SearchConfig
from dragoman.options import TranslationOptions, with_defaults

_ADAPTER = TypeAdapter(TranslationOptions)
_SAMPLING_OPTIONS = ("temperature", "top_k", "top_p", "seed")


def complete_options(options: TranslationOptions) -> TranslationOptions:
    """Check the options that were given, and add the defaults of the missing options."""
    try:
        return _ADAPTER.validate_python(with_defaults(TranslationOptions, options))
    except ValidationError as error:
        raise DragomanError(f"Impossible option: {describe_validation_error(error)}.") from error


def search_config(options: TranslationOptions, decoding: DecodingConfig, n: int) -> SearchConfig:
    """Return the search that gives the `n` best translations, or `n` samples."""
    greedy = SearchConfig(beam=1, alpha=decoding.length_penalty, no_repeat=options["no_repeat"] or 0)
    if options["sample"]:
        return replace(greedy, sampling=_sampling(options, n))

    for name in _SAMPLING_OPTIONS:
        if options.get(name) is not None:
            raise DragomanError(f"--{name.replace('_', '-')} is for sampling. Add --sample.")
    beam = decoding.with_beam(options["beam"]).beam
    if not 1 <= n <= beam:
        raise DragomanError(f"A beam of {beam} can't give the {n} best. Ask for 1 to {beam}, or widen the beam.")
    return replace(greedy, beam=beam, n_best=n, lookahead=decoding.lookahead, beam_threshold=decoding.beam_threshold)


def _sampling(options: TranslationOptions, sample_count: int) -> Sampling:
    if options["beam"] not in (None, 1):
        raise DragomanError("Sampling has no beam. Leave out --beam, or --sample.")
    if not 1 <= sample_count <= MAX_BEAM:
        raise DragomanError(f"{sample_count} samples of each text are impossible. Ask for 1 to {MAX_BEAM}.")
    return Sampling(
        temperature=options["temperature"] or 1.0,
        top_k=options["top_k"],
        top_p=options["top_p"] or 1.0,
        seed=options["seed"] or 0,
        samples=sample_count,
    )


def prefixes(options: TranslationOptions, text_count: int) -> list[str]:
    """Return the prefix of each text's translation."""
    prefix = options["prefix"]
    if prefix is None:
        return [""] * text_count
    if isinstance(prefix, str):
        return [prefix] * text_count
    if len(prefix) != text_count:
        raise DragomanError(f"There are {text_count:,} texts but {len(prefix):,} prefixes. Give one for each.")
    return list(prefix)
