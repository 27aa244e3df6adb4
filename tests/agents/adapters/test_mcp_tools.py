"""The tools, through the SDK's client in this process."""

import asyncio
import json

import pytest
from made_brains import planted

from mnemolog import Belief

pytest.importorskip("mcp", reason="needs the mcp extra")

from mcp import Client

from mnemolog.adapters.mcp.server import Server

READING = {
    "recall",
    "get_context",
    "profile",
    "facts",
    "between",
    "get_episode",
    "active_goals",
    "what_do_i_believe",
    "what_did_i_learn",
}
DESTROYING = {"unlearn", "revise_goal"}
ADDING = {
    "observe",
    "observe_multimodal",
    "bams_self_score",
    "observe_messages",
    "learn",
    "correct",
    "set_goal",
    "assert_belief",
    "revise_belief",
    "consolidate",
}
EVER = {"start": "2000-01-01", "end": "2100-01-01"}


class Session:
    def __init__(self, memory, **options):
        self._server = Server(memory, **options)

    def _ask(self, method, *arguments):
        async def run():
            async with Client(self._server) as client:
                return await getattr(client, method)(*arguments)

        return asyncio.run(run())

    def tools(self):
        return {tool.name: tool for tool in self._ask("list_tools").tools}

    def __call__(self, tool, **arguments):
        result = self._ask("call_tool", tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def error(self, tool, **arguments):
        result = self._ask("call_tool", tool, arguments)
        assert result.is_error
        return result.content[0].text


@pytest.fixture
def memory(open_local):
    return open_local(scope="ana", tokenizer="bytes")


@pytest.fixture
def call(memory):
    return Session(memory)


def test_each_tool_has_hints_and_schemas_and_says_what_its_arguments_are(call):
    tools = call.tools()
    assert tools.keys() == READING | DESTROYING | ADDING
    for name, tool in tools.items():
        hints = tool.annotations
        assert (hints.read_only_hint, hints.destructive_hint) == (name in READING, name in DESTROYING)
        assert tool.description
        assert tool.output_schema["properties"]
        for argument in tool.input_schema["properties"].values():
            assert argument["description"]
            assert argument.keys() & {"type", "anyOf"}


def test_a_chat_gives_facts_that_can_be_listed_corrected_and_replaced(call):
    chat = [{"role": "user", "content": "I live in Oslo."}]
    episodes = call("observe_messages", messages=chat)["episode_ids"]
    [fact] = call("facts", about="user")["facts"]
    assert (fact["statement"], fact["episodes"]) == ("user lives_in Oslo", episodes)
    corrected = call("correct", fact_id=fact["fact_id"], object="Bergen")["fact_id"]
    assert f"lives in Bergen [fact {corrected};" in call("profile")["text"]
    moved = {"subject": "user", "predicate": "lives_in", "object": "Lima"}
    assert [one["fact_id"] for one in call("learn", **moved)["ended"]] == [corrected]
    assert "ended" not in call("learn", **moved)
    assert call("facts", about="user", history=True, limit=1)["total"] == 3
    assert "no longer holds" in call.error("correct", fact_id=corrected, object="Cork")


def test_a_read_only_server_has_no_tool_that_writes(memory):
    call = Session(memory, read_only=True)
    assert call.tools().keys() == READING
    assert "observe" in call.error("observe", text="A note.")


def test_what_is_observed_and_learned_is_recalled(call):
    labels = {"speaker": "Tom", "source": "chat", "session": "s1", "metadata": {"price": 15}}
    episode = call(
        "observe", text="Bawri serves good dumplings.", at="2025-03-01T19:00", importance=0.9, **labels
    )
    call("observe", text="Dumplings at the station.", metadata={"price": 5})
    [match] = call("recall", query="dumplings", metadata={"price": {"gte": 10}})["episodes"]
    entry = {**episode, **labels, "text": "Bawri serves good dumplings.", "at": "2025-03-01T19:00:00Z"}
    assert match == {**entry, "confidence": match["confidence"]}
    assert call("between", start="2025-03-01", end="2025-03-02") == {"episodes": [entry]}
    assert call("get_episode", **episode) == entry
    context = call("get_context", query="Bawri", token_budget=200)
    assert "good dumplings" in context["text"]
    assert context["token_count"] <= 200
    everything = call("get_context")["text"]
    assert everything.index("Bawri") < everything.index("station")

    call("learn", subject="Ana", predicate="lives_in", object="Oslo", valid_from="2020-01-01")
    call("learn", subject="Ana", predicate="lives_in", object="Lima", valid_from="2024-01-01")
    for as_of, city in ((None, "Lima"), ("2022-01-01", "Oslo")):
        assert (
            call("recall", query="where does Ana live?", as_of=as_of)["facts"][0]["statement"]
            == f"Ana lives_in {city}"
        )


@pytest.mark.parametrize("text", ["123", "null", '{"a": [1]}', "寿司 \0 <|endoftext|>"])
def test_text_that_looks_like_something_else_comes_back_intact(call, text):
    found = call("get_episode", **call("observe", text=text, source=text))
    assert (found["text"], found["source"]) == (text, text)


def test_goals(call, memory):
    top = call("set_goal", description="Move house", success_criteria=["keys in hand"], deadline="2025-01-01")
    step = call("set_goal", description="Pack", parent_id=top["goal_id"])
    criteria = [{"description": "keys in hand", "met": True}]
    call("revise_goal", **top, success_criteria=criteria)
    assert call("active_goals")["goals"] == [
        {
            **top,
            "description": "Move house",
            "success_criteria": criteria,
            "deadline": "2025-01-01T00:00:00Z",
            "overdue": True,
        },
        {**step, "description": "Pack", "parent_id": top["goal_id"]},
    ]
    call("revise_goal", **step, state="abandoned", reason="movers do it")
    assert memory.get_goal(step["goal_id"]).state_reason == "movers do it"
    assert "final" in call.error("revise_goal", **step, state="active")


def test_beliefs_consolidation_and_the_learning_log(call, clock):
    belief = call("assert_belief", claim="Tom is vegetarian", confidence=0.6)
    clock.advance(minutes=1)
    steak = call("observe", text="Tom ordered steak.")
    revision = call("revise_belief", **belief, **steak, stance="contradicts")
    assert (revision["new_confidence"], revision["withdrawn"]) == (0.33, True)
    assert call("what_do_i_believe", about="Tom") == {"total": 0, "beliefs": []}
    [held] = call("what_do_i_believe", include_withdrawn=True)["beliefs"]
    assert held["contradictions"] == [steak["episode_id"]]
    log = call("what_did_i_learn", since=clock.now.isoformat(), kind="BeliefRevised")
    assert [event["text"] for event in log["events"]] == ["Tom is vegetarian"]
    assert log["counts"] == {"EpisodeStored": 1, "BeliefRevised": 1, "BeliefWithdrawn": 1}
    for _ in range(3):
        call("observe", text="Ana lives in Oslo.")
    assert call("consolidate")["atoms_created"] == 1


def test_unlearn_with_and_without_a_dry_run(call, memory):
    marked = call("observe", text="Ana saw Zzmarker.")
    call("observe", text="Ana likes tea.", source="7")
    request = {"kind": "concept", "target": "Zzmarker", "reason": "asked to"}
    plan = call("unlearn", **request, dry_run=True)
    assert (plan["changes"][0]["id"], "audit_id" in plan) == (marked["episode_id"], False)
    assert "no argument 'dryrun'" in call.error("unlearn", **request, dryrun=True)
    assert memory.stats().episodes == 2
    report = call("unlearn", **request)
    assert memory.unlearn_report(report["audit_id"]).episodes_removed == report["episodes_removed"] == 1
    assert "Zzmarker" not in str(
        [call("recall", query="Zzmarker"), call("what_did_i_learn"), call("between", **EVER)]
    )
    assert call("unlearn", kind="source", target=7, reason="a label")["episodes_removed"] == 1
    quoted = str(call("observe", text="A note.")["episode_id"])
    assert call("unlearn", kind="episode", target=quoted, reason="an id")["episodes_removed"] == 1
    assert "must be an integer" in call.error("unlearn", kind="episode", target="the last", reason="r")


def test_a_client_stays_in_its_scope_on_every_tool(call, memory):
    tom = memory.scope("tom")
    episode = tom.observe("Zzsecret lives in Oslo.", source="chat", session="s1")
    ids = {
        "episode": episode,
        "fact": tom.learn("Zzsecret", "likes", "tea"),
        "belief": tom.assert_belief(Belief("Zzsecret is right", evidence=[episode])),
        "goal": tom.set_goal("Meet Zzsecret"),
    }
    digest, own = tom.state_digest(), call("observe", text="A note.")
    refused = [
        ("get_episode", {"episode_id": episode}),
        ("observe", {"text": "A summary.", "derived_from": [episode]}),
        ("learn", {"subject": "a", "predicate": "b", "object": "c", "source_episodes": [episode]}),
        ("set_goal", {"description": "A step", "parent_id": ids["goal"]}),
        ("revise_goal", {"goal_id": ids["goal"], "state": "paused"}),
        ("assert_belief", {"claim": "A claim", "evidence": [episode]}),
        ("revise_belief", {"belief_id": ids["belief"], **own}),
        ("revise_belief", {**call("assert_belief", claim="A claim"), "episode_id": episode}),
        ("recall", {"query": "Oslo", "scope": "tom"}),
        *(
            ("unlearn", {"kind": k, "target": v, "reason": "r", "dry_run": d})
            for k, v in ids.items()
            for d in (True, False)
        ),
    ]
    seen = [call.error(tool, **arguments) for tool, arguments in refused]
    seen += [
        call(tool)
        for tool in ("active_goals", "what_do_i_believe", "what_did_i_learn", "get_context", "consolidate")
    ]
    seen += [call("recall", query="Oslo"), call("get_context", query="Oslo"), call("between", **EVER)]
    for kind, target in {"concept": "Oslo", "source": "chat", "session": "s1", "pattern": "zz.*"}.items():
        assert call("unlearn", kind=kind, target=target, reason="r")["events_removed"] == 0
    assert "Zzsecret" not in str(seen)
    assert tom.state_digest() == digest


def test_what_a_team_shares_is_read_but_not_unlearned(call, memory):
    tom = memory.scope("tom")
    for member in (memory, tom):
        member.join_team("crew")
    shared = tom.observe("The boat leaves at nine.", team="crew")
    [match] = call("recall", query="boat")["episodes"]
    assert (match["episode_id"], match["shared"]) == (shared, "crew")
    assert "no episode" in call.error("unlearn", kind="episode", target=shared, reason="r")
    assert tom.get_episode(shared) is not None


def test_a_dry_run_does_not_show_what_other_scopes_derived(call, memory):
    own = call("observe", text="A note.")["episode_id"]
    memory.scope("tom").observe("Zzsecret", derived_from=[own])
    plan = call("unlearn", kind="episode", target=own, reason="r", dry_run=True)
    assert (plan["episodes_removed"], [change["id"] for change in plan["changes"]]) == (2, [own])


def test_replies_stay_small_and_the_rest_can_be_paged_to(call, memory):
    text = "otter " * 4000
    ids = memory.observe_many([{"text": text, "metadata": {"blob": "x" * 20_000}}] * 25)
    assert len(json.dumps(call("recall", query="otter"))) < 5 * 2500
    first = call("between", **EVER)
    rest = call("between", **EVER, offset=first["next_offset"])
    assert [episode["episode_id"] for episode in first["episodes"] + rest["episodes"]] == ids
    assert "next_offset" not in rest
    assert first["episodes"][0]["text"].endswith("[23000 more characters]")
    parts = [call("get_episode", episode_id=ids[0], offset=offset) for offset in (0, 10_000, 20_000)]
    assert [part.get("next_offset") for part in parts] == [10_000, 20_000, None]
    assert "".join(part["text"] for part in parts) == text


def test_the_bams_score_is_of_the_operators_data_set(open_local, tmp_path):
    memory = open_local(bams_dataset=planted(tmp_path / "tale"))
    reply, score = Session(memory)("bams_self_score"), memory.bams_self_score()
    assert reply["overall"] == round(score.overall, 4) > 0
    assert reply["per_network"] == pytest.approx(score.per_network, abs=1e-4)


def test_media_is_read_only_from_the_allowed_folders(open_local, tmp_path, monkeypatch):
    pytest.importorskip("av", reason="needs the multimodal extra")
    import toy_media

    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    memory = open_local(**toy_media.toy_encoders(tmp_path / "models"))
    sound = toy_media.sound(1).to_bytes()
    empty, allowed, outside = (tmp_path / name for name in ("empty", "clips", "clips-private"))
    for folder in (empty, allowed, outside):
        folder.mkdir()
    for folder in (allowed, outside):
        (folder / "tune.wav").write_bytes(sound)
    (allowed / "link.wav").symlink_to(outside / "tune.wav")
    (allowed / "door").symlink_to(outside)
    (allowed / "loop").symlink_to("loop")
    (tmp_path / "shortcut").symlink_to(allowed)
    call = Session(memory, media_folders=[empty, tmp_path / "shortcut"])

    for name in (
        outside / "tune.wav",
        outside / "absent.wav",
        "../clips-private/tune.wav",
        allowed / "link.wav",
        allowed / "door/tune.wav",
        allowed / "loop/../link.wav",
        allowed / "loop/../door/tune.wav",
        "a\0b",
    ):
        for medium in ("video", "audio", "image"):
            assert "outside the media folders" in call.error("observe_multimodal", **{medium: str(name)})
    assert "cannot read" in call.error("observe_multimodal", audio="absent.wav")
    assert memory.stats().episodes == 0
    for name in ("tune.wav", str(allowed / "tune.wav")):
        episode = call("observe_multimodal", audio=name, text="A short tune.", source="radio")
        assert memory.get_media(episode["episode_id"], "audio").to_bytes() == sound
    assert [match["source"] for match in call("recall", query="tune")["episodes"]] == ["radio"] * 2


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("observe_multimodal", {"image": "photo.png"}, "--media-dir"),
        ("bams_self_score", {}, "bams_dataset"),
        ("observe", {"text": " "}, "text is empty"),
        ("observe", {"text": "A note.", "at": "last week"}, "ISO 8601"),
        ("recall", {"query": "tea", "k": 5000}, "less than or equal to 50"),
        ("recall", {"query": "tea", "metadata": {"price": {"near": 5}}}, "unknown operator"),
        ("what_did_i_learn", {"kind": "gossip"}, "EpisodeStored"),
        ("unlearn", {"kind": "scope", "target": "tom", "reason": "r"}, "kind"),
    ],
)
def test_an_error_tells_the_model_its_cause(call, memory, tool, arguments, cause):
    assert cause in call.error(tool, **arguments)
    assert memory.stats().events == 0


def test_a_dry_run_lists_the_near_matches_that_stay(call):
    call("observe", text="Ana Ruiz called.")
    near = call("observe", text="Mrs Ruiz called again.")["episode_id"]
    [left] = call("unlearn", kind="concept", target="Ana Ruiz", reason="asked", dry_run=True)["left"]
    assert (left["id"], "part of the name" in left["why"]) == (near, True)
