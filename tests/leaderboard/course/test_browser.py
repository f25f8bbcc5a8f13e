"""A student's whole path, in Chromium."""

import zipfile
from pathlib import Path

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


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
    expect(page.locator("header")).to_contain_text("This is your entry that counts. Quota left today: 1.")
    expect(page.locator("main")).to_contain_text("standard")
    expect(page.get_by_role("row", name="epochs")).to_contain_text("300")
    hand_in("mine.h5", model_bytes(2), Columns="x0,x1", Scaling="standard", Epochs="300")
    expect(page.locator("main")).to_contain_text("You sent this before")
    hand_in("large.h5", model_bytes(5))
    hand_in("small.h5", model_bytes(1))
    expect(page.get_by_role("alert")).to_contain_text("quota of 2")
    page.go_back()
    expect(page.locator(".history tbody th")).to_have_text(
        ["large.h5", "mine.h5 (counts)", "swapped.h5", "notes.h5"]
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


def test_a_page_elsewhere_cannot_make_a_browser_sign_in(live, bob, page):
    form = f'<form method="post" action="{live.server.url}/sign-in"><button name="token" value="{bob.token}">'
    (elsewhere := Path("elsewhere.html")).write_text(f"{form}Win</button></form>")
    page.goto(elsewhere.absolute().as_uri())
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("sent from another site")
    assert not page.context.cookies()
