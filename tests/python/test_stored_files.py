"""What an earlier release stored opens whole."""

import csv
import json
import re

import pytest
from support import CPU, ROOT, public_data
from tuning_caches import write_tuning_cache

RELEASES = sorted(folder.name for folder in (ROOT / "tests/fixtures/stored").iterdir())
RESULTS = ["profile", "profile-backward", "profile-generation", "bench-shard-1", "bench-shard-2", "compare"]


@pytest.fixture(params=[(source, release) for source in ("own", "public") for release in RELEASES], ids="-".join)
def stored(request):
    source, release = request.param
    return ROOT / "tests/fixtures/stored" / release if source == "own" else public_data(f"released/{release}")


def read(file):
    return json.loads(file.read_text())


def points_of(document):
    return document.get("results", [document])


def steps_of(point):
    return [
        step for each in (point, point.get("prefill"), point.get("decode")) for step in (each or {}).get("steps", [])
    ]


@pytest.mark.parametrize("name", RESULTS)
def test_a_page_has_every_point_side_and_step(floorline, stored, name, tmp_path):
    floorline.text("report", stored / f"{name}.json", "--output", tmp_path / "page.html")
    data = re.search(r'id="data">(.*?)</script>', (tmp_path / "page.html").read_text(), re.DOTALL)[1]
    points = points_of(read(stored / f"{name}.json"))
    assert len(json.loads(data)["results"]) == len(points)
    latencies_us = [float(time) * {"µs": 1, "ms": 1e3}[unit] for time, unit in re.findall(r"takes (\S+) (.s),", data)]
    for point in (point for point in points if not point.get("error")):
        assert pytest.approx(point["latency_us"]["median"], rel=0.005) in latencies_us  # They have three digits.
        for step in steps_of(point):
            assert json.dumps(step["id"]) in data
        for side in [*point.get("baselines", ()), *point.get("rungs", ())]:
            assert json.dumps(side["name"]) in data


@pytest.mark.parametrize("name", RESULTS)
def test_diff_reads_every_time(floorline, stored, name):
    file = stored / f"{name}.json"
    points = points_of(read(file))
    changes = floorline.document("diff", file, file)["results"]
    assert [change.get("before_us") for change in changes] == [point["latency_us"]["median"] for point in points]
    for change, point in zip(changes, points, strict=True):
        passes = [each for each in (point, point.get("prefill"), point.get("decode")) if each and "steps" in each]
        steps_us = sum(each.get("passes", 1) * step["time_us"] for each in passes for step in each["steps"])
        assert sum(layer["before_us"] for layer in change.get("layers") or ()) == pytest.approx(steps_us)


@pytest.mark.parametrize("names", [["bench-shard-2", "bench-shard-1"], ["compare"]])
def test_merge_loses_nothing(floorline, stored, names, tmp_path):
    files = [stored / f"{name}.json" for name in names]
    points = sorted((point for file in files for point in read(file)["results"]), key=lambda point: point["point"])
    floorline.text("merge", *files, "--output", tmp_path / "all.json", "--csv", tmp_path / "all.csv")
    merged = read(tmp_path / "all.json")
    assert merged["results"] == points
    assert merged["sweep"] == read(files[0])["sweep"] | {"shard": None}
    sides = [side for point in points for side in (point, *point.get("baselines", ()))]
    medians = [row["median_us"] for row in csv.DictReader((tmp_path / "all.csv").read_text().splitlines())]
    assert [float(us) if us else None for us in medians] == [side["latency_us"]["median"] for side in sides]


def test_a_tuning_cache_gives_its_times(floorline, stored, tmp_path):
    """It is this processor's under this processor's name."""
    times_us = read(next(stored.glob("tuning*.json")))["times_us"]
    work = ["kernels", "list", "preset:mnist", "--batch", "1,2", *CPU, "--threads", 1]
    cache = write_tuning_cache(tmp_path / "cache", floorline.document(*work)["environment"], times_us)
    found = {}
    for row in floorline.document(*work, env=cache)["results"]:
        label = row["variant"] + (f":{row['candidate']}" if row["candidate"] else "")
        if row["tuned_us"] is not None:
            found.setdefault(row["tuning_key"], {})[label] = row["tuned_us"]
    assert found.keys() == times_us.keys()
    for key, times in found.items():
        assert times.items() <= times_us[key].items()
