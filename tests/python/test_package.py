"""The Python package, as the build assembles it. Expected values are PyTorch's, from the fixtures."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import floorline as package
import numpy as np
import pandas
import pytest
from safetensors.numpy import load_file
from support import BUILD, TINY_BERT, TINY_GPT2, copy_with_config, processes_with, relative_error, wait_until

INPUTS = {name: values for name, values in load_file(TINY_BERT / "inputs.safetensors").items() if name != "labels"}
LOGITS = load_file(TINY_BERT / "sequence-classification.safetensors")["logits"]
BRIEF = {"device": "cpu", "warmup": 1, "runs": 8, "tune": False}
START = f"""import floorline, numpy
model = floorline.load({str(TINY_BERT)!r}, device="cpu")
"""


@pytest.fixture(scope="module")
def bert():
    return package.load(TINY_BERT, device="cpu")


def python(code, **variables):
    command = ["env", "--default-signal", sys.executable, "-u", "-c", code]
    variables["PYTHONPATH"] = str(BUILD / "python")
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | variables)


def printed_by(code):
    with python(code) as process:
        text = process.stdout.read()
    assert process.returncode == 0
    return text


@pytest.mark.parametrize(
    "form",
    [np.asarray, np.asfortranarray, np.ndarray.tolist, np.int32, np.uint8, lambda ids: ids.astype(">i8")],
    ids=["numpy", "columns", "lists", "int32", "uint8", "big-endian"],
)
def test_arrays_in_any_form_give_pytorchs_logits(bert, form):
    outputs = bert.run({name: form(values) for name, values in INPUTS.items()})
    assert (list(outputs), outputs["logits"].dtype) == (["logits"], np.float32)
    assert relative_error(outputs["logits"], LOGITS) < 1e-4


def test_anything_with_dlpack_is_an_array(bert):
    class Foreign:
        def __init__(self, array):
            self.array = array

        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options)

    assert relative_error(bert.run(**{name: Foreign(INPUTS[name]) for name in INPUTS})["logits"], LOGITS) < 1e-4


def test_tensors_and_a_model_in_memory(transformers):
    import torch

    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(TINY_BERT)
    torch.nn.init.normal_(theirs.classifier.weight)
    tensors = {name: torch.from_numpy(values) for name, values in INPUTS.items()}
    tensors["attention_mask"] = tensors["attention_mask"].bfloat16().requires_grad_()
    ours = package.load(theirs)
    found = torch.from_dlpack(ours.run(transformers.BatchEncoding(tensors))["logits"])
    assert relative_error(found, theirs(**tensors).logits.detach()) < 1e-4 < relative_error(found, LOGITS)
    lone = ours.run(tensors["input_ids"].T.contiguous().T)["logits"]
    assert relative_error(lone, theirs(tensors["input_ids"]).logits.detach()) < 1e-4


def test_texts_get_the_commands_answers(bert, floorline):
    texts, pairs = ["the cat", "a dog sat"], ["sat", "on the mat"]
    expected = floorline.lines("run", TINY_BERT, *texts, "--pair", pairs[0], "--pair", pairs[1], "--device", "cpu")
    for form in (list, tuple, iter, np.array, pandas.Series):
        answers = bert.run(form(texts), form(pairs), batch=1)
        assert list(answers.to_pandas()["label"]) == [answer["label"] for answer in expected]
        assert relative_error([a["logits"] for a in answers], [a["logits"] for a in expected]) < 1e-5
    assert list(bert.run(texts[0], pair=pairs[0])) == list(expected[0])
    assert bert.run(bert.tokenize(texts, pairs))["logits"][1] == pytest.approx(expected[1]["logits"], abs=1e-5)
    assert bert.run([]) == []
    assert bert.tokenize("cat " * 99, truncate=True)["input_ids"].shape == (1, 40)


def test_generating_gives_transformers_tokens():
    gpt2, prompts = package.load(TINY_GPT2, device="cpu"), load_file(TINY_GPT2 / "prompts.safetensors")
    expected = load_file(TINY_GPT2 / "greedy.safetensors")["new_tokens"]
    assert gpt2.generate(prompts, max_new_tokens=5) == expected[:, :5].tolist()
    assert gpt2.generate("the cat", max_new_tokens=3) == [gpt2.run("the cat", max_new_tokens=3)["ids"]]


def test_a_lone_array_of_four_dimensions_is_images():
    logits = package.load("preset:mnist", device="cpu").run(np.zeros((2, 1, 28, 28)))["logits"]
    assert np.exp(logits).sum(1) == pytest.approx([1, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda bert: package.load("./absent"), package.FloorlineError, "no such folder"),
        (lambda bert: package.load(3), TypeError, "a transformers model, found int"),
        (lambda bert: package.load(TINY_BERT, head="masked_lm"), package.FloorlineError, "Did you mean masked-lm"),
        (lambda bert: bert.run([[2, 35]]), package.FloorlineError, "expected 0 to 34"),
        (lambda bert: bert.run(np.ones((1, 2))), package.FloorlineError, "expected integers"),
        (lambda bert: bert.run({"input_ids": ["a"]}), TypeError, "input_ids: expected an array of numbers"),
        (lambda bert: bert.run(["cat", float("nan")]), TypeError, "text 2: expected str"),
        (lambda bert: bert.run(pandas.DataFrame({"text": ["a"]})), TypeError, "one of its columns"),
        (lambda bert: bert.run(["a", "b"], pair="c"), ValueError, "one for each of 2"),
        (lambda bert: bert.run("\ud800"), UnicodeError, "surrogates"),
        (lambda bert: bert.run("cat " * 99), package.FloorlineError, "at most 40 tokens"),
        (lambda bert: bert.run("cat", trunacte=True), TypeError, "trunacte: no such option"),
        (lambda bert: package.profile(bert, ["a", "cat " * 99]), package.FloorlineError, "^text 2: input length"),
        (lambda bert: bert.run([[2]], top_k=2), TypeError, "use generate"),
        (lambda bert: package.profile(bert, bacth=2), package.FloorlineError, r"`bacth`\. Did you mean `batch`\?$"),
        (lambda bert: package.profile(bert, top_p=2), package.FloorlineError, r"^`top_p`: expected 0 to 1, found 2\.$"),
        (lambda bert: package.bench(bert, seed=3), package.FloorlineError, "^`seed` has no effect: .* and `dropout`"),
        (lambda bert: package.bench(bert, csv=True), package.FloorlineError, "^`csv`: expected a value"),
        (lambda bert: bert.run("cat " * 99), package.FloorlineError, r"pass `truncate`\.$"),
        (lambda bert: package.bench([bert, package.load(TINY_BERT, device="auto")]), ValueError, "differ in device"),
    ],
)
def test_errors_are_exceptions(bert, call, error, words):
    with pytest.raises(error, match=words):
        call(bert)


def test_a_profile_is_a_dict_a_table_and_a_file(bert, floorline, tmp_path):
    result = package.profile(bert, INPUTS, fuse=False, label="-x", **BRIEF)
    assert (result["real_tokens"], result["fuse"], result["label"]) == (14, "off", "-x")
    assert "bert" in str(result) and json.loads(json.dumps(result.to_dict())) == dict(result)
    layers = result.to_pandas().set_index("name")
    assert layers.loc["classifier", "params"] == 3 * 33
    result.save(tmp_path / "saved.json")
    floorline.text("diff", tmp_path / "saved.json", tmp_path / "saved.json")


def test_bench_takes_lists_and_texts(bert):
    table = package.bench([TINY_BERT, TINY_GPT2], batch=range(1, 3), seq=4, **BRIEF).to_pandas()
    assert list(table["batch"]) == [1, 2, 1, 2] and (table["latency_us"] > 0).all()
    [point] = package.bench(bert, ["--the\ncat", ""], pair=["a", "b"], **BRIEF)["results"]
    assert point["real_tokens"] == bert.tokenize(["--the\ncat", ""], ["a", "b"])["attention_mask"].sum()


def test_compare_takes_a_model_in_memory(transformers):
    import torch

    theirs = transformers.AutoModel.from_pretrained(TINY_BERT)
    result = package.compare(theirs, {name: torch.from_numpy(INPUTS[name]) for name in INPUTS}, **BRIEF)
    [point] = result["results"]
    assert (point["model"], point["head"], point["agrees"], point["real_tokens"]) == ("BertModel", "none", True, 14)
    assert list(result.to_pandas()["side"]) == ["floorline", "eager"]
    assert result.to_pandas("ladder")["us"].sum() == pytest.approx(point["ladder"]["eager_us"])
    assert "encoder.layer.0" in list(result.to_pandas("layers")["name"])


def test_false_turns_an_option_off(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nothing = {"csv": False, "trace": False, "label": False, "plugin": []}
    result = package.compare(TINY_BERT, against="floorline", ladder=False, fuse=False, **nothing, **BRIEF)
    [point] = result["results"]
    assert (point["fuse"], point["why_no_ladder"]) == ("off", "--ladder is off.")
    assert (point["tune"], point["label"], list(tmp_path.iterdir())) == ("off", None, [])
    assert "No ladder: `ladder` is off." in str(result)


def test_a_label_stays_text_in_a_notebook(tmp_path):
    model = package.load(copy_with_config(TINY_BERT, tmp_path, id2label=dict.fromkeys("012", "<b>")), device="cpu")
    assert "<td>&lt;b&gt;</td>" in model.run(["cat"])._repr_html_()


@pytest.mark.parametrize(
    "order", ["import torch\n" + START, START + "model.run('cat')\nimport torch\n"], ids=["before", "after"]
)
def test_it_shares_a_process_with_pytorch(transformers, order):
    code = (
        "ones = torch.ones(256, 256)\nfor _ in range(3): print((ones @ ones).sum().item(), model.run('cat')['score'])"
    )
    expected = f"{256.0**3} {package.load(TINY_BERT, device='cpu').run('cat')['score']}\n"
    assert printed_by(order + code) == expected * 3


def test_threads_share_a_model(bert):
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(bert.run, [INPUTS] * 200))
    assert max(relative_error(output["logits"], LOGITS) for output in outputs) < 1e-4


@pytest.mark.alone
def test_ctrl_c_stops_a_pass_during_which_other_threads_run(tmp_path):
    """The pass would take many minutes. Only another thread can say that it has begun."""
    sizes = {"hidden_size": 64, "intermediate_size": 8, "num_hidden_layers": 1024, "max_position_embeddings": 4096}
    copy_with_config(TINY_BERT, tmp_path, **sizes)
    code = f"""import floorline, numpy, threading, time
model = floorline.load({str(tmp_path)!r}, device="cpu", threads=1, random_weights=True)
before = model.run([[2, 3]])["logits"]
threading.Timer(1, print, ["running"]).start()
try:
    model.run(numpy.ones((8, 4096), int))
except KeyboardInterrupt:
    print(numpy.array_equal(model.run([[2, 3]])["logits"], before))
"""
    with python(code) as process:
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120)[0] == "True\n"
        finally:
            process.kill()


@pytest.mark.alone
def test_ctrl_c_ends_a_measurements_processes():
    mark = f"mark-{time.time_ns()}"
    code = "try:\n    floorline.bench(model, runs=10**7, tune=False)\nexcept KeyboardInterrupt:\n    print('stopped')"
    with python(START + code, MARK=mark) as process:
        wait_until(lambda: any("--serve" in command for command in processes_with(mark)))
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "stopped\n"
    assert processes_with(mark) == {}


def test_100000_runs_over_changing_shapes_do_not_grow_memory():
    """One shape in 50 is from more than any cache holds."""
    code = """import random, resource
random.seed(0)
for run in range(100_000):
    model.run(numpy.ones((random.randint(1, 3 if run % 50 else 100), random.randint(1, 8)), int))
    if run in (19_999, 99_999):
        print(int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize())
"""
    early, late = map(int, printed_by(START.replace('"cpu"', '"cpu", threads=1') + code).split())
    assert late - early < 1e6


def test_pdl_can_be_turned_off_and_is_refused_on_the_cpu():
    for pdl in (False, "off", "auto"):
        assert package.load(TINY_BERT, device="cpu", pdl=pdl).run("the cat")
    with pytest.raises(package.FloorlineError, match="`pdl` needs a GPU"):
        package.load(TINY_BERT, device="cpu", pdl=True)


def test_tuning_shows_its_progress_once(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("FLOORLINE_CACHE", str(tmp_path / "cache"))
    folder = copy_with_config(
        TINY_BERT, tmp_path / "wide", hidden_size=64, num_attention_heads=2, intermediate_size=4096
    )

    def lines_with(**options):
        package.load(folder, device="cpu", random_weights=True, **options).run("the cat")
        return capsys.readouterr().err.count("floorline: tuning linear")

    assert [lines_with(), lines_with(tune=False), lines_with(tune=True), lines_with(tune="on")] == [0, 0, 2, 0]
    with pytest.raises(package.FloorlineError, match='no variant "quick"'):
        lines_with(kernels="linear=quick")
