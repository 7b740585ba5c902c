"""What a page does not tell those whom it is shared with."""

import json
import re
import shutil

import pytest
from support import CPU, ONCE, TINY_BERT, public_data

HOMES = [
    "/home/zelda",
    "/Users/Zelda Link",
    "/root",
    "/nfs/homes/zelda",
    "/scratch/zelda",
    "~zelda",
    "../../home/zelda",
]


def report(floorline, file, page, *options):
    floorline.text("report", file, "--output", page, *options)
    text = page.read_text()
    return text, json.loads(re.search(r'id="data">(.*?)</script>', text, re.S)[1])


@pytest.fixture(scope="module")
def stored(floorline):
    return floorline.document("compare", TINY_BERT, *CPU, *ONCE, "--against", "floorline", "--batch", "1,2")


@pytest.fixture
def edited(floorline, stored, tmp_path):
    def run(changes, *options):
        results = [result | change for result, change in zip(stored["results"], changes, strict=True)]
        (tmp_path / "result.json").write_text(json.dumps(stored | {"results": results}))
        return report(floorline, tmp_path / "result.json", tmp_path / "page.html", *options)

    return run


@pytest.mark.parametrize(
    "words",
    [
        ["profile", "secret", "--pair", "--secret"],
        ["profile", "--fuse", "off", "--truncate", "secret", "--pair=secret too"],
        ["profile", "--", "--secret", "--label", "secret"],
        ["bench", "--text", "secret", "--text=secret/too"],
        ["compare", "a secret text", "--against", "floorline"],
    ],
)
def test_texts_are_shown_only_on_request(floorline, tmp_path, words):
    model, file = shutil.copytree(TINY_BERT, tmp_path / "home/zelda/my-model"), tmp_path / "home/zelda/result.json"
    floorline.text(words[0], model, *CPU, *ONCE, f"--output={file}", *words[1:])
    text, data = report(floorline, file, tmp_path / "page.html")
    assert not re.search(f"secret|zelda|{re.escape(str(floorline.path))}", text)
    start = ["floorline", words[0], "…/my-model", *CPU, *map(str, ONCE), "--output=…/result.json"]
    assert data["results"][0]["environment"]["command"][: len(start)] == start

    text, data = report(floorline, file, tmp_path / "page.html", "--show-texts")
    assert data["results"][0]["environment"]["command"] == start + words[1:]


@pytest.mark.parametrize("home", HOMES)
def test_no_text_has_anyones_home(edited, stored, home):
    command = [f"{home}/bin/floorline", "compare", f"{home}/my models/bert", "--plugin", f"{home}/a b c/k.so"]
    command += [f"--python={home}/venv/python", "--text", "my secret"]
    error = f'{home}/in.txt:3: see "{home}/b/log" (PATH=/bin:{home}/bin) and file://{home}/x for "my secret" at 1 GB/s'
    change = {
        "model": command[2],
        "label": f"from {home}/runs",
        "environment": stored["results"][0]["environment"] | {"command": command},
        "baselines": [{"name": "eager", "error": error, "latency_us": {}, "later_key": "zelda"}],
        "fingerprint": {"weights": "zelda"},
    }
    text, data = edited([change, change | {"error": error}], "--label", f"{home}/title")
    assert not re.search("zelda|link|/root|secret", text.split('id="data"')[1].split("</script>")[0], re.I)
    assert (data["title"], data["results"][0]["model"]) == ("…/title", "…/bert")
    assert data["results"][1]["error"] == '…/in.txt:3: see "…/log" (PATH=/bin:…/bin) and file:…/x for "…" at 1 GB/s'


def test_a_home_itself_and_a_host_do_not_name_their_user(edited):
    change = {"model": "/home/zelda", "environment": {"host": "zeldas-laptop"}}
    assert "zelda" not in edited([change, change])[0]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["/home/a/one/model", "/home/a/two/model"], ["…/one/model", "…/two/model"]),
        (["/home/a/model", "/home/b/model"], ["…/model", "…/model (2)"]),
        (["google-bert/bert-base-uncased", "runs/model"], ["google-bert/bert-base-uncased", "runs/model"]),
    ],
)
def test_models_stay_apart(edited, paths, names):
    assert [result["model"] for result in edited([{"model": path} for path in paths])[1]["results"]] == names


def test_released_results(floorline, tmp_path):
    files = [file for file in public_data("released").glob("*/*.json") if not file.name.startswith("tuning")]
    assert files
    for file in files:
        _, data = report(floorline, file, tmp_path / "page.html")
        assert not re.search(r'"[^"]*(?<![\w…])/\w+/', json.dumps(data, ensure_ascii=False))


def test_the_python_packages_page(tmp_path):
    import floorline

    model = shutil.copytree(TINY_BERT, tmp_path / "home/zelda/model")
    assert not re.search("zelda|secret", floorline.profile(model, "a secret", device="cpu", runs=1).to_html())
