"""Runs the entries of a batch request. Each gets its own result, and a failure does not stop the rest."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import zip_longest

from bellpull.api.problems import problem_document
from bellpull.domain.errors import Refused
from bellpull.domain.terms import Json
from bellpull.schemas.fields import M, validated
from bellpull.services import Services
from bellpull.store.dynamodb.table import in_batches
from bellpull.usecases.reply_size import MOST_BYTES, reply_bytes


def run_batch(
    services: Services,
    model: type[M],
    entries: Sequence[object],
    group_by: Callable[[M], Hashable],
    run: Callable[[int, M], Json],
) -> Json:
    """Validate and run each entry. Entries with one `group_by` value run in order; groups run in parallel."""
    return run_batch_in_bulk(services, model, entries, group_by, lambda one: [run(*one[0])], at_once=1)


def run_batch_in_bulk(
    services: Services,
    model: type[M],
    entries: Sequence[object],
    group_by: Callable[[M], Hashable],
    run: Callable[[list[tuple[int, M]]], Sequence[Json | Exception]],
    at_once: int,
) -> Json:
    """As `run_batch`, but `run` takes the next entry of several groups, and returns each result or error."""
    results: dict[int, Json | Exception] = {}
    groups: defaultdict[Hashable, list[tuple[int, M]]] = defaultdict(list)

    def run_groups(together: Sequence[list[tuple[int, M]]]) -> None:
        for turn in zip_longest(*together):
            taken = [each for each in turn if each]
            indexes = [index for index, _ in taken]
            try:
                results.update(zip(indexes, run(taken), strict=True))
            except Exception as error:
                results.update(dict.fromkeys(indexes, error))

    def shown(result: Json | Exception) -> Json:
        if not isinstance(result, Exception):
            return result
        problem = problem_document(result, services.telemetry)
        # A detail may list all of a project's categories, and a thousand of those would overfill the reply.
        while reply_bytes(problem["detail"]) > MOST_BYTES // 2 // len(entries):
            problem["detail"] = problem["detail"][: len(problem["detail"]) // 2] + "..."
        return {"status": "rejected", "error": problem}

    for index, raw in enumerate(entries):
        try:
            entry = validated(model, raw)
        except Refused as refusal:
            results[index] = refusal
        else:
            groups[group_by(entry)].append((index, entry))
    services.aws.each(run_groups, in_batches(list(groups.values()), at_once))
    items = [{"index": index, **shown(results[index])} for index in range(len(entries))]
    rejected = sum("error" in item for item in items)
    return {"items": items, "accepted": len(items) - rejected, "rejected": rejected}
