"""Engramia's `Memory`. Patterns are tagged episodes, and evaluations are their outcomes."""

from __future__ import annotations

import hashlib
import itertools
import os
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import mnemolog
from mnemolog import Episode, InvalidInputError, Outcome, RecallMatch, UnlearnTarget
from mnemolog.api.opening import StorePath
from mnemolog.compat import _shared
from mnemolog.compat.engramia import feedback as clustering
from mnemolog.compat.engramia import judging, patterns, providers
from mnemolog.compat.engramia.exceptions import ProviderError, ValidationError, translated
from mnemolog.compat.engramia.patterns import KEY, PATTERN, RUN, SKILL, SOURCE, TOP_SCORE
from mnemolog.compat.engramia.types import (
    EvalResult,
    EvolutionResult,
    FailureCluster,
    LearnResult,
    Match,
    Metrics,
    Pattern,
    Pipeline,
    ReuseTier,
    Stage,
)
from mnemolog.eventlog import checks
from mnemolog.projections.search.query import MAX_K

_DUPLICATE_FROM, _ADAPT_FROM = 0.92, 0.70
_SAME_TASK = 0.7  # the Jaccard index above which two tasks are one
_UNRATED_QUALITY = 0.75
_CANDIDATES = 200  # at least, and ten for each match that is asked for
_RESCORED_BEYOND = 10  # the limit, since the order so far rests on estimates
_ESTIMATE_ERROR = 0.08  # like tasks whose scores are this close are rescored before one is chosen
_KEPT_EACH_WEEK, _PRUNED_BELOW = 0.98, 0.1
_FAILED_BELOW, _PRAISE_FROM = 5, 7
_FADED_BELOW = 0.15  # the weight of a cluster of feedback
_REUSES = "reuses"
_DECAYED_AT, _FOR_EVER = "feedback_decayed_at", 1e10  # in the working memory of the session "engramia"
_REMEMBERED_RECALLS = 1024


class Memory:
    """`storage` is a store's folder or an open `mnemolog.Memory`. Further keywords are `Memory.open`'s.

    Without `embeddings` or `llm`, the store's own encoder and language model are used.
    """

    @translated()
    def __init__(
        self,
        llm: judging.Llm | None = None,
        embeddings: Any = None,
        storage: StorePath | mnemolog.Memory | None = None,
        **options: Any,
    ) -> None:
        llm = providers.checked_llm(llm)
        if not isinstance(storage, str | os.PathLike | mnemolog.Memory):
            raise ValidationError(
                f"storage must be a folder or a mnemolog.Memory, not {type(storage).__name__}"
            )
        if embeddings is not None:
            if "encoder" in options:
                raise ValidationError("embeddings and encoder are the same option; give only one")
            options["encoder"] = providers.encoder_of(embeddings)
        if isinstance(storage, mnemolog.Memory) and options:  # a handle's options are fixed, so open another
            if storage.extension.is_shared():
                raise ValidationError("a shared scope's handle takes no options; pass them to Memory.open")
            info = storage.admin.info()
            options = {"config": info.config, "scope": storage.scope_name, **options}
            storage = info.location
        self._store = _shared.LazyStore(storage, options)
        self.memory = self._store.memory  # the native handle
        self._llm = llm or self.memory.admin.info().config.llm
        self._reusable: dict[int, int] = {}  # for the hashes of tasks recalled lately, the best pattern

    @translated()
    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @translated()
    def learn(self, task: str, code: str, eval_score: float, output: str | None = None) -> LearnResult:
        db, task, score = self.memory, patterns.task(task), patterns.score(eval_score)
        design = {"code": patterns.code(code)} | (
            {} if output is None else {"output": patterns.output(output)}
        )
        pattern = Pattern(task, design, score, 0, _shared.now(db).timestamp())
        keys = (f"patterns/{_digest(f'{number}{pattern}')}" for number in itertools.count())
        key = next(key for key in keys if not db.count_episodes(tags=[KEY + key]))
        episode = db.observe(**patterns.observation(key, pattern, [RUN], eval_score=score))
        for reused in _shared.records(db, [self._reusable.pop(hash(task), 0)]).values():
            if db.count_episodes(tags=[KEY + patterns.key_of(reused)]):  # a link stays within one scope
                db.link(episode, _REUSES, reused.id)
        return LearnResult(True, db.count_episodes(tags=[PATTERN]), key)

    @translated()
    def recall(
        self,
        task: str,
        limit: int = 5,
        deduplicate: bool = True,
        eval_weighted: bool = True,
        recency_weight: float = 0.0,
        recency_half_life_days: float = 30.0,
    ) -> list[Match]:
        """A match that is fit for reuse counts towards its pattern's `reuse_count`."""
        db, limit = self.memory, checks.integer(limit, "limit", 1, MAX_K)
        deduplicate, weighted = (
            checks.flag(deduplicate, "deduplicate"),
            checks.flag(eval_weighted, "eval_weighted"),
        )
        recency = checks.fraction(recency_weight, "recency_weight")
        days = checks.number(recency_half_life_days, "recency_half_life_days", 1e-9) if recency else 1
        found, now = self._similar(patterns.task(task), max(_CANDIDATES, 10 * limit)), _shared.now(db)
        rated = _by_episode(db.outcomes([match.episode_id for match in found]))

        def freshness(match: RecallMatch) -> float:
            return float(_shared.faded(match.t_valid_start, now, days * 86_400) ** recency)

        def effective(match: RecallMatch) -> float:
            scores = _scores(match.provenance.metadata, rated[match.episode_id])
            quality = 1 if not weighted else 0.5 + 0.05 * scores[-1] if scores else _UNRATED_QUALITY
            return max(match.similarity, 0) * quality * freshness(match)

        def merit(match: RecallMatch) -> float:
            """What decides among like tasks. Similarity has no part in it."""
            later = rated[match.episode_id] if weighted else []
            return (later[-1].score if later else match.importance) * freshness(match)

        def ranked(matches: list[RecallMatch]) -> list[list[RecallMatch]]:
            """The top-scoring members of each group of like tasks. Groups and members are best first."""
            best = sorted(matches, key=effective, reverse=True)
            if not deduplicate:
                return [[match] for match in best]
            leaders = []
            for group in clustering.grouped(best, lambda match: match.text, _SAME_TASK):
                top = max(map(merit, group))
                leaders.append([match for match in group if merit(match) == top])
            return sorted(leaders, key=lambda group: effective(group[0]), reverse=True)

        found = [
            match
            for group in ranked(found)[: limit + _RESCORED_BEYOND]
            for match in group
            if effective(match) >= effective(group[0]) - _ESTIMATE_ERROR
        ]
        exact = zip(found, providers.cosines(db, task, found), strict=True)
        rescored = [replace(match, similarity=min(cosine, 1.0)) for match, cosine in exact]
        found = [group[0] for group in ranked(rescored)[:limit]]
        self._count_reuse(task, [match for match in found if match.similarity >= _ADAPT_FROM])
        episodes = _shared.records(db, [match.episode_id for match in found])
        return [
            _match(
                episodes[m.episode_id], max(m.similarity, 0), effective(m) if weighted or recency else None
            )
            for m in found
            if m.episode_id in episodes
        ]

    @translated()
    def evaluate(
        self,
        task: str,
        code: str,
        output: str | None = None,
        num_evals: int = 3,
        *,
        pattern_key: str | None = None,
    ) -> EvalResult:
        llm, runs = self._require_llm("evaluate"), checks.integer(num_evals, "num_evals", 1, 10)
        task, code, output = patterns.task(task), patterns.code(code), patterns.output(output)
        episode = None if pattern_key is None else self._require(pattern_key).id
        result = judging.evaluate(llm, task, code, output, runs)
        details = {"task": task, "by": "llm"}
        note = patterns.note(result.feedback.encode(errors="replace").decode())
        if episode is None:  # kept for its feedback, out of recall's sight
            episode = self.memory.observe(
                task, source=SOURCE, session=SOURCE, visibility="session", tags=[KEY + _digest(code)]
            )
        self.memory.record_outcome(episode, result.median_score / TOP_SCORE, note, details)
        return result

    @translated()
    def refine_pattern(
        self, pattern_key: str, eval_score: float, *, task: str | None = None, feedback: str = ""
    ) -> None:
        score, episode = patterns.score(eval_score), self._require(pattern_key)
        details = {"task": episode.text if task is None else patterns.task(task)}
        self.memory.record_outcome(episode.id, score / TOP_SCORE, patterns.note(feedback), details)

    @translated()
    def compose(self, task: str) -> Pipeline:
        llm, task = self._require_llm("compose"), patterns.task(task)
        planned = judging.decompose(llm, task, [match.text for match in self._similar(task, 10)])
        stages = []
        for stage in planned:
            found = self.recall(stage.task)
            best = next((match for match in found if match.reuse_tier != "fresh"), None)
            reuse: tuple[ReuseTier, float, dict[str, Any] | None, str | None] = (
                ("fresh", max((match.similarity for match in found), default=0.0), None, None)
                if best is None
                else (best.reuse_tier, best.similarity, best.pattern.design, best.pattern_key)
            )
            stages.append(Stage(stage.task, stage.reads, stage.writes, *reuse))
        errors = judging.contract_errors(planned)
        return Pipeline(task, stages, not errors, errors)

    @translated()
    def get_feedback(self, task_type: str | None = None, limit: int = 5) -> list[str]:
        """`task_type` keeps to the feedback that has this text in it or in its task, in any letter case."""
        limit, wanted = (
            checks.integer(limit, "limit", 1, MAX_K),
            checks.optional_label(task_type, "task_type"),
        )
        decayed_at = self.memory.session_context(SOURCE).get(_DECAYED_AT)
        about = (
            one
            for one in self._outcomes()
            if wanted is None or wanted.casefold() in f"{one.note}\n{one.metadata.get('task', '')}".casefold()
        )
        weighed = [
            (clustering.weight(cluster, decayed_at), cluster[-1].at, clustering.wordings(cluster)[0])
            for cluster in clustering.clusters(about)
            if len(cluster) >= 2
        ]
        return [note for weight, _, note in sorted(weighed, reverse=True) if weight >= _FADED_BELOW][:limit]

    @translated()
    def run_feedback_decay(self) -> None:
        self.memory.set_context(SOURCE, _DECAYED_AT, _shared.now(self.memory).timestamp(), _FOR_EVER)

    @translated()
    def analyze_failures(self, min_count: int = 1) -> list[FailureCluster]:
        """The commonest first. A caller's note on a good score is praise, and is left out."""
        least = checks.integer(min_count, "min_count", 1, checks.MAX_BATCH_ITEMS)
        faults = (
            one
            for one in self._outcomes()
            if one.metadata.get("by") == "llm" or patterns.on_scale(one.score) < _PRAISE_FROM
        )
        return [
            FailureCluster(
                (members := clustering.wordings(cluster))[0],
                members,
                len(cluster),
                patterns.on_scale(statistics.fmean(one.score for one in cluster)),
            )
            for cluster in sorted(clustering.clusters(faults), key=len, reverse=True)
            if len(cluster) >= least
        ]

    @translated()
    def evolve_prompt(self, role: str, current_prompt: str) -> EvolutionResult:
        llm, prompt = self._require_llm("evolve_prompt"), checks.text(current_prompt, "current_prompt")
        return judging.evolve(llm, checks.label(role, "role"), prompt, self.get_feedback())

    @translated()
    def delete_pattern(self, pattern_key: str) -> bool:
        """Unlearn it, with its evaluations and skills, and purge it."""
        if (episode := self._find(pattern_key)) is not None:
            self.memory.purge(
                self.memory.unlearn(UnlearnTarget.episode(episode.id), "delete_pattern").audit_id
            )
        return episode is not None

    @translated()
    def run_aging(self) -> int:
        """Each week counts once, however often this runs. Returns how many patterns were unlearned."""
        db, aged, pruned = self.memory, {}, []
        now = _shared.now(db).timestamp()
        for episode in db.episodes(tags=[PATTERN]):
            since = episode.provenance.metadata.get("aged_at", episode.t_valid_start.timestamp())
            importance = episode.importance * _KEPT_EACH_WEEK ** (max(now - since, 0) / clustering.WEEK)
            if patterns.on_scale(importance) < _PRUNED_BELOW:
                pruned.append(episode.id)
            elif now > since:
                aged[episode.id] = {"importance": importance, "metadata": {"aged_at": now}}
        db.extension.annotate(aged)
        _shared.delete_events(db, pruned, "run_aging")
        return len(pruned)

    @property
    @translated()
    def metrics(self) -> Metrics:
        """Worked out from the patterns that are left, so a deleted one no longer counts as a run."""
        db = self.memory
        runs, rated = db.episodes(tags=[RUN]), _by_episode(self._outcomes())
        failed = sum(
            patterns.on_scale(rated[run.id][-1].score) < _FAILED_BELOW for run in runs if rated[run.id]
        )
        scores = [score for run in runs for score in _scores(run.provenance.metadata, [])]
        scores += [patterns.on_scale(one.score) for outcomes in rated.values() for one in outcomes]
        return Metrics(
            runs=len(runs),
            success_rate=1 - failed / len(runs) if runs else 0.0,
            avg_eval_score=statistics.fmean(scores) if scores else None,
            pattern_count=db.count_episodes(tags=[PATTERN]),
            pipeline_reuse=db.count_episodes(tags=[RUN], relation=_REUSES),
        )

    @translated()
    def register_skills(self, pattern_key: str, skills: list[str]) -> None:
        """They replace the pattern's earlier ones. Letter case is ignored."""
        new, episode = patterns.skill_tags(skills, "skills"), self._require(pattern_key)
        if (old := [tag for tag in episode.tags if tag.startswith(SKILL)]) != new:
            self.memory.annotate(episode.id, tags=new, remove_tags=old)

    @translated()
    def find_by_skills(self, required: list[str], match_all: bool = True) -> list[Match]:
        """The highest success score first. `similarity` is the share of the skills that a pattern has."""
        wanted, match_all = (
            set(patterns.skill_tags(required, "required")),
            checks.flag(match_all, "match_all"),
        )
        tags = [PATTERN, *sorted(wanted)] if match_all else [PATTERN]
        found = self.memory.episodes(order="importance", tags=tags, any_tags=sorted(wanted)) if wanted else []
        return [_match(one, len(wanted.intersection(one.tags)) / len(wanted), None) for one in found]

    @translated()
    def export(self) -> list[dict[str, Any]]:
        rated = _by_episode(self._outcomes())
        return [patterns.exported(one, rated[one.id]) for one in self.memory.episodes(tags=[PATTERN])]

    @translated()
    def import_data(self, records: Iterable[Mapping[str, Any]], overwrite: bool = False) -> int:
        """One bad record refuses them all. A pattern that is overwritten is unlearned."""
        db, overwrite, new = self.memory, checks.flag(overwrite, "overwrite"), dict[str, patterns.Imported]()
        held = {patterns.key_of(one): one.id for one in db.episodes(tags=[PATTERN])}
        now = _shared.now(db).timestamp()
        for index, record in enumerate(checks.items(records, "records")):
            try:
                one = patterns.imported(record, now)
            except InvalidInputError as error:
                raise ValidationError(f"record {index}: {error}") from None
            if overwrite or (one.key not in held and one.key not in new):
                new[one.key] = one
        stored = db.observe_many([one.observation for one in new.values()])
        for episode, one in zip(stored, new.values(), strict=True):
            for outcome in one.outcomes:
                db.record_outcome(episode, *outcome)
        _shared.delete_events(db, [held[key] for key in new if key in held], "overwritten by import_data")
        return len(new)

    def _similar(self, task: str, k: int) -> list[RecallMatch]:
        query = mnemolog.Query(task, k=min(k, MAX_K), tags=[PATTERN], goal_bias_weight=0)
        if (found := self.memory.recall(query)).pending:  # a pattern with no embedding has no similarity
            if failed := self.memory.flush():
                raise ProviderError(f"{len(failed)} stored texts could not be embedded: {failed[0].error}")
            found = self.memory.recall(query)
        return found.matches

    def _outcomes(self) -> list[Outcome]:
        return self.memory.extension.read(patterns.outcomes)

    def _count_reuse(self, task: str, reusable: list[RecallMatch]) -> None:
        _shared.mark_used(self.memory, reusable)
        if reusable:
            if len(self._reusable) >= _REMEMBERED_RECALLS:
                self._reusable.clear()
            self._reusable[hash(task)] = reusable[0].episode_id

    def _find(self, pattern_key: str) -> Episode | None:
        tags = [PATTERN, KEY + checks.label(pattern_key, "pattern_key")]
        return next(iter(self.memory.episodes(order="newest", limit=1, tags=tags)), None)

    def _require(self, pattern_key: str) -> Episode:
        if (episode := self._find(pattern_key)) is None:
            raise ValidationError(f"there is no pattern with the key {pattern_key!r:.60}")
        return episode

    def _require_llm(self, method: str) -> judging.Llm:
        if self._llm is None:
            raise ProviderError(f"{method} needs a language model; pass llm= to Memory")
        return self._llm


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _by_episode(outcomes: list[Outcome]) -> defaultdict[int, list[Outcome]]:
    rated = defaultdict[int, list[Outcome]](list)
    for outcome in outcomes:
        rated[outcome.episode_id].append(outcome)
    return rated


def _scores(metadata: Mapping[str, Any], outcomes: list[Outcome]) -> list[float]:
    """A pattern's, oldest first."""
    first = [metadata["eval_score"]] if "eval_score" in metadata else []
    return [*first, *(patterns.on_scale(outcome.score) for outcome in outcomes)]


def _match(episode: Episode, similarity: float, effective: float | None) -> Match:
    tier: ReuseTier = (
        "duplicate" if similarity >= _DUPLICATE_FROM else "adapt" if similarity >= _ADAPT_FROM else "fresh"
    )
    return Match(similarity, effective, tier, patterns.key_of(episode), patterns.pattern_of(episode))
