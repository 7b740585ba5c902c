"""The files that `analyze` reads, and what of them reaches a result."""

import gzip
import json
import re
import subprocess

from made_up_traces import H100, Trace, by_name, export_tables, two_blocks, write_export


def test_nanoseconds_since_1970_are_exact(floorline, tmp_path):
    text = Trace(origin=0).kernel("a", 0, 111, 333).kernel("b", 1, 555, 999).text()
    for old, new in (
        ("111", "1751410836000000.001"),
        ("222", "0.002"),
        ("555", "1751410836000000.004"),
        ("444", "1e-3"),
    ):
        text = text.replace(old, new)
    [result] = floorline.document("analyze", "-", stdin=text)["results"]
    assert (result["busy_us"], result["idle_us"]) == (0.003, 0.001)


def test_every_spelling_of_a_trace_gives_the_same(floorline, analyze, tmp_path):
    trace = two_blocks()
    expected, text = analyze(trace), trace.text()
    old = text.replace('"cpu_op"', '"Operator"').replace('"cuda_runtime"', '"Runtime"').replace('"kernel"', '"Kernel"')
    spellings = {
        "packed.json": gzip.compress(text.encode()),
        "plain.GZ": text.encode(),
        "windows": b"\xef\xbb\xbf" + json.dumps(json.loads(text), indent=2).replace("\n", "\r\n").encode(),
        "sorted.json": json.dumps(json.loads(text), sort_keys=True).encode(),
        "2021.json": re.sub(r'"tid": (\d)', r'"tid": "\1"', old).encode(),
        "nan.json": text.replace('"stream": 7', '"stream": 7, "blocks per SM": NaN, "more": {"device": [5]}').encode(),
    }
    for name, contents in spellings.items():
        (tmp_path / name).write_bytes(contents)
        [found] = floorline.document("analyze", tmp_path / name)["results"]
        assert found | {"model": "", "environment": ""} == expected | {"model": "", "environment": ""}, name


def test_a_folder_of_ranks_has_a_result_for_each_process_and_device(floorline, tmp_path):
    for rank in (10, 2):
        trace = Trace(H100 | {"id": 1}, distributedInfo={"rank": rank}).kernel("a", 0, 5, 5 + rank, device=1)
        trace.kernel("b", 1, 5, 6, device=3).write(tmp_path / f"rank{rank}.pt.trace.json.gz")
    (tmp_path / "notes.json").write_text("{}")
    for _ in range(2):  # The second time, its own result is there too.
        done = floorline.attempt("analyze", tmp_path, "--output", tmp_path / "result.json")
        assert (done.returncode, done.stderr) == (0, f"floorline: left out {tmp_path}/notes.json, which is no trace\n")
    results = json.loads((tmp_path / "result.json").read_text())["results"]
    assert [(each["rank"], each["device_index"], each["gpu"], each["busy_us"]) for each in results] == [
        (2, 1, "h100", 2),
        (2, 3, None, 1),
        (10, 1, "h100", 10),
        (10, 3, None, 1),
    ]


def test_an_export_keeps_its_processes_apart_and_their_secrets_out(floorline, tmp_path):
    ranges = [
        (5, "forward", 0, 9),
        (5, "aten::mm, seq = 1, op_id = 2, sizes = [[4, 8], [8, 2]], input_op_ids = [(0,0)]", 1, 4),
        (6, "aten::add, op_id = 3", 1, 4),
    ]
    names = ("cudaLaunchKernel_v7000", "void scale<(int)4>(float *)", "TOKEN=hunter2")
    tables = export_tables([(5, 2, 10, 20), (6, 2, 10, 13)], ranges, names)
    tables["META_DATA_CAPTURE"] = [{"name": "PROCESS_0:ENVIRONMENT_VARIABLE", "value": "TOKEN=hunter2"}]
    tables["PROCESSES"] = [{"pid": 5, "name": "hunter2"}]
    tables["TARGET_INFO_GPU"] = [{"id": 0, "name": "Tesla T4"}, {"id": 1, "name": "NVIDIA L4"}]
    tables["TARGET_INFO_CUDA_DEVICE"] = [{"pid": 6, "cudaId": 0, "gpuId": 1}]
    printed = floorline.text("analyze", write_export(tmp_path / "100% ?#.sqlite", tables), "--json")
    assert "hunter2" not in printed and [file.name for file in tmp_path.iterdir()] == ["100% ?#.sqlite"]
    first, second = json.loads(printed)["results"]
    assert [(each["process"], each["gpu"], each["busy_us"]) for each in (first, second)] == [
        (5, "t4", 10),
        (6, "l4", 3),
    ]
    assert [(op["name"], op["flops"]) for op in first["ops"] + second["ops"]] == [
        ("aten::mm", 128),
        ("aten::add", None),
    ]
    assert by_name(first["ranges"])["forward"]["time_us"] == 10


def test_a_traces_other_keys_reach_no_result(floorline, tmp_path):
    trace = Trace(metadata={"env": "hunter2"}, traceName="/home/hunter2/t.json", distributedInfo={"host": "hunter2"})
    trace.span("python_function", "/home/hunter2/train.py(3): main", 0, 9).kernel("a", 1, 5, 9)
    assert "hunter2" not in floorline.text("analyze", trace.write(tmp_path / "trace.json"), "--json")


def test_names_stay_text(floorline, tmp_path):
    file = Trace().range("\x1b[2J", 0, 9).kernel("=cmd|' /C calc'!A0", 1, 5, 9).write(tmp_path / "trace.json")
    assert "\x1b" not in floorline.text("analyze", file) + floorline.text("analyze", file, "--json")
    assert "\n'=cmd" in floorline.text("analyze", file, "--show", "kernels", "--format", "csv")
    file.write_bytes(file.read_bytes().replace(b"calc", b"\xff\xfe"))
    assert floorline.document("analyze", file)["results"][0]["kernels"][0]["name"].startswith("=cmd")


def test_memory_does_not_grow_with_what_is_skipped(floorline):
    line = json.dumps({"ph": "X", "cat": "python_function", "name": "f" * 900, "ts": 1, "dur": 1}).encode() + b","
    head, tail = Trace().kernel("a", 0, 5, 9).text().encode().split(b"[", 1)
    trace = head + b"[" + line * 200_000 + tail
    printed = subprocess.run([floorline.path, "analyze", "-", "--json"], input=trace, capture_output=True, check=True)
    assert json.loads(printed.stdout)["environment"]["process_peak_bytes"] < len(trace) / 2
