"""The tools. Each translates to a method of one scope's `Memory`, and its docstring is what a model reads."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from mnemolog import (
    Belief,
    Episode,
    Goal,
    GoalPatch,
    InvalidInputError,
    LearningEvent,
    LearningKind,
    Memory,
    NotFoundError,
    SuccessCriterion,
    UnlearnTarget,
)
from mnemolog.adapters.mcp import replies
from mnemolog.adapters.mcp.declaring import (
    ISO,
    At,
    Criterion,
    Cue,
    Deadline,
    Effect,
    Limit,
    MediaPath,
    Metadata,
    Offset,
    OnlySession,
    Session,
    Source,
    Speaker,
    meaning,
    tool,
)
from mnemolog.eventlog import checks
from mnemolog.projections.erasure.targets import BY_ID


class Tools:
    def __init__(self, memory: Memory, media_folders: Sequence[Path]) -> None:
        self._memory, self._media_folders = memory, [folder.resolve() for folder in media_folders]

    @tool(Effect.Adds)
    def observe(
        self,
        text: Annotated[
            str, meaning("What to remember, in sentences that make sense alone, with full names.")
        ],
        speaker: Speaker = None,
        source: Source = None,
        session: Session = None,
        at: At = None,
        metadata: Metadata = None,
        importance: Annotated[
            float | None, meaning("How much it matters; get_context puts the highest first.", ge=0, le=1)
        ] = None,
        subjects: Annotated[
            list[str] | None, meaning("The people whom it is about, if the text does not name them in full.")
        ] = None,
        derived_from: Annotated[
            list[int] | None,
            meaning("The episodes that this sums up or draws on. It is unlearned with any of them."),
        ] = None,
        idempotency_key: Annotated[str | None, meaning("A repeat with the same key stores nothing.")] = None,
    ) -> replies.EpisodeId:
        """Remember something that was said or that happened, as an episode. Use it for whatever may matter in
        a later conversation: preferences, decisions, events. Facts are read from the text automatically."""
        for source_episode in derived_from or ():
            self._episode(source_episode)  # `observe` would take any scope's
        episode = self._memory.observe(
            text,
            speaker=speaker,
            source=source,
            session=session,
            at=at,
            metadata=metadata,
            importance=importance,
            subjects=subjects,
            derived_from=derived_from,
            idempotency_key=idempotency_key,
        )
        return replies.EpisodeId(episode_id=episode)

    @tool(Effect.Adds)
    def observe_messages(
        self,
        messages: Annotated[
            list[dict[str, Any]],
            meaning('Each like {"role": "user", "content": "..."}, or in Anthropic\'s or Gemini\'s shape.'),
        ],
        session: Session = None,
        user: Annotated[str | None, meaning("The user's name, if several people use this memory.")] = None,
        source: Source = None,
        at: At = None,
        idempotency_key: Annotated[
            str | None, meaning("With the same key, only the new turns of a longer chat are stored.")
        ] = None,
    ) -> replies.EpisodeIds:
        """Remember a stretch of conversation word for word, each turn as an episode. Facts about the user are
        read from the user's own words, and never from a tool's output."""
        ids = self._memory.observe_messages(
            messages, session=session, user=user, source=source, at=at, idempotency_key=idempotency_key
        )
        return replies.EpisodeIds(episode_ids=ids)

    @tool(Effect.Adds)
    def observe_multimodal(
        self,
        video: MediaPath = None,
        audio: MediaPath = None,
        image: MediaPath = None,
        text: Annotated[
            str | None, meaning("A caption or a transcript. recall finds it by these words.")
        ] = None,
        speaker: Speaker = None,
        source: Source = None,
        session: Session = None,
        at: At = None,
        metadata: Metadata = None,
    ) -> replies.EpisodeId:
        """Remember a video, a sound recording or an image, as one episode. The files must be in a folder that
        the operator allows. For a video's sound, give the same file as audio. For text alone, use observe."""
        episode = self._memory.observe_multimodal(
            self._allowed(video),
            self._allowed(audio),
            text,
            image=self._allowed(image),
            speaker=speaker,
            source=source,
            session=session,
            at=at,
            metadata=metadata,
        )
        return replies.EpisodeId(episode_id=episode)

    @tool(Effect.Adds)
    def learn(
        self,
        subject: Annotated[str, meaning("A name, such as Ana.")],
        predicate: Annotated[str, meaning("In snake case, such as lives_in or works_at.")],
        object: Annotated[str | int | float | bool, meaning("A name or a value, such as Oslo.")],
        valid_from: Annotated[str | None, meaning(f"Since when it holds, if not now. {ISO}.")] = None,
        valid_until: Annotated[str | None, meaning("When it stops holding, in ISO 8601.")] = None,
        supersede: Annotated[
            bool | None, meaning("Pass false where several values can hold at once, as with likes.")
        ] = None,
        source_episodes: Annotated[list[int] | None, meaning("The episodes that say so.")] = None,
        source: Source = None,
    ) -> replies.Learned:
        """Record one definite fact as subject, predicate and object. It replaces the subject's current value
        for that predicate, which is kept as history and listed in the reply as ended. For something
        uncertain, use assert_belief."""
        before = self._memory.query_knowledge(checks.label(subject, "subject"), history=True)
        fact = self._memory.learn(
            subject,
            predicate,
            object,
            valid_from=valid_from,
            valid_until=valid_until,
            supersede=supersede,
            source_episodes=source_episodes,
            source=source,
        )
        return replies.Learned.of(fact, before, self._memory.query_knowledge(subject, history=True))

    @tool(Effect.Adds)
    def correct(
        self,
        fact_id: Annotated[int, meaning("From profile, facts or recall.")],
        object: Annotated[str | int | float | bool, meaning("The right name or value.")],
    ) -> replies.FactId:
        """Replace the value of one fact that was recorded wrongly, and leave all others alone. For something
        that was true and has changed, use learn."""
        return replies.FactId(fact_id=self._memory.correct(fact_id, object))

    @tool(Effect.Reads)
    def profile(
        self,
        name: Annotated[str | None, meaning("Whose. The user's without it.")] = None,
        token_budget: Annotated[
            int, meaning("The most tokens that the block may take.", ge=1, le=20_000)
        ] = 500,
    ) -> replies.Context:
        """Get what holds now about a person, the most useful first, with the ids of each fact and its
        episodes. Use it at the start of a conversation."""
        return replies.Context.model_validate(self._memory.profile(name, token_budget), from_attributes=True)

    @tool(Effect.Reads)
    def facts(
        self,
        about: Annotated[str, meaning("The name of a person, place or thing, or user.")],
        predicate: Annotated[str | None, meaning("Only this one, such as lives_in.")] = None,
        as_of: Annotated[str | None, meaning(f"What held at this time, if not now. {ISO}.")] = None,
        history: Annotated[bool, meaning("Also those that no longer hold.")] = False,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> replies.Facts:
        """List the facts that have a name as their subject or object, with their ids and their evidence."""
        found = self._memory.query_knowledge(
            about, as_of, predicate=predicate, incoming=True, history=history
        )
        page, place = replies.paged(found, offset, limit)
        return replies.Facts(facts=list(map(replies.CitedFact.of, page)), **place)

    @tool(Effect.Reads)
    def recall(
        self,
        query: Cue,
        k: Annotated[int, meaning("The most episodes to return.", ge=1, le=50)] = 5,
        session: OnlySession = None,
        metadata: Annotated[
            dict[str, Any] | None,
            meaning(
                'Conditions, such as {"topic": "food", "price": {"gte": 10, "lte": 20}}. '
                'Combine them with "$and", "$or" and "$not": {"$or": [{"topic": "food"}, {"price": 0}]}.'
            ),
        ] = None,
        as_of: Annotated[str | None, meaning(f"Answer with what held at this time. {ISO}.")] = None,
        min_confidence: Annotated[float, meaning("Leave out weaker matches.", ge=0, le=1)] = 0.0,
    ) -> replies.Recalled:
        """Search memory by meaning and keywords. Use it before answering anything that may depend on earlier
        conversations. It returns the best episodes first, with related facts and beliefs and their ids. An
        episode marked low_confidence is only the nearest there is, and may be beside the point."""
        found = self._memory.recall(
            query, k, session=session, metadata=metadata, as_of=as_of, min_confidence=min_confidence
        )
        return replies.Recalled.of(found)

    @tool(Effect.Reads)
    def get_context(
        self,
        query: Annotated[
            str | None,
            meaning("The task or question. Without it: the profile, goals, then what matters most."),
        ] = None,
        token_budget: Annotated[
            int, meaning("The most tokens that the block may take.", ge=1, le=20_000)
        ] = 1000,
        session: OnlySession = None,
        compact: Annotated[bool, meaning("Shorter lines than JSON objects, so that more fits.")] = False,
    ) -> replies.Context:
        """Get one block of text with the memories that bear on a task, cut to a token budget, with ids to
        cite. Use it at the start of a conversation or a task. For filters, use recall."""
        context = self._memory.get_context(query, token_budget, session=session, compact=compact)
        return replies.Context.model_validate(context, from_attributes=True)

    @tool(Effect.Reads)
    def between(
        self,
        start: Annotated[str, meaning(f"{ISO}.")],
        end: Annotated[str, meaning("Included. A date means that whole day.")],
        session: OnlySession = None,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> replies.Episodes:
        """List the episodes that happened in a period, earliest first. Use it for questions about a time,
        such as what happened last week."""
        found = self._memory.between(start, end, session=session, limit=limit + 1, offset=offset)
        next_offset = offset + limit if len(found) > limit else None
        return replies.Episodes(
            episodes=list(map(replies.Episode.of, found[:limit])), next_offset=next_offset
        )

    @tool(Effect.Reads)
    def get_episode(
        self, episode_id: Annotated[int, meaning("From another tool's reply.")], offset: Offset = 0
    ) -> replies.EpisodePart:
        """Read one episode by its id. Use it for a text that another tool cut short, or for a belief's
        evidence."""
        return replies.EpisodePart.starting(self._episode(episode_id), offset)

    @tool(Effect.Adds)
    def set_goal(
        self,
        description: Annotated[str, meaning("What is to be achieved.")],
        parent_id: Annotated[int | None, meaning("The goal that this is a step towards.")] = None,
        success_criteria: Annotated[list[str] | None, meaning("What must be true for it to be done.")] = None,
        deadline: Deadline = None,
    ) -> replies.GoalId:
        """Add a goal that lasts across conversations. While it is active, recall leans towards it."""
        goal = Goal(description, parent_id, success_criteria or [], deadline)
        return replies.GoalId(goal_id=self._memory.set_goal(goal))

    @tool(Effect.Destroys)
    def revise_goal(
        self,
        goal_id: Annotated[int, meaning("From set_goal or active_goals.")],
        state: Annotated[
            Literal["active", "paused", "completed", "abandoned"] | None, meaning("The last two are final.")
        ] = None,
        reason: Annotated[str | None, meaning("Why it is paused or abandoned.")] = None,
        description: Annotated[str | None, meaning("A new wording.")] = None,
        success_criteria: Annotated[list[Criterion] | None, meaning("The whole new list.")] = None,
        deadline: Deadline = None,
        parent_id: Annotated[int | None, meaning("A goal to move it under.")] = None,
        clear_deadline: Annotated[bool, meaning("Remove its deadline.")] = False,
        clear_parent: Annotated[bool, meaning("Make it a goal of its own.")] = False,
    ) -> replies.GoalId:
        """Change a goal: complete, pause, resume or abandon it, reword it, or tick off its criteria. What you
        leave out stays as it is."""
        criteria = (
            None
            if success_criteria is None
            else [SuccessCriterion(c.description, c.met) for c in success_criteria]
        )
        patch = GoalPatch(
            description, criteria, deadline, parent_id, state, reason, clear_deadline, clear_parent
        )
        self._memory.revise_goal(goal_id, patch)
        return replies.GoalId(goal_id=goal_id)

    @tool(Effect.Reads)
    def active_goals(self, limit: Limit = 20, offset: Offset = 0) -> replies.Goals:
        """List the goals that are being worked on, oldest first. Use it to pick up unfinished work."""
        page, place = replies.paged(self._memory.active_goals(), offset, limit)
        return replies.Goals(goals=list(map(replies.Goal.of, page)), **place)

    @tool(Effect.Adds)
    def assert_belief(
        self,
        claim: Annotated[str, meaning("One sentence that may be true or false.")],
        confidence: Annotated[float, meaning("How likely it is before the evidence.", ge=0, le=1)] = 0.7,
        evidence: Annotated[
            list[int] | None, meaning("Episodes that support it. Each raises the confidence.")
        ] = None,
    ) -> replies.BeliefId:
        """Hold something that you think is true but are not sure of. Its confidence moves with the facts of
        later episodes and with revise_belief, and below 0.5 it is withdrawn."""
        belief = Belief(claim, confidence, evidence=evidence or [])
        return replies.BeliefId(belief_id=self._memory.assert_belief(belief))

    @tool(Effect.Adds)
    def revise_belief(
        self,
        belief_id: Annotated[int, meaning("From assert_belief, recall or what_do_i_believe.")],
        episode_id: Annotated[int, meaning("The new evidence. Store it with observe first.")],
        stance: Annotated[
            Literal["supports", "contradicts", "unrelated"] | None,
            meaning("How it bears on the claim. Give it if you know; otherwise the server judges."),
        ] = None,
    ) -> replies.Revision:
        """Weigh an episode for or against a belief, and get its new confidence."""
        report = self._memory.revise_belief(belief_id, episode_id, stance)
        return replies.Revision.model_validate(report, from_attributes=True)

    @tool(Effect.Reads)
    def what_do_i_believe(
        self,
        about: Annotated[
            str | None, meaning("The name of a person, place or thing. All beliefs without it.")
        ] = None,
        include_withdrawn: Annotated[bool, meaning("Also those that are no longer held.")] = False,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> replies.Beliefs:
        """List beliefs, the surest first, with the ids of the latest episodes for and against each."""
        beliefs = self._memory.what_do_i_believe(about, include_withdrawn=include_withdrawn)
        page, place = replies.paged(beliefs, offset, limit)
        return replies.Beliefs(beliefs=list(map(replies.Belief.of, page)), **place)

    @tool(Effect.Reads)
    def what_did_i_learn(
        self,
        since: Annotated[str | None, meaning(f"From the beginning without it. {ISO}.")] = None,
        kind: Annotated[
            str | None, meaning("Only this kind: a key of counts, such as BeliefRevised.")
        ] = None,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> replies.Lessons:
        """List how memory has changed, the newest first: episodes stored, beliefs formed or revised, goals
        changed, contradictions found, things unlearned. Use it to catch up after time away."""
        wanted = None if kind is None else checks.member(kind, "kind", LearningKind)
        log = self._memory.what_did_i_learn(since)
        page, place = replies.paged([e for e in reversed(log) if wanted in (None, e.kind)], offset, limit)
        events = [replies.Lesson.of(event, self._subject_of(event)) for event in page]
        return replies.Lessons(counts=Counter(event.kind.value for event in log), events=events, **place)

    @tool(Effect.Adds)
    def consolidate(self) -> replies.Consolidated:
        """Turn what several episodes agree on into facts and beliefs, and find contradictions. It also runs
        by itself every few minutes, so call it only to see the result of many new episodes at once."""
        return replies.Consolidated.model_validate(self._memory.consolidate(), from_attributes=True)

    @tool(Effect.Destroys)
    def unlearn(
        self,
        kind: Annotated[
            Literal["episode", "fact", "belief", "goal", "concept", "source", "session", "pattern"],
            meaning(
                "The first four take an id. concept takes a name, and removes all that mentions it. "
                "source and session take the exact label. pattern takes a regular expression."
            ),
        ],
        target: Annotated[int | str, meaning("The id, name, label or expression.")],
        reason: Annotated[
            str, meaning("Why. It is kept for ever, so do not repeat what is to be forgotten.")
        ],
        requested_by: Annotated[str | None, meaning("Who asked, as a role. It is kept for ever too.")] = None,
        dry_run: Annotated[
            bool, meaning("Only report what would go. Do this first for a concept or a pattern.")
        ] = False,
    ) -> replies.Unlearned:
        """Forget something, and all that was derived from it. Use it when asked to forget or delete; for a
        fact that has changed, use learn. Unlearning a fact or a belief leaves the episodes that state it.
        You cannot undo this."""
        # Models quote ids, and leave the quotes off labels that look like numbers.
        is_id = kind in BY_ID and re.fullmatch(r"\d{1,19}", str(target))
        wanted = UnlearnTarget(kind, int(target) if is_id else str(target))
        own = self._memory.scope_name  # without `scopes`, an id would also be looked for in its teams
        if not dry_run:
            report = self._memory.unlearn(wanted, reason, requested_by, scopes=[own])
            return replies.Unlearned.model_validate(report, from_attributes=True)
        plan = self._memory.plan_unlearn(wanted, scopes=[own])
        plan = replace(plan, changes=[c for c in plan.changes if c.scope == own and c.excerpt is not None])
        plan = replace(plan, left=[c for c in plan.left if c.scope == own])
        return replies.Unlearned.model_validate(plan, from_attributes=True)

    @tool(Effect.Adds)
    def bams_self_score(self) -> replies.Alignment:
        """Measure how well this store's signatures agree with brain activity, on the data set that the
        operator has configured, and log the score. It says nothing about what you remember, and can take
        minutes: call it only when asked for the BAMS score."""
        return replies.Alignment.model_validate(self._memory.bams_self_score(), from_attributes=True)

    def _allowed(self, name: str | None) -> Path | None:
        """The file behind any links. A refusal is the same whether or not there is such a file."""
        if name is None:
            return None
        if not (folders := self._media_folders):
            raise InvalidInputError(
                "this server reads no files; its operator can allow some with --media-dir"
            )
        paths = [] if "\0" in name else [Path(os.path.realpath(folder / name)) for folder in folders]
        # At a loop of links realpath gives up, and leaves the rest of the path unresolved.
        paths = [path for path in paths if not any(map(os.path.islink, [path, *path.parents]))]
        if not (inside := [path for path in paths if any(map(path.is_relative_to, folders))]):
            raise InvalidInputError(
                f"{name!r:.200} is outside the media folders: {', '.join(map(str, folders))}"
            )
        return next(filter(os.path.exists, inside), inside[0])

    def _episode(self, episode_id: int) -> Episode:
        if (episode := self._memory.get_episode(episode_id)) is None:
            raise NotFoundError(f"there is no episode {episode_id} in this scope")
        return episode

    def _subject_of(self, event: LearningEvent) -> str | None:
        """What its id stands for, so that the list can be read without further calls."""
        match event.kind:
            case LearningKind.EpisodeStored if episode := self._memory.get_episode(event.id):
                return episode.text
            case LearningKind.GoalStateChanged if goal := self._memory.get_goal(event.id):
                return goal.description
            case LearningKind.BeliefRevised | LearningKind.BeliefWithdrawn if (
                belief := self._memory.get_belief(event.id)
            ):
                return belief.claim
        return None
