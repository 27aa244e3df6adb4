"""The console, in a real browser, against a real server."""

import contextlib
import json
import re
import threading
from datetime import timedelta

import pytest
from clocks import START
from consoles import Console, on_loopback, until

from mnemolog import Belief, Goal, UnlearnTarget
from mnemolog.ingest.importer import Importer
from mnemolog.server import operations
from mnemolog.server.access import key_ring_of
from mnemolog.server.pages import _PACKAGE

Keys = pytest.importorskip("selenium.webdriver", reason="needs selenium, from the dev extra").Keys
MARKUP = "<img src=x onerror=alert(1)></script>&amp;"
SCOPED = ("profile", "ask", "timeline", "facts", "graph", "beliefs", "goals", "add", "import")


@pytest.fixture
def db(open_local):
    return open_local(partitions=2).scope("ana")


@pytest.fixture
def console(browser, db, tmp_path):
    """Afterwards it must have asked only its own server, and logged nothing but refused calls."""
    downloads = {"behavior": "allow", "downloadPath": str(tmp_path / "downloads")}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
    with on_loopback(db) as url:
        (opened := Console(browser, url)).requests()
        opened.resize(1100, 900)
        yield opened
        browser.get("about:blank")
    logged = [
        one
        for one in browser.get_log("browser")
        if one["source"] != "network" or "/v1/" not in one["message"]
    ]
    assert logged == []
    assert [one for one in opened.requests() if not one.startswith((url, "about:"))] == []


def downloaded(tmp_path, name):
    until((path := tmp_path / "downloads" / name).exists)
    return until(path.read_text)


def test_the_files_need_no_key_and_come_with_a_policy(server):
    server.caller("admin", "*")
    for path in "/", "/static/server/console/main.js", "/static/inspection/assets/dom.js":
        response = server.http.get(path)
        assert response.status_code == 200
        assert response.headers["content-security-policy"].startswith(
            "default-src 'none'; script-src 'self';"
        )
    assert server.http.get("/static/server/console/%2e%2e/keys.py").status_code == 404


def test_every_call_that_the_console_names_is_an_operation():
    source = "".join(path.read_text("utf-8") for path in (_PACKAGE / "server/console").rglob("*.js"))
    named = set(re.findall(r'(?:\b(?:call|callAll|write|may)\(|needs: )"(\w+)"', source))
    assert "purge" in named
    assert named <= operations.OPERATIONS.keys()


def test_a_newcomer_starts_a_scope_adds_notes_asks_and_corrects(console, db, clock):
    console.visit("scopes")
    console.see("There are no scopes yet")
    console.press("New scope")
    console.type("Name", "ana")
    console.press("Continue")
    console.type("Who said it", "Ana")
    for text in "I live in Oslo.", "I moved to Bergn.":
        clock.advance(days=1)
        console.type("Note", text)
        console.press("Add the note")
    console.expect("main .row .text", ["I moved to Bergn.", "I live in Oslo."])

    console.press("Ask", "nav a")
    console.type("Your question", "Where does Ana live?" + Keys.ENTER)
    console.expect(".match .text", ["I moved to Bergn.", "I live in Oslo."])
    assert console.texts(".match mark") == ["live"]
    first, second = console.texts(".why")
    assert "Evidence for “Ana lives in Bergn”" in first
    assert ("Has your words: live" in second, "replaced it" in second, "replaced" in first) == (
        True,
        True,
        False,
    )

    console.press("Profile")
    console.press("Bergn")
    console.expect(".opening .row.dated .text", ["I moved to Bergn."])
    console.press("Correct this fact")
    clock.advance(days=1)
    console.keys("Bergen", Keys.ENTER)
    console.expect("summary .text", ["Ana lives in Bergen"])
    assert [fact.object for fact in db.query_knowledge("Ana")] == ["Bergen"]

    console.press("Look at a past time")
    console.set("Date and time", (START + timedelta(hours=36)).strftime("%Y-%m-%dT%H:%M"))
    console.press("Show")
    console.expect("summary .text", ["Ana lives in Oslo"])
    console.press("Oslo")
    assert "Correct this fact" not in console.page()
    console.press("Timeline")
    console.expect(".row .text", ["I live in Oslo."])
    console.press("Back to now")
    console.see("2 episodes")


def test_the_graph_beliefs_and_goals_open_on_their_evidence_by_keyboard(console, db):
    home, lease, doubt = db.observe_many(["Ana lives in Oslo.", "The lease is signed.", "It rains a lot."])
    db.revise_belief(db.assert_belief(Belief("Ana will stay", evidence=[lease])), doubt, "contradicts")
    db.complete_goal(db.set_goal(Goal("Find a flat", db.set_goal("Settle in"))), [home])

    def tab_to(words):
        for _ in range(40):
            console.browser.switch_to.active_element.send_keys(Keys.TAB)
            if console.texts(":focus")[:1] and console.texts(":focus")[0].startswith(words):
                return console.keys(Keys.ENTER)
        pytest.fail(f"Tab never came to {words}")

    console.visit("graph", scope="ana")
    console.find(".node")
    tab_to("Oslo")
    assert console.texts(".chosen:focus text") == ["Oslo"]
    tab_to("Ana lives in")
    console.expect(".opening .dated .text", ["Ana lives in Oslo."])
    console.visit("beliefs", scope="ana")
    assert console.texts("h1:focus") == ["Beliefs ana"]
    tab_to("Ana will stay")
    console.expect(
        ".opening :is(h3, .text)",
        [
            "Evidence for",
            "The lease is signed.",
            "Evidence against",
            "It rains a lot.",
            "How sure, over time",
        ],
    )
    console.visit("goals", scope="ana")
    tab_to("Find a flat")
    console.expect(".branch .branch .dated .text", ["Ana lives in Oslo."])


def test_an_import_names_the_field_to_set_previews_and_shows_its_progress(console, db, tmp_path, monkeypatch):
    path = tmp_path / "chat.csv"
    path.write_text("time,text\n03/04/2025,One\n05/06/2025,Two\n")
    console.visit("import", scope="ana")
    console.field("File").send_keys(str(path))
    console.press("Preview")
    console.find(".failure", "“Order of dates”")
    console.set("Order of dates", "dmy")
    console.press("Preview")
    console.expect("main time", ["2025-04-03 00:00", "2025-06-05 00:00"])
    assert db.stats().episodes == 0

    seen, run = threading.Event(), Importer.run
    monkeypatch.setattr(Importer, "run", lambda *arguments: (run(*arguments), seen.wait(60))[0])
    try:
        console.find("button.primary", "Import").click()
        console.see("2 episodes so far, from chat.csv")
        assert console.one("progress").get_attribute("value") == "1"
        console.find("nav a", "Goals").click()
    finally:
        seen.set()
    console.see("The import has ended")
    console.press("Import a file")
    console.see("2 episodes: 2 new, 0 already stored")
    assert [one.text for one in db.episodes()] == ["One", "Two"]


def test_a_privacy_request_shows_and_decides_what_only_a_branch_has(console, db):
    branch = db.branch("what-if")
    branch.observe_many(["Marta Kowalska has a parcel.", "Marta Kowalska signed the lease.", "Marta rang."])
    console.visit("request")
    console.type("Full name", "Marta Kowalska")
    console.press("Find", "button")
    console.see("Possible, in branch what-if")
    console.press("signed the lease")
    console.press("Marta rang")
    console.press("Erase…")
    console.type("Reason", "Request 1")
    console.press("Erase", "button")
    assert [one.text for one in branch.episodes()] == ["Marta Kowalska signed the lease."]


def test_a_privacy_request_from_the_search_to_the_certificate(console, db, tmp_path):
    notes = ["Marta Kowalska has a parcel.", "Marta Kowalska signed the lease.", "Tea is ready."]
    db.observe_many(notes)
    (other := db.scope("tom")).observe("Marta rang about the key.")

    def left():
        return [one.text for scope in (db, other) for one in scope.episodes()]

    def erase(reason):
        console.press("Find", "button")
        console.see("2 of 3 ticked")
        console.press("signed the lease")
        console.press("rang about")
        console.press("Erase…")
        console.type("Reason", reason)
        console.press("Erase", "button")
        assert left() == notes[1:]

    console.visit("request")
    console.type("Full name", "Marta Kowalska")
    console.press("Find", "button")
    console.press("signed the lease")
    console.press("Export…")
    console.press("Download")
    export = downloaded(tmp_path, "privacy-export.html")
    assert ["parcel" in export, "lease" in export, "rang" in export] == [True, False, False]

    erase("Request 1")
    console.press("Restore…")
    console.press("Restore", "button")
    assert len(left()) == 4
    erase("Request 2")

    console.press("Holds")
    console.press("Place a hold")
    console.set("What to keep", "scope")
    console.type("In these scopes", "ana")
    console.type("Reason", "Case 4")
    console.press("Place the hold")

    def purge():
        console.press("Erasures")
        console.press("Purge…")
        console.find(".warning", "This cannot be undone")
        console.press("Purge", "button")  # with no tick
        assert (console.texts("dialog .failure"), db.admin.unlearns()[-1].status) == ([], "hidden")
        console.press("I understand")
        console.press("Purge", "button")

    purge()
    console.find(".failure", "A legal hold is in the way")
    console.press("Cancel")
    console.press("Holds")
    for words in "Release…", "I understand", "Release":
        console.press(words)
    console.see("No hold is in force")
    purge()
    console.expect(".erasure .tag", ["purged", "restored"])
    assert db.admin.unlearns()[-1].status == "purged"
    console.press("Certificate…")
    console.set("Format", "json")
    console.press("Download")
    certificate = downloaded(tmp_path, f"certificate-{db.admin.unlearns()[-1].audit_id}.json")
    assert ("Request 2" in json.dumps(json.loads(certificate)), "Marta" in certificate) == (True, False)


def test_keys_are_made_used_and_revoked(console, db):
    db.observe("Ana likes tea.")
    db.scope("tom").observe("Tom likes rain.")
    console.visit("status")
    console.find("main", "Owner local")
    console.press("Keys")
    console.press("Make a key")
    console.type("Who or what", "Me")
    console.press("I understand")
    console.press("Make the key")
    admin = console.field("The new key").get_attribute("value")
    console.press("Make a key")
    console.type("Who or what", "Desk")
    console.type("Scopes", "ana")
    console.press("Make the key")
    reader = console.field("The new key").get_attribute("value")
    assert [(key.role, key.scopes) for key in map(key_ring_of(db).verify, (admin, reader))] == [
        ("admin", ["*"]),
        ("read", ["ana"]),
    ]

    console.find("button", "Sign out").click()
    console.sign_in(reader[:-1])
    console.find(".failure", "That key was not accepted")
    console.sign_in(reader)
    console.expect(".choice", ["ana"])
    assert not {"Add a note", "New request", "Keys"} & set(console.texts("nav a"))
    console.visit("timeline", scope="tom")
    console.find(".failure", "does not reach the scope 'tom'")

    console.find("button", "Sign out").click()
    console.sign_in(admin)
    console.press("Keys")
    console.press("Revoke…", ".row:has(.completed) button")
    console.find(".notice", "You are signed in with it")
    console.press("I understand")
    console.press("Revoke", "button")
    console.field("Your key")
    assert key_ring_of(db).verify(admin) is None
    assert console.browser.execute_script("return sessionStorage.length + localStorage.length") == 0


def test_stored_text_stays_text_and_fits_a_narrow_window(console, db):
    word = f"{MARKUP}\u202e{'W' * 60}"
    scope = db.scope(word)
    note = scope.observe(f"Ana likes tea {word}", speaker=word, source=word, session=word)
    scope.learn(word, word, word + "!", source_episodes=[note])
    scope.assert_belief(Belief(word, evidence=[note]))
    scope.set_goal(Goal(word, success_criteria=[word]))
    scope.unlearn(UnlearnTarget.source("nothing"), word, word)
    scope.privacy.hold(UnlearnTarget.source(word), word)
    secret = key_ring_of(db).add("admin", ["*"], name=word)[1]
    console.resize(360, 700)
    console.visit("scopes")
    console.sign_in(secret)
    assert not console.one("nav").is_displayed()
    console.press("Menu")
    console.press("Keys")
    asked = {"ask": "Your question", "request": "Full name"}
    for view in "keys", "scopes", *SCOPED[:7], "request", "erasures", "holds":
        console.visit(view, scope=word)
        if view in asked:
            console.type(asked[view], "Ana" + Keys.ENTER)
        console.find("main .card", MARKUP + r"\u202e")
        console.browser.execute_script("document.querySelector('summary')?.click()")
        console.settle()
        assert (console.texts("img"), len(console.texts("script"))) == ([], 1)
        assert console.browser.execute_script("return document.documentElement.scrollWidth") <= 360, view


def test_long_lists_come_a_page_at_a_time(console, db):
    db.observe_many({"text": f"Note n{n}.", "at": START - timedelta(hours=n)} for n in range(120))
    db.observe_batch([(f"user-{n:02}", {"text": "Hello"}) for n in range(55)])
    console.visit("scopes")
    assert len(console.texts(".choice")) == 50
    console.press("Show more (6 left)")
    assert (len(console.texts(".choice")), console.texts(":focus")) == (56, ["user-49"])
    console.type("Find a scope", "AN")
    console.expect(".choice", ["ana"])
    console.press("ana", ".choice")
    console.press("Timeline")
    console.find(".column")
    assert sum(int(title.split()[0]) for title in console.texts(".column title")) == 120
    console.press("Show more (70 left)")
    assert console.texts(".row .text") == [f"Note n{n}." for n in range(100)]
    console.press("", ".column")
    console.expect(".row .text", ["Note n118.", "Note n119."])
    console.press("Show all time")
    console.type("Find words", "N77")
    console.expect(".row .text", ["Note n77."])


def test_empty_and_failed_views_say_what_to_do_and_a_retry_stores_once(console, db):
    for view in "profile", "timeline", "facts", "graph", "beliefs":
        console.visit(view, scope="ana")
        assert console.texts(".nothing a") == ["Add a note", "import a file"]

    @contextlib.contextmanager
    def answers_lost():
        script = "window.real = fetch; window.fetch = (...all) => real(...all).then(() => Promise.reject())"
        console.browser.execute_script(script)
        yield
        console.find(".failure", "The server did not answer")
        console.browser.execute_script("window.fetch = real")

    console.press("Add a note")
    console.type("Note", "Only once.")
    with answers_lost():
        console.press("Add the note")
    console.press("Add the note")
    assert [one.text for one in db.episodes()] == ["Only once."]
    with answers_lost():
        console.press("Timeline")
    console.press("Try again")
    console.expect(".row .text", ["Only once."])
