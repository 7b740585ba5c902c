"""The page, in headless Chromium."""

import copy
import json
import shutil

import pytest
from made_up_traces import Trace
from support import CPU, ONCE, TINY_BART, TINY_BERT, TINY_GPT2

HOSTILE = '</script><script>window.taken = 1</script><!--<img src=x onerror="window.taken = 1">/* data */ /* script */'


@pytest.fixture(scope="module")
def open_page():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Chromium: scripts/test --references")
    problems = []
    with playwright.sync_playwright() as driver:
        context = driver.chromium.launch(
            executable_path=shutil.which("chromium"), ignore_default_args=["--hide-scrollbars"]
        ).new_context(offline=True, viewport={"width": 1300, "height": 900})

        def open_file(file):
            page = context.new_page()
            page.on("pageerror", problems.append)
            page.on("console", lambda message: problems.append(message.text))
            page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
            page.goto(file.as_uri())
            assert not problems
            drawn = page.frames[-1].content().split('id="data"')[0]
            assert not any(word in drawn for word in ("NaN", "undefined", "Infinity"))
            return page

        yield open_file
    assert not problems


@pytest.fixture(scope="module")
def sweep(floorline, compare, tmp_path_factory):
    """Its model's name is hostile too, as far as a folder's can be."""
    folder = tmp_path_factory.mktemp("sweep")
    model = "<b></script>"
    shutil.copytree(TINY_BERT, folder / model)
    grid = ["--batch", "1,9,99999999", "--label", HOSTILE, "--against", "eager,cuda-graph"]
    text = floorline.text(*compare, model, *grid, "--output", folder / "sweep.json", cwd=folder)
    floorline.text("report", folder / "sweep.json")
    return folder / "sweep.html", json.loads((folder / "sweep.json").read_text())["results"], text


def test_names_stay_text(open_page, sweep):
    page = open_page(sweep[0])
    assert page.evaluate("window.taken") is None
    assert page.locator("img, b").count() == 0
    assert page.locator("h1").inner_text() == sweep[1][0]["model"]
    assert page.locator("#picker option").first.text_content().startswith(HOSTILE)


def test_the_waterfall_is_the_ladder_to_scale(open_page, sweep):
    page, ladder = open_page(sweep[0]), sweep[1][0]["ladder"]
    widths = [float(bar.get_attribute("width")) for bar in page.locator("#waterfall .part rect").all()]
    whole = float(page.locator("#waterfall .rung rect").first.get_attribute("width"))
    assert widths == pytest.approx([whole * abs(part["share"]) for part in ladder["parts"]], abs=1)
    shown = page.locator("#waterfall .part text").nth(1).text_content()
    assert float(shown.removesuffix(" µs").replace(",", "")) == pytest.approx(ladder["parts"][0]["us"], abs=0.051)


def test_padding_is_named_and_drawn(floorline, compare, open_page, tmp_path):
    floorline.text(*compare, TINY_BERT, "--batch", 2, "--mask", "ragged", "--output", tmp_path / "r.json")
    floorline.text("report", tmp_path / "r.json")
    page = open_page(tmp_path / "r.html")
    assert "the floor with no padding is" in page.locator("#point .answer").inner_text()
    assert "20 of 32 tokens are real" in page.locator("#point .answer").inner_text()
    rows = [row.locator("text").first.text_content() for row in page.locator("#waterfall g:has(> rect)").all()]
    assert rows[-5:] == ["floorline, padded", "padding", "floorline, unpadded", "distance to the floor", "floor"]
    assert page.locator("#layers th", has_text="padding").count() == 1


def test_the_timeline_has_both_sides_on_one_scale_and_enlarges(open_page, sweep):
    page, ladder = open_page(sweep[0]), sweep[1][0]["ladder"]
    theirs, ours = (float(lane.locator("rect").first.get_attribute("width")) for lane in page.locator(".lane").all())
    assert ours / theirs == pytest.approx(ladder["floorline_us"] / ladder["eager_us"])
    page.locator(".lane rect", has_text="bert.embeddings\nPyTorch").first.click()
    assert page.locator(".lane text.inside").first.text_content() == "embeddings"


def test_the_heat_map_shows_each_measure_and_selects_a_point(open_page, sweep):
    page, (small, large, _), text = open_page(sweep[0]), sweep[1], sweep[2]
    cells = page.locator(".heat button")
    shares = [f"{result['ladder']['parts'][0]['share']:.1%}" for result in (small, large)]
    assert cells.all_inner_texts() == [*shares, "not run"]
    assert f"overhead is {shares[0]} at 1 x 16 and {shares[1]} at 9 x 16" in text
    page.select_option("#sweep select", label="eager over floorline")
    assert cells.first.inner_text() == f"{small['baselines'][0]['ratio']['value']:.2f}x"
    cells.nth(1).click()
    shown = page.locator("#sides td").nth(1).inner_text()
    assert float(shown.replace(",", "")) == pytest.approx(large["latency_us"]["median"], abs=0.051)
    assert "not run: it needs a GPU." in page.locator("#sides").inner_text()
    cells.nth(2).click()
    assert "Not run: batch size" in page.locator("#point").inner_text()


def test_tables_sort_by_number_both_ways(open_page, sweep):
    page = open_page(sweep[0])
    for descends in (True, False):
        page.locator("#layers th", has_text="PyTorch").click()
        shown = [float(text.replace(",", "")) for text in page.locator("#layers td:nth-child(2)").all_inner_texts()]
        expected = sorted((layer["pytorch_us"] for layer in sweep[1][0]["ladder"]["layers"]), reverse=descends)
        assert shown == pytest.approx(expected, abs=0.051)


def test_profiles_and_benches_have_pages_too(floorline, either, open_page, tmp_path):
    either.text("profile", TINY_GPT2, "--max-new-tokens", 3, *ONCE, "--output", tmp_path / "a.json")
    floorline.text("bench", "preset:mnist", TINY_BERT, *CPU, *ONCE, "--batch", "1,2", "--output", tmp_path / "b.json")
    floorline.text(
        "report", tmp_path / "a.json", tmp_path / "b.json", "--output", tmp_path / "p.html", "--label", HOSTILE
    )
    page = open_page(tmp_path / "p.html")
    assert page.locator("h1").text_content() == HOSTILE
    assert (page.locator("#points tbody tr").count(), page.locator("#waterfall").count()) == (5, 0)
    if either is floorline:
        assert "lm_head (decode)" in page.locator("#roofline").text_content()
        assert page.locator(".lane").count() == 1
    else:
        assert "emulated" in page.locator("#point").inner_text()


def page_of(floorline, folder, results):
    document = {"schema": 1, "kind": "compare", "environment": {}, "results": results}
    (folder / "edited.json").write_text(json.dumps(document))
    floorline.text("report", folder / "edited.json")
    return folder / "edited.html"


def test_a_heat_map_has_several_cells(floorline, open_page, sweep, tmp_path):
    small, large, _ = sweep[1]
    page = open_page(page_of(floorline, tmp_path, [small, small | {"model": "other"}, small]))
    assert (page.locator("#sweep").count(), page.locator("#points tbody tr").count()) == (0, 3)
    page = open_page(page_of(floorline, tmp_path, [small, large, small | {"model": "other"}]))
    assert [grid.locator("button").count() for grid in page.locator(".heat").all()] == [2]


CLIPPED = """() => [
  ...[document.documentElement, ...document.querySelectorAll(".scroller")]
    .filter((box) => box.scrollWidth > box.clientWidth),
  ...[...document.querySelectorAll("svg text")].filter((text) => {
    const { x, width } = text.getBBox();
    return x < -1 || x + width > text.ownerSVGElement.viewBox.baseVal.width + 1;
  }),
].map((element) => element.textContent.slice(0, 80))"""


def test_nothing_is_clipped_at_1300_px(floorline, open_page, sweep, tmp_path):
    """Long names, times of seconds, every baseline, every remark, and a column more for each layer."""
    wide = json.loads(json.dumps(sweep[1][0]).replace("bert.", "model.language_model.decoder."))
    modes = (
        "eager no-grad eager-attention torchscript frozen compile max-autotune compile-graphs cuda-graph "
        "onnxruntime openvino"
    )
    wide["baselines"] = [wide["baselines"][0] | {"name": name, "noisy": True} for name in modes.split()]
    wide["latency_us"]["median"] = wide["floor_us"] = 12_345_678.9
    total = wide["ladder"]["layers"][0]
    total.update(pytorch_us=12_345_678.9, floorline_us=12_345_678.9)
    total["parts_us"] = dict.fromkeys([*total["parts_us"], "launch", "padding"], -1_234_567.8)
    wide["ladder"]["parts"][0].update(is_estimate=True, within_noise=True)
    other = copy.deepcopy(wide) | {"model": "distilbert/" + "distilbert_base_uncased" * 4, "dtype": "bf16", "label": ""}
    other["environment"].update(host="gpu-node-0417.cluster.example.org", device={"name": "NVIDIA H100 80GB HBM3"})
    lengths = [other | {"seq": 2**power} for power in range(14)]
    assert open_page(page_of(floorline, tmp_path, [wide, *lengths])).evaluate(CLIPPED) == []


@pytest.mark.parametrize("work", [[TINY_BART, "--backward"], [TINY_BART, "--max-new-tokens", 3]])
def test_nor_in_training_or_generation(floorline, open_page, tmp_path, work):
    floorline.text("profile", *work, *CPU, *ONCE, "--output", tmp_path / "result.json")
    floorline.text("report", tmp_path / "result.json")
    assert open_page(tmp_path / "result.html").evaluate(CLIPPED) == []


def test_the_page_warns_in_the_terminals_words(floorline, open_page, sweep, tmp_path):
    point = copy.deepcopy(sweep[1][0]) | {"dtype": "fp16", "computed_tokens": 1, "throttled_rounds": 2, "point": 0}
    point |= {"agrees": False, "first_differing_layer": {"name": "bert.pooler", "relative_error": 0.5}}
    point["environment"]["ceilings"]["was_busy"] = True
    point["ladder"]["unequal_kernels"] = [{"name": "fill", "eager": 1, "cuda_graph": 0}]
    document = {"schema": 1, "kind": "compare", "environment": {}, "sweep": {"points": [point]}, "results": [point]}
    (tmp_path / "sweep.json").write_text(json.dumps(document))
    text = floorline.attempt("merge", tmp_path / "sweep.json").stdout.lower()
    alarms = open_page(page_of(floorline, tmp_path, [point])).locator(".alarm").all_inner_texts()
    for words in ("busy machine", "bert.pooler", "2 rounds", "such as fill", "16 bits", "padding out"):
        [alarm] = [alarm for alarm in alarms if words in alarm]
        assert alarm.lower() in text


def test_a_page_never_replaces_its_results(floorline, tmp_path):
    floorline.text("bench", TINY_BERT, *CPU, *ONCE, "--output", tmp_path / "r.html")
    assert "would replace" in floorline.error("report", tmp_path / "r.html")


def test_a_result_draws_itself_in_a_notebook(open_page, tmp_path):
    import floorline

    label = '"></iframe><script>alert(1)</script>'
    result = floorline.profile(TINY_BERT, device="cpu", runs=5, label=label)
    (tmp_path / "cell.html").write_text(f"<meta charset=utf-8>{result._repr_html_()}")
    page = open_page(tmp_path / "cell.html")
    assert page.locator("script").count() == 0
    assert page.frame_locator("iframe").locator("svg").first.is_visible()
    assert label in page.frame_locator("iframe").locator("body").inner_text()


def test_an_analysis_and_floors_have_pages_too(floorline, open_page, tmp_path):
    trace = Trace().range("ProfilerStep#1", 0, 500).range(HOSTILE, 0, 400).module(HOSTILE, 0, 300)
    trace.gemm(2, 5, 25, 512, 512, 512, kernel=HOSTILE).op(HOSTILE + "::", 90, 110).kernel(HOSTILE, 100, 105, 110)
    floorline.text("analyze", trace.write(tmp_path / "trace.json"), "--output", tmp_path / "analysis.json")
    floorline.text("floor", TINY_BERT, "--gpu", "t4,l4", "--output", tmp_path / "floors.json")
    floorline.text("report", tmp_path / "analysis.json", tmp_path / "floors.json")
    page = open_page(tmp_path / "analysis.html")
    assert page.evaluate("window.taken") is None and page.locator("img").count() == 0
    whole, *parts = (float(bar.get_attribute("width")) for bar in page.locator("#span .rung rect").all())
    assert parts[0] / whole == pytest.approx(25 / 105, rel=1e-3)
    for section, text in (
        ("advice", "CUDA graph"),
        ("roofline", "published"),
        ("ops", "512x512x512"),
        ("floors", "l4"),
    ):
        assert text in page.locator(f"#{section}").inner_text()
    assert str(tmp_path) not in (tmp_path / "analysis.html").read_text()
    page.select_option("#picker", index=1)
    assert "the published peaks of t4" in page.locator("#environment").inner_text()
