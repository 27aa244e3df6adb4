import json
import re
from datetime import timedelta

import pytest
from browsers import Tab
from clocks import START, Clock

from mnemolog import Belief, Goal, Memory, UnlearnTarget
from mnemolog.cli import main
from mnemolog.inspection import page

MARKUP = "</script><!--<script>document.title=1</script><img src=x onerror=alert(1)> $data &amp;"


def data_of(html):
    return json.loads(re.search(r'<script id="data" [^>]*>(.*?)</script>', html, re.DOTALL)[1])


def fill(db, word, clock):
    """Something for each panel, with the word in every field that the page shows."""
    labels = {"source": word, "session": word}
    first = db.observe(f"Ana lives in Oslo. {word}", speaker=word, **labels)
    db.learn(word, word, f"{word} too", source_episodes=[first])
    db.consolidate()
    clock.advance(days=30)
    second = db.observe(f"Tom keeps bees. {word}", **labels)
    db.revise_belief(db.assert_belief(Belief(f"It is {word}", 0.5)), second, "supports")
    goal = db.set_goal(Goal(f"Top {word}", success_criteria=[word]))
    db.pause_goal(db.set_goal(Goal(f"Sub {word}", goal)), word)
    db.consolidate()


def test_the_page_holds_nothing_unlearned_and_nothing_of_other_scopes(db, other, clock):
    fill(db, "Zzgone", clock)
    fill(db, "Kept", clock)
    fill(other, "Zzforeign", clock)
    assert b"Zzgone" in page.render(page.gather(db))
    before = db.position()
    db.unlearn(UnlearnTarget.concept("Zzgone"), "request 17", "legal")
    html = page.render(page.gather(db)).decode()
    assert not re.search("zzgone|zzforeign", html, re.IGNORECASE)
    data = data_of(html)
    assert data["episodes"]["text"] == ["Ana lives in Oslo. Kept", "Tom keeps bees. Kept"]
    assert [step[1] for step in data["beliefs"]["shown"][0]["history"]] == [0.5, 0.667]
    first, last = (
        snapshot.signature for snapshot in db.self_vector_history()[:: len(db.self_vector_history()) - 1]
    )
    assert data["drift"]["shown"][-1][1] == first.hamming(last) > 0
    assert [(one["reason"], one["by"], one["episodes"]) for one in data["audits"]] == [
        ("request 17", "legal", 2)
    ]
    with db.at(before) as past:
        assert b"zzgone" not in page.render(page.gather(past)).lower()


@pytest.fixture
def inspect(tmp_path, capsys):
    """Runs the command on `open_local`'s store, and returns its exit code, output and errors."""
    return lambda *flags: (main(["inspect", str(tmp_path / "store"), *map(str, flags)]), *capsys.readouterr())


def test_the_command_writes_a_private_file_and_leaves_the_store_alone(inspect, open_local, tmp_path):
    with open_local() as db:
        for day in (3, 1, 2):
            db.observe(f"Day {day}. " + "x" * 5000, at=f"2025-03-0{day}")
    files, path = sorted(tmp_path.rglob("*.parquet")), tmp_path / "page.html"
    code, out, _ = inspect("-o", path, "--max-episodes", 2, "--json")
    assert (code, json.loads(out)) == (0, {"path": str(path), "bytes": path.stat().st_size, "episodes": 2})
    episodes = data_of(path.read_text())["episodes"]
    assert [(text[:5], len(text)) for text in episodes["text"]] == [("Day 2", 1000), ("Day 3", 1000)]
    assert (episodes["total"], path.stat().st_mode & 0o077) == (3, 0)
    assert sorted(tmp_path.rglob("*.parquet")) == files
    assert "--scope" in inspect("-o", path, "--scope", "nobody")[2]


def test_the_command_says_what_is_wrong(inspect, open_local, tmp_path):
    assert inspect("-o", tmp_path / "page.html")[0] == 3
    open_local()
    for folder, expected, cause in (("store", 2, "outside the store"), ("absent", 5, "cannot write")):
        code, _, error = inspect("-o", tmp_path / folder / "page.html")
        assert (code, cause in error) == (expected, True)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page. Afterwards it must have logged no error, and asked for nothing but itself."""
    path, tab = tmp_path / "page.html", Tab(browser)

    def open_(data):
        path.write_bytes(page.render(data))
        browser.get("about:blank")
        tab.requests()
        browser.get(path.as_uri())
        tab.resize(1280)
        return tab

    yield open_
    assert browser.get_log("browser") == []
    assert tab.requests() == {path.as_uri()}


def test_stored_text_stays_text_in_every_panel(show, tmp_path):
    clock, word = Clock(), MARKUP + "\u202e\x1b"
    with Memory.open(tmp_path / "store", scope=word + "\ud800", encoder="lexical", clock=clock) as db:
        fill(db, word, clock)
        db.observe("W" * 900)
        db.unlearn(UnlearnTarget.source("nothing"), word, word)
        tab = show(page.gather(db))
    for place in (
        "h1",
        "#timeline .list",
        "#concepts .list",
        "#concepts .chart",
        "#beliefs",
        "#goals",
        "#audits",
    ):
        assert MARKUP + r"\u202e\u001b" in tab.texts(place)[0]
    assert (len(tab.texts("script")), tab.texts("img")) == (2, [])
    assert tab.browser.title.startswith("Mnemolog: </script>")
    tab.resize(360)
    too_wide = (
        "return [...document.querySelectorAll('html, .list')].filter((e) => e.scrollWidth > e.clientWidth)"
    )
    assert tab.browser.execute_script(too_wide) == []


def test_the_panels_answer_to_clicks_and_typing(show, open_local, clock):
    db = open_local()
    fill(db, "plain", clock)
    db.observe("A late letter.", source="post")
    tab = show(page.gather(db))
    assert tab.texts("#goals .branch .branch .text") == ["Sub plain"]
    assert len(tab.texts("#drift .step")) == len(db.self_vector_history()) > 1

    tab.one("#timeline input").send_keys("BEES tom")
    assert tab.texts("#timeline .text") == ["Tom keeps bees. plain"]
    tab.one("#timeline input").clear()
    tab.one("#timeline option:last-child").click()
    assert tab.texts("#timeline .text") == ["A late letter."]

    tab.one("#concepts input").send_keys("osl")
    tab.one("#concepts .node circle").click()
    assert (tab.texts("#concepts .chosen text"), tab.texts("#concepts .text")) == (
        ["Oslo"],
        ["Ana lives in Oslo"],
    )
    assert (tab.texts("#concepts .node text"), len(tab.texts("#concepts .link"))) == (["Oslo", "Ana"], 1)

    tab.one("#beliefs summary").click()
    tab.resize(1200)
    assert tab.texts("#beliefs .revisions b") == ["0.50", "0.67"]
    assert tab.texts("#beliefs .revisions .quiet") == [f"episode #{db.what_do_i_believe()[0].evidence[0]}"]


def test_an_empty_scope_says_so_in_each_panel(show, open_local):
    assert len(show(page.gather(open_local())).texts("section .nothing")) == 6


def test_100_000_episodes_are_all_within_reach_and_few_are_drawn(show, open_local):
    from selenium.webdriver import ActionChains

    db, size = open_local(), 100_000
    db.observe("A note.")
    data = page.gather(db)
    start, labels = int(START.timestamp()), {"names": [None], "codes": [0] * size}
    data["episodes"] |= dict.fromkeys(("speaker", "source", "session"), labels) | {
        "total": size,
        "id": list(range(size)),
        "at": list(range(start, start + 60 * size, 60)),
        "text": [f"Note n{n}." for n in range(size)],
    }
    tab = show(data)
    assert tab.texts("#timeline .text") == [f"Note n{n}." for n in range(size - 1, size - 101, -1)]
    assert (
        sum(int(title.split()[0].replace(",", "")) for title in tab.texts("#timeline .column title")) == size
    )
    tab.one("#timeline .more").click()
    assert len(tab.texts("#timeline .row")) == 200

    columns = len(tab.texts("#timeline .column"))
    first, second = (tab.one(f"#timeline .column:nth-of-type({n})") for n in (1, 2))
    ActionChains(tab.browser, duration=0).drag_and_drop(first, second).perform()
    newest = (START + timedelta(minutes=(size - 1) * 2 // columns)).strftime("%Y-%m-%d %H:%M")
    assert tab.texts("#timeline time")[0] == newest
    tab.one("#timeline .status button").click()
    tab.one("#timeline input").send_keys("n54321")
    assert tab.texts("#timeline .text") == ["Note n54321."]
