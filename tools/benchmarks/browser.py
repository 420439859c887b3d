"""Headless Chromium, for the console's tests and measurements. It needs chromium-driver and Selenium."""

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

# How many pixels of a layer's tiles are drawn, and are not black.
LIT_PIXELS = """
let lit = 0;
for (const canvas of document.querySelectorAll(`.${arguments[0]}-layer canvas`)) {
  const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  for (const pixel of new Uint32Array(data.buffer)) lit += (pixel & 0xE0E0E0) !== 0;
}
return lit;
"""


def open_browser(width: int = 1400, height: int = 860) -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    # Without a sandbox, since CI runs as root; it reaches nothing but loopback.
    for argument in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server"):
        options.add_argument(argument)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    set_screen(browser, width, height)
    return browser


def set_screen(browser: webdriver.Chrome, width: int, height: int, is_tablet: bool = False) -> None:
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": is_tablet}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": is_tablet})
