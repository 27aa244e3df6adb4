"""The Mesa adapter, under the real package, with agents that a scripted language model speaks for."""

import json
from datetime import timedelta

import pytest
from answers import stored_texts, utc

pytest.importorskip("mesa", reason="needs the mesa extra")

import mesa
from mesa.discrete_space import CellAgent, OrthogonalMooreGrid

from mnemolog import BatchError, Belief, InvalidInputError, Memory, UnlearnTarget
from mnemolog.adapters.mesa import MemoryAgent, MemoryModel

DAWN, HOUR = utc(2025, 3, 1, 6), timedelta(hours=1)


def scripted(prompt):
    """The id of the first memory of saffron in a prompt, and how to retell it."""
    lines = [json.loads(line) for line in prompt.splitlines() if line.startswith("{")]
    known = [line["id"] for line in lines if "episode" in line and "saffron" in line["episode"]]
    return (known[0], "They say the miller hides saffron.") if known else None


class Walker(MemoryAgent, CellAgent):
    def act(self, context):
        self.cell = self.cell.neighborhood.select_random_cell()
        self.observe(f"I am at {self.cell.coordinate}.")
        if reply := scripted(context.text):
            episode = self.memory.get_episode(reply[0])
            self.believe(Belief("The miller is a smuggler", evidence=[episode.id]))
            for other in self.cell.agents:
                if other is not self:
                    self.tell(other, episode, reply[1])


class Town(MemoryModel):
    def __init__(self, memory, rng=1):
        super().__init__(memory, start=DAWN, step_length=HOUR, rng=rng)
        self.grid = OrthogonalMooreGrid((2, 3), torus=False, random=self.random)
        for walker in Walker.create_agents(self, 8):
            walker.cell = self.grid.all_cells.select_random_cell()
        next(iter(self.agents)).observe("I saw saffron at the mill.", source="witness")

    def step(self):
        contexts = self.contexts("saffron", tokenizer="bytes")
        self.agents.shuffle_do(lambda walker: walker.act(contexts[walker]))


def run(model, steps):
    for _ in range(steps):
        model.step()
    return model


def test_a_run_is_stamped_traced_and_repeatable(open_store, open_local):
    town = run(Town(open_store(clock="simulated")), 4)
    db = town.memory
    assert (town.steps, town.now, db.admin.now()) == (4, DAWN + 4 * HOUR, DAWN + 4 * HOUR)
    walked = db.scope("agent-8").sql("select tx_time from episodes where text like 'I am%' order by id")
    assert walked["tx_time"].to_pylist() == [DAWN + hours * HOUR for hours in (1, 2, 3, 4)]
    spread = db.population.trace("I saw saffron")
    assert len(spread.first) > 3
    assert all(one.speaker == one.from_scope for one in spread.hearings)
    assert {spread.path_to(name)[0].scope for name in spread.first} == {"agent-1"}
    believers = {name for name, held in db.population.beliefs().items() if held}
    assert believers == {name for name, one in spread.first.items() if one.at < town.now}
    again, other = (run(Town(open_local(f"s{rng}", clock="simulated"), rng), 4).memory for rng in (1, 2))
    assert db.replay().digests == again.replay().digests != other.replay().digests


def test_a_branch_goes_on_alike_unless_it_is_changed(open_local):
    town = run(Town(open_local(clock="simulated", partitions=2)), 2)
    town.crier, town.report = town.memory.scope("crier"), lambda: "not picklable"
    same, silenced = town.branch("same"), town.branch("silenced")
    assert all(one.cell is same.grid[one.cell.coordinate] and one.model is same for one in same.agents)
    assert (same.crier.scope_name, same.crier.history.current_branch()) == ("crier", "same")
    silenced.memory.unlearn(UnlearnTarget.source("witness"), "what if", scopes="all")
    run(town, 2), run(same, 2), run(silenced, 3)
    assert town.memory.history.differing_scopes("same") == []
    assert (town.memory.admin.now(), silenced.memory.admin.now()) == (DAWN + 4 * HOUR, DAWN + 5 * HOUR)
    assert town.memory.population.trace("saffron").hearings
    assert not silenced.memory.population.trace("saffron").hearings
    assert not any(silenced.memory.population.beliefs().values())
    assert Walker(same).name == "agent-9"
    with pytest.raises(InvalidInputError, match="already a branch"):
        town.branch("same")
    town.board = town.memory.organisation()
    with pytest.raises(InvalidInputError, match="shared scope"):
        town.branch("third")


def test_a_step_is_stored_when_it_ends_and_a_new_model_goes_on_from_there(open_local):
    class Quiet(MemoryModel):
        def step(self):
            self.ana.observe("A bell rings.")
            self.seen = stored_texts(self.ana.memory)

    model = Quiet(open_local(clock="simulated"), start=DAWN)
    model.ana, _ = MemoryAgent(model, "ana"), mesa.Agent(model)
    model.ana.observe("I was born here.")
    model.step()
    assert (model.seen, len(stored_texts(model.ana.memory))) == (["I was born here."], 2)
    assert [found.matches[0].text for found in model.recall(lambda _: "bell").values()] == ["A bell rings."]
    assert Quiet(open_local(clock=None)).now == DAWN + timedelta(minutes=1)


def test_a_mistake_is_raised_where_it_is_made_and_loses_nothing(open_local):
    with pytest.raises(InvalidInputError, match='clock="simulated"'):
        MemoryModel(open_local("wall"))
    model = MemoryModel(db := open_local(clock="simulated"))
    ana = MemoryAgent(model, "ana")
    ana.observe("kept")
    for mistake, cause in [
        (lambda: MemoryModel("./store"), Memory.__name__),
        (lambda: MemoryModel(db, step_length=60), "step_length"),
        (lambda: MemoryAgent(mesa.Model()), "MemoryModel"),
        (lambda: MemoryAgent(model, "ana"), "share a memory"),
        (lambda: ana.observe("text", colour="red"), "colour"),
        (lambda: ana.believe(Belief("claim", 2)), "confidence"),
        (lambda: ana.tell(ana, "bare text"), "a recall's match"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            mistake()
    ana.observe("of nothing", derived_from=[12345])
    ana.believe("It is kept too")
    with pytest.raises(BatchError):
        model.commit()
    model.step()
    assert (stored_texts(ana.memory), len(ana.memory.what_do_i_believe())) == (["kept"], 1)


def test_a_commit_stores_the_beliefs_although_an_episode_fails(open_local):
    model = MemoryModel(open_local(clock="simulated"))
    ana = MemoryAgent(model, "ana")
    ana.observe("from nowhere", derived_from=[990_001])
    ana.believe("It will rain")
    with pytest.raises(BatchError):
        model.commit()
    assert [one.claim for one in ana.memory.what_do_i_believe()] == ["It will rain"]


def test_a_commit_waits_for_work_on_what_was_written_directly(open_local, monkeypatch):
    model, flushed = MemoryModel(open_local(clock="simulated")), []
    MemoryAgent(model).memory.observe("not queued")
    monkeypatch.setattr(Memory, "flush", lambda db: flushed.append(db))
    model.commit()
    assert flushed == [model.memory]
