"""The console in headless Chromium. With SCREENSHOTS set to a folder, it leaves pictures there."""

import http.server
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from browsing import fake_system, get_json, slide_path
from conftest import ROOT, succeed
from models import changed_model, with_setting
from scanning import ODD_ID, TOKEN, begin, cut, finish, summary, until
from service_process import ServiceProcess

pytest.importorskip("selenium")
if not shutil.which("chromedriver"):
    pytest.skip("chromedriver is absent", allow_module_level=True)

from browser import LIT_PIXELS, open_browser, set_screen  # noqa: E402


class Page:
    def __init__(self, browser):
        self.browser, self.script = browser, browser.execute_script

    def text(self, selector):
        return self.script("return document.querySelector(arguments[0]).innerText", selector)

    def shows(self, selector, words):
        until(lambda: words in self.text(selector))

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def lit(self, layer):
        return self.script(LIT_PIXELS, layer)

    def zoom_in_until(self, words):
        while words not in self.text("#legend"):
            before = self.text("#scale")
            self.find(".leaflet-control-zoom-in").click()
            until(lambda before=before: self.text("#scale") != before)

    def photograph(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            until(lambda: self.script("return !document.querySelector('.leaflet-tile:not(.leaflet-tile-loaded)')"))
            self.browser.save_screenshot(str(Path(folder) / f"{name}.png"))

    def script_errors(self):
        return [
            entry
            for entry in self.browser.get_log("browser")
            if entry["source"] != "network" and entry["level"] == "SEVERE"
        ]


@pytest.fixture
def page():
    with open_browser() as browser:
        yield Page(browser)


def test_a_live_replay_a_restart_and_the_result(tmp_path, page):
    slide = tmp_path / "synthetic.tif"
    succeed("synth", "-o", slide, "--width", 5000, "--height", 3600, "--pixel-size", 0.65)
    with ServiceProcess(tmp_path / "data", "--system-root", fake_system(tmp_path / "root")) as service:
        page.browser.get(service.console_url)
        page.shows("#activity", "Ready for the next slide")
        assert "12.5 W" in page.text("#device") and "starter-stain" in page.text("#models")
        page.photograph("idle")

        scanner = ("--frame", "700x600", "--order", "serpentine", "--prescan", 6)
        replay = subprocess.Popen(service.replay_command(slide, "case 12", *scanner, "--fps", 2))
        until(lambda: page.lit("image") > 4000)
        replay.kill()
        replay.wait()
        page.shows("#certainty", "Provisional")
        page.shows("#frames", "of 56")
        early = page.lit("image")
        assert until(lambda: page.lit("frame")) > 0
        page.photograph("scanning")

        service.kill()
        page.shows("#health", "No contact")
        page.photograph("no-contact")
        service.start()
        page.shows("#activity", "Scanning: case 12")
        counts = summary(service.replay(slide, "case 12", *scanner))["cells"]
        page.shows("#certainty", "Final")
        assert all(f"{count:,}" in page.text("#counts") for count in counts.values())
        until(lambda: page.lit("image") > early)
        page.shows("#past-slides", "case 12")

        page.find("#show-density").click()
        page.shows("#legend", "per mm²")
        assert page.lit("density") > 20000
        page.photograph("density")
        page.find("#show-density").click()
        page.zoom_in_until("Outlines")
        until(lambda: page.lit("outline") > 20000)
        page.photograph("cells")

        until(lambda: page.script("return !document.querySelector('.leaflet-tile:not(.leaflet-tile-loaded)')"))
        everything = page.lit("image")
        page.find(".channel [type=checkbox]").click()
        stains = page.lit("image")
        page.find(".channel:nth-child(2) [type=range]").send_keys("\ue011")  # the Home key
        assert 0 < page.lit("image") < stains < everything

        set_screen(page.browser, 768, 1024, is_tablet=True)
        page.find(".channel [type=checkbox]").click()
        page.find("#fit").click()
        assert page.script("return document.documentElement.scrollWidth") == 768
        page.photograph("tablet")
        page.browser.get(page.find("#files a").get_attribute("href"))
        assert f"{counts['total']:,}" in page.text("body") and page.script("return document.images[0].naturalWidth") > 0
        assert not page.script_errors()


def test_the_token_is_asked_once_and_names_stay_text(tmp_path, page, nuclear):
    markup = "<img src=x onerror=document.title=1>"
    change = with_setting(name=markup, card=[[markup, "</dd><script>document.title=1</script>"]])
    model = changed_model(ROOT / "model/starter/stain.model", tmp_path / "odd.model", change)
    (tmp_path / "token").write_text(TOKEN)
    options = ("--token-file", tmp_path / "token", "--model", model, "--warn-after", 0.1)
    with ServiceProcess(tmp_path / "data", *options, "--system-root", fake_system(tmp_path / "root", 92)) as service:
        page.browser.get(service.console_url)
        page.shows("#health", "Locked")
        page.find("#token").send_keys("wrong\n")
        page.shows("#login-problem", "not the token")
        page.find("#token").clear()
        page.find("#token").send_keys(TOKEN + "\n")
        frames = cut(nuclear)
        scan = begin(service, ODD_ID, frames, token=TOKEN, notices=[markup])
        for index in (0, 1, 3, 4, 5):
            scan.send(frames[index][0], frames[index][1].clip(0, 1023) if index == 4 else frames[index][1])
        for words in (f"{ODD_ID}: The scanner has sent nothing", "fan turns", "did not arrive", "saturated"):
            page.shows("#warnings", words)
        until(lambda: page.lit("frame"))
        page.photograph("warnings")
        service.restart()
        finish(scan, [])
        page.shows("#past-slides", ODD_ID)
        page.find("#past-slides a").click()
        page.shows("#slide", "Back to the live view")
        page.shows("#notices", markup)
        page.find("#models summary").click()
        assert page.text("#slide-id") == ODD_ID and "</dd><script>" in page.text("#models")
        assert page.script("return document.querySelectorAll('body img, body script').length") == 0
        assert not page.script_errors()


def test_a_page_of_another_origin_learns_nothing(service, slide, page):
    class BlankPage(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    service.replay(slide, "private")
    assert get_json(service, slide_path("private"))["slide"]["cells"]["total"] > 0
    attempts = """
    const [base, done] = arguments;
    const loads = (tag, path) => new Promise((resolve) => document.body.append(Object.assign(
      document.createElement(tag), {src: base + path, onload: () => resolve(true), onerror: () => resolve(false)})));
    const fetches = (mode) => fetch(base + 'api/slides/private', {mode}).then(() => true, () => false);
    Promise.all([fetches('cors'), fetches('no-cors'), loads('script', 'leaflet.js')]).then(done);
    """
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.browser.get(f"http://127.0.0.1:{other.server_port}/")
        assert page.browser.execute_async_script(attempts, service.console_url) == [False, False, False]
        page.script("location = arguments[0]", service.console_url)
        until(lambda: "scanstain" in page.browser.title)
        page.shows("#past-slides", "private")
        other.shutdown()
