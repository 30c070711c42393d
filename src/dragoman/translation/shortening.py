"""Find shorter translations for the segments whose files limit their size."""

from collections.abc import Sequence

from dragoman.documents.codes import readable_text
from dragoman.documents.segments import State
from dragoman.options import TranslationOptions
from dragoman.results import Translation
from dragoman.translation.document_jobs import SegmentJob
from dragoman.translation.translator import Translator
from dragoman.warnings import TranslationWarning, WarningKind

CANDIDATE_COUNT = 12


def shorten(
    translator: Translator, jobs: Sequence[SegmentJob], translations: Sequence[Translation], options: TranslationOptions
) -> list[Translation]:
    """Replace each of the model's translations that is too long by the best of a wider beam that fits, if one does."""
    too_long = [index for index, job in enumerate(jobs) if _is_too_long(job, translations[index])]
    shortened = list(translations)
    if not too_long:
        return shortened
    if not options.get("sample"):
        options = options | {"beam": CANDIDATE_COUNT}
    all_candidates = translator.n_best([jobs[index].query for index in too_long], CANDIDATE_COUNT, **options)
    for index, candidates in zip(too_long, all_candidates, strict=True):
        shortened[index] = _best_that_fits(jobs[index], translations[index], candidates)
    return shortened


def _is_too_long(job: SegmentJob, translation: Translation) -> bool:
    if not job.segment.limits or translation.origin == "memory":
        return False
    return bool(job.filled(translation).size_warnings)


def _best_that_fits(job: SegmentJob, too_long: Translation, candidates: list[Translation]) -> Translation:
    known_faults = {warning.kind for warning in too_long.warnings}
    for candidate in candidates:
        segment = job.filled(candidate)
        has_new_fault = any(warning.kind not in known_faults for warning in candidate.warnings)
        # The source itself may well fit, but it is no translation.
        if segment.state is State.TRANSLATED and not segment.size_warnings and not has_new_fault:
            replaced = readable_text(job.filled(too_long).target_or_source)
            return candidate.with_warnings([TranslationWarning(WarningKind.SHORTENED, replaced)])
    return too_long
