"""The server behind a real nginx with TLS, which is set up by the block in the docs."""

import re
import socket
import subprocess
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect
from requests.adapters import HTTPAdapter

DOCS = Path(__file__).parents[4] / "docs/course-server.md"
MIB = 2**20
SELF_SIGNED = (
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout golf.key -out golf.pem "
    "-subj /CN=golf -addext subjectAltName=IP:127.0.0.1"
)
# What surrounds a site's block on a real machine, with every file kept in the test's folder.
NGINX_CONF = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    include site.conf;
}
"""


@pytest.fixture
def url(live, program, tmp_path, free_port, wait_for, monkeypatch):
    """The course's public address. `requests` trusts its certificate."""
    nginx = program("nginx", "/usr/sbin/nginx")
    subprocess.run([program("openssl"), *SELF_SIGNED.split()], check=True, capture_output=True)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "golf.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    [site] = re.findall(r"```nginx\n(.*?)```", DOCS.read_text("utf-8"), re.DOTALL)
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{free_port}",
        "golf.example.edu": "127.0.0.1",
        "/etc/ssl": str(tmp_path),
        "http://127.0.0.1:8000": live.server.url,
    }.items():
        assert theirs in site
        site = site.replace(theirs, ours)
    Path("site.conf").write_text(site)
    Path("nginx.conf").write_text(NGINX_CONF)
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            address = ("127.0.0.1", free_port)
            wait_for(lambda: process.poll() is not None or not socket.create_connection(address).close())
            assert process.poll() is None, "nginx refused its configuration"
            yield f"https://127.0.0.1:{free_port}"
        finally:
            process.terminate()


def sign_in(url, token, client=requests, **headers):
    return client.post(f"{url}/sign-in", {"token": token}, headers=headers, allow_redirects=False)


def test_a_browser_signs_in_with_a_secure_cookie_hands_in_and_signs_out(url, live, ann, browser, model_bytes):
    Path("mine.h5").write_bytes(model_bytes())
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto(url)
        page.get_by_label("Token").fill(ann.token)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name="Sign out").wait_for()
        [cookie] = context.cookies()
        assert (cookie["secure"], cookie["httpOnly"]) == (True, True)

        page.goto(f"{url}/tasks/{live.task}/submissions")
        page.get_by_label(re.compile(r"^\s*Model")).set_input_files("mine.h5")
        page.get_by_role("button", name="Grade and hand in").click()
        page.get_by_role("heading", name="mine.h5 pass").wait_for()
        expect(page).to_have_url(f"{url}/submissions/{ann.history()[0]['id']}")

        copied = {cookie["name"]: cookie["value"]}
        assert requests.get(page.url, cookies=copied).status_code == 200
        page.goto(url)
        page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Token").wait_for()
        assert not context.cookies()
        assert requests.get(f"{url}/api/submissions", cookies=copied).status_code == 401


def test_submit_hands_in_once_it_can_trust_the_certificate(url, live, ann, model_bytes, netgolf, monkeypatch):
    Path("m.h5").write_bytes(model_bytes())
    line = f"submit {url} {live.task} m.h5 --token {ann.token}"
    with monkeypatch.context() as patch:
        patch.setenv("REQUESTS_CA_BUNDLE", requests.certs.where())
        assert "no certificate that can be trusted" in netgolf(line, status=2).stderr
    assert not ann.history()
    grade = netgolf(f"{line} --json").json
    assert (grade["verdict"], grade["id"]) == ("pass", ann.history()[0]["id"])


def test_an_upload_at_the_limit_gets_through_and_a_larger_one_is_told_why_not(url, live, ann, netgolf):
    def send(size, status):
        Path("m.h5").write_bytes(bytes(size))
        return netgolf(f"submit {url} {live.task} m.h5 --token {ann.token}", status=status)

    assert "Handed in" in send(16 * MIB, status=1).stdout
    assert "limit of 16 MiB" in send(16 * MIB + 2**16, status=2).stderr
    assert "limit of 16 MiB" in send(20 * MIB, status=2).stderr
    assert len(ann.history()) == 1


def test_a_form_is_taken_only_from_the_public_address(url, live, ann):
    assert sign_in(url, ann.token, Origin=url).status_code == 303
    for headers in [
        {"Origin": "https://elsewhere.example"},
        {"Origin": live.server.url},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ]:
        reply = sign_in(url, ann.token, **headers)
        assert (reply.status_code, len(reply.cookies)) == (403, 0)


def test_a_redirect_stays_on_the_public_address(url, live, ann):
    page = f"{url}/tasks/{live.task}"
    assert requests.get(f"{page}/", allow_redirects=False).headers["Location"] == page


def test_wrong_tokens_are_counted_by_the_senders_own_address(url, live):
    def client_at(address):
        adapter, session = HTTPAdapter(), requests.Session()
        adapter.init_poolmanager(1, 1, source_address=(address, 0))
        session.mount(url, adapter)
        return session

    live.set_limit("requests_a_minute", 1)
    with client_at("127.0.0.2") as first, client_at("127.0.0.3") as second:
        assert [sign_in(url, "wrong", first).status_code for _ in range(2)] == [401, 429]
        assert sign_in(url, "wrong", first, **{"X-Forwarded-For": "127.0.0.4"}).status_code == 429
        assert sign_in(url, "wrong", second).status_code == 401
