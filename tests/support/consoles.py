"""The console in a browser, used by the words on its page."""

import contextlib
import threading
import time
from urllib.parse import urlencode

import uvicorn
from browsers import Tab

from mnemolog.server.app import create_app
from mnemolog.server.listening import listen, url_of
from mnemolog.server.settings import Settings

_PATIENCE_SECONDS = 90  # the first recall of a new installation compiles its kernels
# The first that is drawn, in the open dialog if there is one.
_FIND = """const [selector, words] = arguments;
const found = [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(selector)]
  .find((one) => one.checkVisibility() && one.textContent.includes(words));
found?.scrollIntoView({block: "center"});
return found"""
_IDLE = """const done = arguments[0];
requestAnimationFrame(() => setTimeout(() => done(!document.querySelector("[aria-busy]"))))"""


def until(condition, explain=lambda: None):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def on_loopback(memory):
    """The URL of a server in a thread of this process."""
    app = create_app(memory, Settings(keyless=True))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with listen("127.0.0.1", 0) as listener:
        url = url_of(listener)
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            until(lambda: server.started)
            yield url
        finally:
            server.should_exit = True
            thread.join()


class Console(Tab):
    def __init__(self, browser, url):
        super().__init__(browser)
        self.url = url

    def visit(self, view, **place):
        self.browser.get(f"{self.url}/#{urlencode({'view': view, **place})}")
        self.settle()

    def settle(self):
        until(lambda: self.browser.execute_async_script(_IDLE), self.page)

    def page(self):
        return self.browser.execute_script("return document.body.innerText")

    def find(self, selector, words=""):
        script = self.browser.execute_script
        return until(lambda: script(_FIND, selector, words), lambda: (selector, words, self.page()))

    def see(self, words):
        self.find("main, #toast, form", words)

    def press(self, words, selector="button, a, summary, label.tick, label.finding"):
        self.find(selector, words).click()
        self.settle()

    def field(self, label):
        return self.one("#" + self.find(".field label", label).get_attribute("for"))

    def type(self, label, text):
        (field := self.field(label)).clear()
        field.send_keys(text)

    def set(self, label, value):
        """For a choice or a date, whose keys depend on the machine's language."""
        script = """const [field, value] = arguments;
        field.value = value;
        for (const kind of ["input", "change"]) field.dispatchEvent(new Event(kind, {bubbles: true}))"""
        self.browser.execute_script(script, self.field(label), value)

    def expect(self, selector, texts):
        until(lambda: self.texts(selector) == texts, lambda: (self.texts(selector), self.page()))

    def keys(self, *keys):
        self.browser.switch_to.active_element.send_keys(*keys)
        self.settle()

    def sign_in(self, secret):
        self.type("Your key", secret)
        self.press("Sign in", "button")
