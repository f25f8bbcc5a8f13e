"""A student's whole path, in Chromium and in Firefox."""

import json
import os
import re
import subprocess
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect
from websockets.sync.client import connect

expect.set_options(timeout=30_000)


class FirefoxPage:
    """The few calls of Playwright's page that the shared tests make, spoken in WebDriver BiDi.

    Playwright itself needs its own build of Firefox, or commands that the ESR doesn't have yet.
    """

    def __init__(self, socket, wait_for):
        self.socket, self.wait_for, self.context = socket, wait_for, self
        self.send("session.new", capabilities={})
        self.tab = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 0, "method": method, "params": params}))
        reply = json.loads(self.socket.recv(timeout=120))
        if reply["type"] == "error":
            raise OSError(f"{method}: {reply['message']}")  # `wait_for` tries again: a page may be loading
        return reply["result"]

    def call(self, function, *nodes):
        options = {"arguments": nodes, "target": {"context": self.tab}, "awaitPromise": False}
        return self.send("script.callFunction", functionDeclaration=function, **options)["result"]["value"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def cookies(self):
        cookies = self.send("storage.getCookies")["cookies"]
        return [cookie | {"value": cookie["value"]["value"]} for cookie in cookies]

    def get_by_role(self, role, name=""):
        return FirefoxLocator(self, {"type": "accessibility", "value": {"role": role}}, name)

    def get_by_label(self, text):
        return FirefoxLocator(self, {"type": "css", "value": "input"}, text)


@dataclass
class FirefoxLocator:
    page: FirefoxPage
    locator: dict
    name: str | re.Pattern

    def text_of(self, node):
        return " ".join(self.page.call("node => (node.labels?.[0] ?? node).innerText ?? ''", node).split())

    def wait_for(self):
        pattern = self.name if isinstance(self.name, re.Pattern) else re.compile(re.escape(self.name), re.I)
        found = []

        def look():
            if self.page.call("() => document.readyState") == "complete":
                reply = self.page.send(
                    "browsingContext.locateNodes", context=self.page.tab, locator=self.locator
                )
                nodes = [{"sharedId": node["sharedId"]} for node in reply["nodes"]]
                found[:] = [node for node in nodes if pattern.search(self.text_of(node))]
            return found

        self.page.wait_for(look)
        [node] = found
        return node

    def inner_text(self):
        return self.text_of(self.wait_for())

    def perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.page.send("input.performActions", context=self.page.tab, actions=[source])

    def click(self):
        self.page.call("node => !node.scrollIntoView({block: 'center'})", node := self.wait_for())
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": node}}
        self.perform("pointer", [move, *({"type": f"pointer{way}", "button": 0} for way in ("Down", "Up"))])

    def fill(self, text):
        self.click()
        self.perform("key", [{"type": f"key{way}", "value": key} for key in text for way in ("Down", "Up")])

    def set_input_files(self, path):
        self.page.send("input.setFiles", context=self.page.tab, element=self.wait_for(), files=[str(path)])


@pytest.fixture
def firefox(program, tmp_path, wait_for):
    (profile := tmp_path / "profile").mkdir()
    # Under remote control it turns off updates and telemetry. Without DNS, the rest can't call home either.
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);\n')
    options = ["--headless", "--no-remote", "--remote-debugging-port=0", "--profile", profile]
    with (log := tmp_path / "firefox.log").open("w") as output:
        command = [program("firefox-esr", "firefox"), *options]
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=os.environ | {"HOME": str(profile)}
        )
    try:
        wait_for(lambda: "BiDi listening" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        with connect(re.search(r"ws://\S+", log.read_text())[0] + "/session", proxy=None) as socket:
            yield FirefoxPage(socket, wait_for)
    finally:
        process.terminate()
        process.wait()


@pytest.fixture(params=["page", "firefox"], ids=["chromium", "firefox"])
def tab(request):
    return request.getfixturevalue(request.param)


def test_a_student_hands_in_finds_their_row_and_signs_out_for_good(
    live, ann, bob, tab, model_bytes, tmp_path
):
    bob.send(model_bytes())
    (model := tmp_path / "mine.h5").write_bytes(model_bytes(2))
    tab.goto(live.server.url)
    tab.get_by_label("Token").fill(ann.token)
    tab.get_by_role("button", name="Sign in").click()
    tab.get_by_role("button", name="Sign out").wait_for()

    tab.goto(f"{live.server.url}/tasks/{live.task}/submissions")
    tab.get_by_label(re.compile(r"^\s*Model")).set_input_files(model)
    tab.get_by_label("Epochs").fill("300")
    tab.get_by_role("button", name="Grade and hand in").click()
    tab.get_by_role("heading", name="mine.h5 pass").wait_for()
    assert "300" in tab.get_by_role("row", name="epochs").inner_text()
    tab.get_by_role("link", name=re.compile("^Leaderboard$")).click()
    row = " ".join(tab.get_by_role("row", name="(you)").inner_text().split())
    assert row.startswith(f"2 {ann.board()[1]['name']} (you) 9")

    cookies = {cookie["name"]: cookie["value"] for cookie in tab.context.cookies()}
    assert live.stranger.get("/api/submissions", cookies=cookies).json() == ann.history()
    tab.get_by_role("link", name=re.compile("^Course$")).click()
    tab.get_by_role("button", name="Sign out").click()
    tab.get_by_label("Token").wait_for()
    assert not tab.context.cookies()
    assert live.stranger.get("/api/submissions", cookies=cookies).status_code == 401


def test_a_student_signs_in_gets_the_data_hands_in_and_finds_their_row(live, ann, bob, page, model_bytes):
    live.set_terms("daily_quota = 2\nlate_penalty = 10", deadline=48)
    bob.send(model_bytes())
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))

    def hand_in(name, data, **fields):
        page.get_by_role("navigation").get_by_role("link", name="Hand in").click()
        page.locator("[name=model]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})
        for label, value in fields.items():
            field = page.get_by_label(label)
            field.select_option(value) if label == "Scaling" else field.fill(value)
        page.get_by_role("button", name="Grade and hand in").click()

    page.goto(f"{live.server.url}/tasks/{live.task}/leaderboard")
    for token in "wrong", f" {ann.token} ":
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()
    page.get_by_role("heading", level=1, name=live.task).wait_for()
    expect(page).to_have_url(f"{live.server.url}/tasks/{live.task}/leaderboard")
    page.get_by_role("navigation").get_by_role("link", name="Course").click()
    expect(page.locator("header")).to_contain_text("Signed in as Ann Ardent")
    page.locator("section", has_text=live.task).get_by_role("link", name="Task and data").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the data").click()
    assert {"train.csv", "test.csv"} < set(zipfile.ZipFile(download.value.path()).namelist())

    hand_in("notes.h5", b"<html>")
    expect(page.get_by_role("alert")).to_contain_text("It is a web page")
    hand_in("swapped.h5", model_bytes(2), Columns="<i>x</i>")
    expect(page.get_by_role("alert")).to_contain_text("no input column '<i>x</i>'")
    hand_in("mine.h5", model_bytes(2), Columns="x0, x1", Scaling="standard", Epochs="300")
    expect(page.get_by_role("heading", level=1)).to_have_text("mine.h5 pass")
    expect(page.locator("header")).to_contain_text("Quota left today: 1.")
    expect(page.locator("header")).to_contain_text("is ranked and gives your mark")
    expect(page.locator("main")).to_contain_text("standard")
    expect(page.get_by_role("row", name="epochs")).to_contain_text("300")
    hand_in("mine.h5", model_bytes(2), Columns="x0,x1", Scaling="standard", Epochs="300")
    expect(page.locator("main")).to_contain_text("You sent this more than once")
    hand_in("large.h5", model_bytes(5))
    hand_in("small.h5", model_bytes(1))
    expect(page.get_by_role("alert")).to_contain_text("quota of 2")
    page.go_back()
    expect(page.locator(".history tbody th")).to_have_text(
        ["large.h5", "mine.h5 ranked, gives your mark", "swapped.h5", "notes.h5"]
    )
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_role("link", name="Leaderboard").click()
    expect(page.locator("tr[aria-current]")).to_contain_text(f"2 {ann.board()[1]['name']} (you) 9")
    page.locator(".standings tbody a").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(ann.board()[0]["name"])
    page.get_by_role("link", name="Course").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.goto(f"{live.server.url}/api/submissions").status == 401
    assert all(address.startswith(live.server.url) and ann.token not in address for address in addresses)


def test_a_page_elsewhere_cannot_make_a_browser_sign_in(live, bob, tab):
    form = f'<form method="post" action="{live.server.url}/sign-in"><button name="token" value="{bob.token}">'
    (elsewhere := Path("elsewhere.html")).write_text(f"{form}Win</button></form>")
    tab.goto(elsewhere.absolute().as_uri())
    tab.get_by_role("button").click()
    assert "sent from another site" in tab.get_by_role("alert").inner_text()
    assert not tab.context.cookies()
