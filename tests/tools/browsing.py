"""Reads the console of a service that the test has started."""

import json
import urllib.error
import urllib.parse
import urllib.request
from collections import namedtuple

import numpy as np

Answer = namedtuple("Answer", "status headers body")


def get(service, path, headers=(), context=None, **options):
    url = service.console_url.replace("127.0.0.1", "localhost") + path
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    try:
        response = opener.open(urllib.request.Request(url, headers=dict(headers), **options), timeout=60)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return Answer(response.status, response.headers, response.read())


def get_json(service, path):
    answer = get(service, path)
    assert answer.status == 200, answer
    return json.loads(answer.body)


def slide_path(slide_id):
    return "api/slides/" + urllib.parse.quote(slide_id, safe="")


def tile(service, slide_id, level, column, row):
    differences = np.frombuffer(get(service, f"{slide_path(slide_id)}/tiles/{level}/{column}/{row}").body, np.uint8)
    return differences.reshape(3, -1).cumsum(1, np.uint8).reshape(3, 256, 256).astype(int)


def warnings(service):
    """Without the one that depends on the machine that runs the tests."""
    found = {warning["kind"]: warning for warning in get_json(service, "api/status")["warnings"]}
    found.pop("disk-low", None)
    return found


def fake_system(root, celsius=50, memory_mb=8000):
    zone = root / "sys/devices/virtual/thermal/thermal_zone0"
    monitor = root / "sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1"
    files = {zone / "temp": 1000 * celsius, root / "proc/meminfo": f"MemAvailable: {1000 * memory_mb} kB"}
    files |= {monitor / "in1_label": "VDD_IN", monitor / "in1_input": 5000, monitor / "curr1_input": 2500}
    for path, contents in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{contents}\n")
    return root
