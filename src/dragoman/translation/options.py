"""Check the options of a translation, and turn them into the configuration of its search."""

from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from dragoman.config import MAX_BEAM, DecodingConfig, explain
from dragoman.errors import DragomanError
from dragoman.inference.requests import Sampling, SearchConfig
from dragoman.options import TranslationOptions, with_defaults

_ADAPTER = TypeAdapter(TranslationOptions)


def checked(options: TranslationOptions) -> TranslationOptions:
    """Return all the options, with their defaults."""
    try:
        return _ADAPTER.validate_python(with_defaults(TranslationOptions, options))
    except ValidationError as error:
        raise DragomanError(f"Impossible option: {explain(error)}.") from error


def search_config(options: TranslationOptions, decoding: DecodingConfig, n: int) -> SearchConfig:
    """Return the search that gives the `n` best translations, or `n` samples."""
    greedy = SearchConfig(beam=1, alpha=decoding.length_penalty, no_repeat=options["no_repeat"] or 0)
    if options["sample"]:
        if options["beam"] not in (None, 1):
            raise DragomanError("Sampling has no beam. Leave out --beam, or --sample.")
        if not 1 <= n <= MAX_BEAM:
            raise DragomanError(f"{n} samples of each text are impossible. Ask for 1 to {MAX_BEAM}.")
        temperature, top_p = options["temperature"] or 1.0, options["top_p"] or 1.0
        sampling = Sampling(temperature, options["top_k"], top_p, options["seed"] or 0, n)
        return replace(greedy, sampling=sampling)
    if given := [name for name in ("temperature", "top_k", "top_p", "seed") if options.get(name) is not None]:
        raise DragomanError(f"--{given[0].replace('_', '-')} is for sampling. Add --sample.")
    beam = decoding.with_beam(options["beam"]).beam
    if not 1 <= n <= beam:
        raise DragomanError(f"A beam of {beam} can't give the {n} best. Ask for 1 to {beam}, or widen the beam.")
    return replace(greedy, beam=beam, n_best=n, lookahead=decoding.lookahead, beam_threshold=decoding.beam_threshold)


def prefixes(options: TranslationOptions, texts: int) -> list[str]:
    """Return the prefix of each text's translation."""
    prefix = "" if options["prefix"] is None else options["prefix"]
    if isinstance(prefix, str):
        return [prefix] * texts
    if len(prefix) != texts:
        raise DragomanError(f"There are {texts:,} texts but {len(prefix):,} prefixes. Give one for each.")
    return list(prefix)
