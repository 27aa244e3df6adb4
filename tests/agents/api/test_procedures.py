"""Procedures: storing, statistics, recall and the runner."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from clocks import START
from refusals import refused

from mnemolog import (
    AsyncMemory,
    ExecutionTrace,
    NotFoundError,
    Procedure,
    ProcedureStats,
    ProcedureStep,
    Provenance,
    Query,
    StepResult,
    UnlearnTarget,
)

MANUAL = {
    "brew_tea": "Make a pot of tea",
    "fix_puncture": "Mend a flat bicycle tyre",
    "rotate_keys": "Replace the signing keys",
}


def names(procedures):
    return [procedure.name for procedure in procedures]


def stored(db, *steps):
    return db.observe_procedure(Procedure("job", steps))


def outcomes(trace):
    return [(step.action, step.success, step.fallback) for step in trace.steps]


def broken(**_):
    raise OSError("no paper")


def test_a_procedure_comes_back_as_it_was_stored(db):
    steps = [ProcedureStep("boil", "kettle", {"ml": [500]}, "done", "water", ProcedureStep("use the stove"))]
    given = Procedure("tea", steps, "A pot", ["kitchen"], [db.observe("Gran showed me")], Provenance("gran"))
    procedure = db.observe_procedure(given)
    db.get_procedure(procedure).steps[0].parameters["ml"].clear()
    assert db.get_procedure(procedure) == replace(given, id=procedure, created_at=START)


def test_a_step_may_be_a_text_or_a_dict(db):
    procedure = db.get_procedure(stored(db, "rinse", {"action": "dry", "fallback": "wait"}))
    assert procedure.steps == [ProcedureStep("rinse"), ProcedureStep("dry", fallback=ProcedureStep("wait"))]


def test_statistics_follow_the_traces(db, clock):
    procedure = stored(db, "go")
    assert db.procedure_stats(procedure) == ProcedureStats(0, 0, 0, None, None, None, None)
    failure = ExecutionTrace(False, 60, [StepResult("go", False, {"code": 7}, "jam", 60)], "jam")
    for trace in (ExecutionTrace(True, 10), ExecutionTrace(True, 20), failure):
        last = clock.advance(minutes=1)
        db.record_execution(procedure, trace)
    assert db.procedure_stats(procedure) == ProcedureStats(3, 2, 1, 2 / 3, pytest.approx(0.7), 30, last)
    assert db.execution_traces(procedure)[2:] == [replace(failure, executed_at=last)]


def test_recall_finds_procedures_by_their_words(db):
    assert db.recall_procedure("tea") == []
    for name, description in MANUAL.items():
        db.observe_procedure(Procedure(name, ["begin"], description))
    db.observe_procedure(Procedure("evacuate", ["sound the horn"], applicable_contexts=["fire drill"]))
    for cue, name in [("a flat tyre", "fix_puncture"), ("brew", "brew_tea"), ("horn", "evacuate")]:
        assert names(db.recall_procedure(cue)) == [name]
    assert names(db.recall_procedure(Query.cue("drill"))) == ["evacuate"]
    assert db.recall_procedure("astronomy") == db.recall_procedure(Query("tea", min_confidence=1)) == []
    assert len(db.recall_procedure("begin", k=2)) == 2


def test_short_texts_with_no_word_in_common_do_not_match(db):
    stored(db, "sweep")
    assert db.recall_procedure("blue moon") == []


def test_recall_finds_procedures_by_meaning(model_db):
    for name, description in MANUAL.items():
        model_db.observe_procedure(Procedure(name, ["begin"], description))
    assert names(model_db.recall_procedure("hot drink")) == ["brew_tea"]
    assert model_db.recall_procedure("astronomy") == []


def test_of_two_that_suit_alike_the_more_reliable_comes_first(db):
    first, second = (db.observe_procedure(Procedure(n, ["go"], "print a label")) for n in ("north", "south"))
    for good, bad in [(first, second), (second, first)]:
        for _ in range(3):
            db.record_execution(good, ExecutionTrace(True))
            db.record_execution(bad, ExecutionTrace(False))
        assert [found.id for found in db.recall_procedure("print a label")] == [good, bad]


def test_a_new_version_replaces_the_old_until_its_source_is_unlearned(db, other):
    old, _ = (scope.observe_procedure(Procedure("Backup", ["copy"])) for scope in (db, other))
    tip = db.observe("Compress first")
    new = db.observe_procedure(Procedure("backup", ["zip", "copy"], source_episodes=[tip]))
    db.record_execution(new, ExecutionTrace(True))
    assert [found.id for found in db.recall_procedure("backup")] == [new]
    db.unlearn(UnlearnTarget.episode(tip), "asked")
    assert [found.id for found in db.recall_procedure("backup")] == [old]
    assert (db.get_procedure(new), db.state_digest()) == (None, other.state_digest())


def test_a_run_passes_inputs_and_saved_results_and_is_recorded(db):
    procedure = stored(
        db,
        ProcedureStep("add up", "sum", {"values": ["$price", 2]}, save_as="total"),
        ProcedureStep("bill", parameters={"line": {"total": "$total", "tag": "$$total", "fee": "$5"}}),
    )
    tools = {"sum": lambda values: sum(values), "bill": lambda line: line}
    trace = db.run_procedure(procedure, tools, {"price": 40})
    assert [step.output for step in trace.steps] == [42, {"total": 42, "tag": "$total", "fee": "$5"}]
    assert (trace.success, trace.error, db.execution_traces(procedure)) == (True, None, [trace])


def test_a_run_returns_the_time_that_it_is_recorded_with(open_local, clock):
    db = open_local(clock=lambda: clock.advance(seconds=1))
    procedure = stored(db, "go")
    assert [db.run_procedure(procedure, {"go": dict})] == db.execution_traces(procedure)


def test_fallbacks_are_tried_in_turn_and_their_result_is_saved(db):
    fax = ProcedureStep("fax", expected_output="sent", fallback=ProcedureStep("post"))
    procedure = stored(
        db, ProcedureStep("print", save_as="how", fallback=fax), ProcedureStep("log", None, {"how": "$how"})
    )
    trace = db.run_procedure(
        procedure, {"print": broken, "fax": lambda: "busy", "post": lambda: 9, "log": dict}
    )
    tried = [("print", False, False), ("fax", False, True), ("post", True, True), ("log", True, False)]
    assert (trace.success, outcomes(trace), trace.steps[-1].output) == (True, tried, {"how": 9})
    assert trace.steps[0].error == "OSError: no paper"


def test_a_step_that_fails_ends_the_run(db):
    procedure = stored(db, "print", "staple")
    trace = db.run_procedure(procedure, {"print": broken, "staple": dict})
    assert (trace.success, trace.error) == (False, "OSError: no paper")
    assert (outcomes(trace), db.procedure_stats(procedure).failures) == ([("print", False, False)], 1)


def test_what_is_missing_is_refused_before_anything_runs(db):
    ran = []
    procedure = stored(
        db, "start", ProcedureStep("send", None, {"to": "$to"}, fallback=ProcedureStep("queue"))
    )
    tools = {"start": lambda: ran.append(1), "send": dict, "queue": dict}
    for cause, given, inputs in [
        ("tool named 'queue'", {**tools, "queue": "not a function"}, {"to": "Bo"}),
        ("tool named 'send'", {"start": tools["start"]}, {"to": "Bo"}),
        ("input named 'to'", tools, None),
    ]:
        with refused(db, cause):
            db.run_procedure(procedure, given, inputs)
    assert ran == []


def test_any_result_is_passed_on_whole_and_recorded_in_short(db):
    class Shy:
        def __repr__(self):
            raise RuntimeError

    procedure = stored(db, ProcedureStep("make", save_as="it"), ProcedureStep("take", None, {"it": "$it"}))
    taken = []
    for result, recorded in [
        ("x" * 20_000, "x" * 10_000 + "…"),
        ({1}, "{1}"),
        ("\ud800", "?"),
        (Shy(), "<Shy>"),
    ]:
        db.run_procedure(
            procedure, {"make": lambda result=result: result, "take": lambda it: taken.append(it)}
        )
        assert taken[-1] is result
        assert db.execution_traces(procedure)[-1].steps[0].output == recorded


def run_with_async_tools(db, run):
    loops = []

    async def note():
        loops.append(asyncio.get_running_loop())
        return "noted"

    async def fail():
        raise TimeoutError("slow")

    class Later:
        def __await__(self):
            return note().__await__()

    procedure = stored(db, "note", ProcedureStep("fail", fallback=ProcedureStep("later")))
    trace = run(procedure, {"note": note, "fail": fail, "later": Later})
    assert [step.output or step.error for step in trace.steps] == ["noted", "TimeoutError: slow", "noted"]
    return loops


def test_a_runs_async_tools_share_one_loop(db):
    async def inside_a_loop():
        return run_with_async_tools(db, db.run_procedure)

    for first, second in (run_with_async_tools(db, db.run_procedure), asyncio.run(inside_a_loop())):
        assert first is second
        assert first.is_closed()


def test_under_async_memory_tools_run_on_the_callers_loop(db):
    with asyncio.Runner() as runner:
        loops = run_with_async_tools(db, lambda *given: runner.run(AsyncMemory(db).run_procedure(*given)))
        assert loops == [runner.get_loop()] * 2


def test_a_tool_can_use_async_memory_while_runs_fill_the_loops_threads(open_local):
    async def story():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        db = AsyncMemory(open_local())
        procedure = await db.observe_procedure(Procedure("job", ["look"]))
        return await db.run_procedure(procedure, {"look": lambda: asyncio.wait_for(db.active_goals(), 5)})

    assert asyncio.run(story()).error is None


def test_another_scopes_procedure_is_unknown(db, other):
    for unknown in (stored(other, "go"), db.observe("an episode")):
        assert db.get_procedure(unknown) is None
        for call in (
            db.procedure_stats,
            db.execution_traces,
            lambda p: db.record_execution(p, ExecutionTrace(True)),
            lambda p: db.run_procedure(p, {"go": dict}),
        ):
            with refused(db, f"no procedure {unknown}", NotFoundError):
                call(unknown)
    with refused(db, "source episode 5", NotFoundError):
        db.observe_procedure(Procedure("job", ["go"], source_episodes=[5]))


def test_bad_input_is_refused_with_its_cause(db):
    procedure, endless = stored(db, "go"), {"action": "again"}
    endless["fallback"] = endless
    for cause, call in [
        ("of type Procedure", lambda: db.observe_procedure("boil water")),
        ("name is empty", lambda: db.observe_procedure(Procedure("", ["go"]))),
        ("steps must be a list", lambda: db.observe_procedure(Procedure("job", "go"))),
        ("description must be", lambda: db.observe_procedure(Procedure("job", ["go"], None))),
        ("contexts must be a list", lambda: db.observe_procedure(Procedure("job", ["go"], "", "home"))),
        ("at least one step", lambda: stored(db)),
        ("a step must be", lambda: stored(db, 3)),
        ("needs an 'action'", lambda: stored(db, {"action": "go", "retries": 2})),
        ("not a JSON value", lambda: stored(db, ProcedureStep("go", parameters={"when": START}))),
        ("save_as must be a name", lambda: stored(db, ProcedureStep("go", save_as="$total"))),
        ("at most 8 fallbacks", lambda: stored(db, endless)),
        ("trace must be", lambda: db.record_execution(procedure, True)),
        ("success must be True or False", lambda: db.record_execution(procedure, ExecutionTrace("yes"))),
        ("duration_ms must be from 0", lambda: db.record_execution(procedure, ExecutionTrace(True, -1))),
        ("step of the trace", lambda: db.record_execution(procedure, ExecutionTrace(True, 1, ["go"]))),
        ("tools must be a dict", lambda: db.run_procedure(procedure, [dict])),
        ("inputs a dict", lambda: db.run_procedure(procedure, {"go": dict}, [1])),
        ("cue is empty", lambda: db.recall_procedure("")),
        ("query is empty", lambda: db.recall_procedure(Query())),
        ("k must be from 1", lambda: db.recall_procedure("go", 0)),
        ("session_id", lambda: db.recall_procedure(Query("go", session_id="s"))),
        ("procedure id must be an integer", lambda: db.get_procedure("job")),
        ("procedure id must be an integer", lambda: db.procedure_stats(None)),
        ("procedure id must be an integer", lambda: db.execution_traces(1.5)),
    ]:
        with refused(db, cause):
            call()
