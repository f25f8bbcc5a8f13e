"""Sessions, and the way back to where a student was."""

import re

import pytest


def test_a_cookie_is_random_and_ends_at_sign_out(ann, bob, model_bytes):
    number = ann.send(model_bytes()).json()["id"]
    (browser, here, key), (_, there, other_key), (_, third, _) = ann.sign_in(), ann.sign_in(), ann.sign_in()
    _, bobs, _ = bob.sign_in()

    def reads(cookies):
        return browser.get(f"/api/submissions/{number}/file", cookies=cookies).status_code == 200

    browser.request("POST", "/sign-out", cookies=here, data={"form_key": key})
    assert [reads(here), reads(there), reads(third)] == [False, True, True]
    form = {"files": {"model": model_bytes(2)}, "data": {"form_key": key}}
    reply = browser.request("POST", "/tasks/{task}/submissions", cookies=here, **form)
    assert (reply.status_code, "nothing was handed in" in reply.text, len(ann.history())) == (401, True, 1)
    browser.request("POST", "/sign-out", cookies=there, data={"form_key": other_key, "everywhere": "1"})
    assert [reads(there), reads(third)] == [False, False]
    assert browser.get("/api/submissions", cookies=bobs).status_code == 200


def test_every_page_can_sign_out(ann, model_bytes):
    number = ann.send(model_bytes()).json()["id"]
    browser, cookies, _ = ann.sign_in()
    [entry, *_] = re.findall(r'href="([^"]*/entries/[^"]*)"', ann.get("/tasks/{task}/leaderboard").text)
    of_task = [f"/tasks/{{task}}{rest}" for rest in ("", "/submissions", "/leaderboard")]
    for path in "/", *of_task, entry, f"/submissions/{number}", "/nowhere":
        assert "<button>Sign out</button>" in browser.get(path, cookies=cookies).text, path


@pytest.mark.parametrize("path", ["/tasks/{task}/leaderboard", "/api/tasks/{task}/data"])
def test_signing_in_leads_to_the_page_that_was_asked_for_even_after_a_wrong_token(live, ann, path):
    def post(token, page):
        form = {"token": token, "next": re.search(r'name="next" value="(.*?)"', page.text)[1]}
        return live.stranger.request("POST", "/sign-in", data=form, allow_redirects=False)

    page = live.stranger.get(path, headers={"Accept": "text/html,*/*"})
    assert post(ann.token, post("wrong", page)).headers["Location"] == path.format(task=live.task)


@pytest.mark.parametrize(
    "address", ["//example.edu", "https://example.edu", "/\\example.edu", "/tasks/..//x"]
)
def test_signing_in_never_leads_to_another_site(live, ann, address):
    form = {"token": ann.token, "next": address}
    assert (
        live.stranger.request("POST", "/sign-in", data=form, allow_redirects=False).headers["Location"] == "/"
    )


def test_signing_in_again_ends_the_cookie_before_and_a_flood_does_not_stop_signing_out(live, ann):
    browser, first, _ = ann.sign_in()
    again = browser.request(
        "POST", "/sign-in", data={"token": ann.token}, cookies=first, allow_redirects=False
    )
    assert browser.get("/api/submissions", cookies=first).status_code == 401
    key = re.search(r'name="form_key" value="(\w+)"', browser.get("/", cookies=again.cookies).text)[1]
    live.set_limit("requests_a_minute", 2)
    assert 429 in [ann.get("/api/submissions").status_code for _ in range(5)]
    form = {"cookies": again.cookies, "data": {"form_key": key}, "allow_redirects": False}
    assert browser.request("POST", "/sign-out", **form).status_code == 303
