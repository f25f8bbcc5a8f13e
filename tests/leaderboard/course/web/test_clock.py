"""What depends on the time, on a server whose clock the test sets."""

from pathlib import Path

import pytest

SERVE = """
from datetime import datetime
from pathlib import Path
from netgolf.leaderboard.course.web.server import serve

clock = lambda: datetime.fromisoformat(Path("now").read_text())
serve("course", port=0, on_ready=lambda address: print(" at", address, flush=True), clock=clock)
"""


@pytest.fixture
def ann(own_class):
    live = own_class()
    settings = live.folder / "course.toml"
    settings.write_text('time_zone = "Europe/Paris"\n' + settings.read_text())
    live.set_terms("daily_quota = 1")
    live.server.program = ["-c", SERVE]
    live.server.start()
    return live.enrol("Ann")


def test_a_quota_renews_at_the_courses_midnight_even_when_the_clocks_change(ann, model_bytes):
    def send(now, epochs):
        Path("now").write_text(now)
        reply = ann.send(model_bytes(), epochs=epochs)
        return reply.status_code, reply.headers.get("Retry-After")

    assert send("2030-10-26 23:59:58+02:00", 1) == (201, None)
    assert send("2030-10-26 23:59:59+02:00", 2) == (429, "1")
    assert "renews on Sun 27 Oct 2030, 00:00:00 CEST" in ann.get("/tasks/{task}").text
    assert send("2030-10-27 00:00:00+02:00", 2) == (201, None)
    assert send("2030-10-27 00:00:00+02:00", 3) == (429, str(25 * 3600))
    assert send("2030-10-27 23:59:59+01:00", 3) == (429, "1")
    assert send("2030-10-28 00:00:00+01:00", 3) == (201, None)


def test_a_sign_in_lasts_a_day(ann):
    Path("now").write_text("2030-01-01 12:00:00+00:00")
    browser, cookies, _ = ann.sign_in()
    for now, status in ("11:59:59", 200), ("12:00:00", 401):
        Path("now").write_text(f"2030-01-02 {now}+00:00")
        assert browser.get("/tasks/{task}", cookies=cookies).status_code == status
