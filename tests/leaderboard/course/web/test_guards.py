"""What a student or a stranger can't get, and can't make the server do."""

import http.client
import io
import json
import re
import zipfile
from dataclasses import replace

import numpy as np
import pytest

PUBLIC = ["/", "/api/tasks", "/api/submissions", "/api/tasks/{task}/leaderboard", "/tasks/{task}"]
PUBLIC += ["/tasks/{task}/submissions", "/tasks/{task}/leaderboard"]


def test_a_student_sees_nothing_of_another_but_a_pseudonym_and_figures(live, ann, bob, model_bytes):
    numbers = [bob.send(data, "byrne-secret.h5").json()["id"] for data in (model_bytes(), b"broken")]
    live.enrol("Cy Byrne").send(model_bytes(), columns="byrne")
    ann.send(model_bytes(2))
    assert [(row["rank"], row["own"]) for row in ann.board()] == [(1, False), (2, True), (None, False)]
    entries = set(re.findall(r'href="([^"]*/entries/[^"]*)"', ann.get("/tasks/{task}/leaderboard").text))
    assert len(entries) == 3
    for path in [*PUBLIC, *entries]:
        reply = ann.get(path)
        assert (reply.status_code, reply.headers["Cache-Control"]) == (200, "no-store")
        assert not re.search(f"byrne|{bob.member.id}|{bob.token}", reply.text, re.IGNORECASE), path
    for path in "/api/submissions/%d", "/api/submissions/%d/file", "/submissions/%d":
        for number in numbers:
            assert bob.get(path % number).status_code == 200
            reply = ann.get(path % number)
            assert (reply.status_code, reply.text) == (404, ann.get(path % 999_999).text)
    for name in "tokens.csv", "course.db", "course.toml", "tasks/{task}-table.csv":
        assert ann.get(f"/{name}").status_code == 404


def test_without_a_token_there_is_only_the_sign_in_page(live, ann, model_bytes):
    number = ann.send(model_bytes()).json()["id"]
    for stranger in live.stranger, replace(ann, token=ann.token[:-1]):
        for path in [*PUBLIC[1:], "/api/tasks/{task}/data", f"/api/submissions/{number}/file"]:
            reply, made_up = stranger.get(path), replace(stranger, task="made-up").get(path)
            assert (reply.status_code, reply.text) == (401, made_up.text.replace("made-up", live.task))
        assert stranger.send(model_bytes(2)).status_code == 401
    assert "Sign in" in live.stranger.get("/").text


def test_private_rows_and_scores_stay_hidden_until_release(live, ann, bob, model_bytes, private_task):
    honest = ann.send(model_bytes(), scaling="none").json()
    overfitted = bob.send(model_bytes(weights=(5, -50)), scaling="none").json()
    assert honest["verdict"] == overfitted["verdict"] == "pass"
    assert "private" not in json.dumps([honest, overfitted, bob.history()])
    assert [(row["rank"], row["private"]) for row in ann.board()] == [(1, None), (1, None)]
    with zipfile.ZipFile(io.BytesIO(ann.get("/api/tasks/{task}/data").content)) as data:
        tables = [
            np.loadtxt(data.open(name), delimiter=",", skiprows=1, usecols=0)
            for name in data.namelist()
            if ".csv" in name
        ]
    assert sorted(map(len, tables)) == [40, 120]
    assert not np.isin(private_task.values("private", ["x0"]), np.hstack(tables)).any()
    assert "Left out, since it would show single rows" in ann.get("/tasks/{task}").text
    before = [bob.get(path).text for path in (*PUBLIC, f"/submissions/{overfitted['id']}")]
    live.set_terms("released = true")
    first, second = bob.board()
    assert (first["private"], first["rank"], second["own"], second["verdict"]) == (1, 1, True, "fail")
    shown = f"{second['private']:.2%}"
    assert shown in bob.get(f"/submissions/{overfitted['id']}").text
    assert shown in bob.get("/tasks/{task}/leaderboard").text
    assert not any(shown in text or '"private":0' in text for text in before)


def test_a_token_reaches_no_log_no_address_and_no_file_of_the_server(live, ann, model_bytes):
    assert live.stranger.get(f"/api/submissions?token={ann.token}").status_code == 401
    reply = live.stranger.request("POST", "/sign-in", data={"token": ann.token}, allow_redirects=False)
    assert reply.headers["Location"] == "/"
    assert re.search(r"HttpOnly.*SameSite=lax", reply.headers["Set-Cookie"])
    number = ann.send(model_bytes()).json()["id"]
    assert f"submission {number} to" in live.server.log.read_text()
    for path in live.server.log, *live.folder.glob("course.*"):
        for secret in ann.token, *reply.cookies.values():
            assert secret.encode() not in path.read_bytes()
    assert ann.token not in str(reply.headers)
    behind_tls = {
        "data": {"token": ann.token},
        "headers": {"X-Forwarded-Proto": "https"},
        "allow_redirects": False,
    }
    assert "Secure" in live.stranger.request("POST", "/sign-in", **behind_tls).headers["Set-Cookie"]


def test_a_form_from_another_site_does_nothing(ann, bob, model_bytes):
    browser, cookies, key = ann.sign_in()

    def post(path="/tasks/{task}/submissions", key=key, **headers):
        options = {"files": {"model": model_bytes()}, "data": {"form_key": key}, "allow_redirects": False}
        return browser.request("POST", path, cookies=cookies, headers=headers, **options).status_code

    assert post(key=None) == post(key=bob.sign_in()[2]) == 403
    assert (
        post(Origin="http://127.0.0.1:1")
        == post(Origin="null")
        == post(**{"Sec-Fetch-Site": "same-site"})
        == 403
    )
    assert post("/sign-in", Origin="null") == 403
    assert browser.request("POST", "/sign-out", cookies=cookies).status_code == 403
    assert post("/api/tasks/{task}/submissions") == 401
    assert ann.history() == []
    assert post(Origin=ann.server.url) == 303
    assert len(ann.history()) == 1


def test_it_listens_on_loopback_unless_told_otherwise(live):
    assert live.server.url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("announced", [True, False])
def test_an_oversized_upload_is_refused_before_it_has_all_been_sent(live, ann, announced):
    live.set_limit("upload_mib", 1)
    connection = http.client.HTTPConnection(live.server.url.removeprefix("http://"), timeout=50)
    connection.putrequest("POST", f"/api/tasks/{live.task}/submissions")
    connection.putheader("Authorization", f"Bearer {ann.token}")
    connection.putheader("Content-Type", "multipart/form-data; boundary=b")
    connection.putheader(*(("Content-Length", 2**40) if announced else ("Transfer-Encoding", "chunked")))
    start = b'--b\r\nContent-Disposition: form-data; name="model"; filename="m.h5"\r\n\r\n' + bytes(2**21)
    connection.endheaders(None if announced else b"%x\r\n%b\r\n" % (len(start), start))
    with connection.getresponse() as reply:
        assert (reply.status, reply.headers["Connection"]) == (413, "close")
        assert "limit of 1 MiB" in json.load(reply)["detail"]
    assert ann.send(bytes(2**24)).status_code == 413
    assert ann.history() == []


def test_invalid_files_cannot_fill_the_disk(live, ann):
    live.set_limit("storage_mib", 0.25)
    assert [ann.send(bytes([n]) * 100_000).status_code for n in range(3)] == [201, 201, 413]


def test_a_flood_gets_429_and_spares_everyone_else(live, ann, bob, model_bytes):
    live.set_limit("requests_a_minute", 4)
    # An address of its own, as a proxy would give it, so that no other test meets this flood.
    stranger, source = replace(ann, token="wrong"), {"X-Forwarded-For": "127.0.0.9"}
    for flooder, usual in (ann, 200), (stranger, 401):
        replies = [flooder.get("/api/submissions", headers=source) for _ in range(12)]
        assert [reply.status_code for reply in replies[:4]] == [usual] * 4
        assert int(next(one for one in replies if one.status_code == 429).headers["Retry-After"]) > 0
    assert 429 in [ann.send(b"junk").status_code for _ in range(3)]
    assert bob.get("/api/submissions", headers=source).status_code == 200
    pages = [live.stranger.get("/", headers=source) for _ in range(12)]
    assert pages[-1].status_code == 429
    assert all('action="/sign-in"' in page.text for page in pages)
    form = {"data": {"token": bob.token}, "headers": source, "allow_redirects": False}
    assert live.stranger.request("POST", "/sign-in", **form).status_code == 303
    assert bob.send(model_bytes()).status_code == 201


def test_a_file_name_decides_nothing_about_where_it_is_kept(live, ann, model_bytes):
    for epochs, name in enumerate(["../../course.toml", "..\\..\\x.h5", "..", "é" * 300 + ".h5"], 1):
        reply = ann.send(model_bytes(), name, epochs=epochs).json()
        assert reply["verdict"] == "pass"
        assert ann.get(f"/api/submissions/{reply['id']}/file").content == model_bytes()
        assert list(live.folder.glob(f"files/*/{reply['file']}"))
