"""make_seeds.py PROGRAM FOLDER: valid inputs for each target in targets.cpp, for the fuzzer to start from."""

import contextlib
import gzip
import json
import os
import sqlite3
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "python"))
import made_up_traces as made_up

FIXTURES = Path(__file__).parents[1] / "fixtures"
PROGRAM, FOLDER = Path(sys.argv[1]).resolve(), Path(sys.argv[2])


def safetensors():
    for model in ("tiny-bert", "tiny-gpt2"):
        yield (FIXTURES / model / "inputs.safetensors").read_bytes()
    types = {"F32": [2, 2], "BF16": [8], "I64": [2], "BOOL": [4, 4]}
    header = {
        dtype: {"dtype": dtype, "shape": shape, "data_offsets": [16 * index, 16 * index + 16]}
        for index, (dtype, shape) in enumerate(types.items())
    }
    yield header | {"__metadata__": {"format": "pt"}}


def config():
    heads = ["Model", "ForSequenceClassification", "ForTokenClassification", "ForQuestionAnswering", "ForMaskedLM"]
    for file in FIXTURES.glob("tiny-*/config.json"):
        yield json.loads(file.read_text())
        yield from (json.loads(file.read_text()) | {"architectures": [head]} for head in heads)
    yield {"model_type": "mnist"}


def folder():
    def config_of(model):
        return {"config.json": json.loads((FIXTURES / model / "config.json").read_text())}

    rules = {"num_beams": 2, "eos_token_id": [2, 3], "bad_words_ids": [[4, 5]], "sequence_bias": [[[4], 1.5]]}
    rules |= {"max_length": 9, "forced_eos_token_id": 2, "exponential_decay_length_penalty": [2, 1.5], "min_p": 0.1}
    for model in ("tiny-gpt2", "tiny-bart"):
        yield config_of(model) | {"generation_config.json": rules | {"do_sample": model == "tiny-gpt2"}}
    kinds = ["Transformer", "Pooling", "Dense", "Normalize"]
    modules = [{"type": f"sentence_transformers.{kind}", "path": str(i or "")} for i, kind in enumerate(kinds)]
    yield config_of("tiny-bert") | {
        "modules.json": modules,
        "config_sentence_transformers.json": {"prompts": {"a": "b"}, "default_prompt_name": "a", "truncate_dim": 3},
        "sentence_bert_config.json": {"max_seq_length": 9, "do_lower_case": True},
        "1/config.json": {"pooling_mode": ["cls", "max"], "include_prompt": False},
        "2/config.json": {"out_features": 5, "use_residual": True, "activation_function": "torch.nn.GELU"},
    }


def tokenizer():
    folder = FIXTURES / "tokenizers"
    for kind in ("word_piece", "byte_pairs", "unigram", "llama", "stages"):
        for variant in json.loads((folder / f"{kind}.json").read_text()):
            texts = {name: file for name, file in variant["copies"].items() if not name.endswith(".model")}
            yield variant["files"] | {name: (folder / file).read_text() for name, file in texts.items()}
    yield {"chat_template.jinja": "{{ messages }}"}
    yield {"tokenizer_config.json": {"chat_template": [{"name": "default", "template": "{{ messages }}"}]}}


def sentencepiece():
    yield from (file.read_bytes() for file in sorted(FIXTURES.glob("tokenizers/*.model")))


def idx():
    for plain in (struct.pack(">4I", 0x803, 3, 4, 4) + bytes(48), struct.pack(">2I", 0x801, 5) + bytes(5)):
        yield from (plain, gzip.compress(plain))


def texts():
    yield b'\xef\xbb\xbfsep=;\r\nReviews\r\n\r\nText;label\r\n"a ""b""\nc";1\r\n;\r\n'
    yield b'sentence1\tsentence2\n"a\tb\n'
    yield {"question": "a", "context": "b", "label": 1}


def results():
    small = ["preset:mnist", "--device", "cpu", "--warmup", "0", "--runs", "3", "--tune", "off", "--json"]
    words = [["profile"], ["bench", "--batch", "1,2", "--shard", "1/2"], ["bench", "--backward", "--probe", "events"]]
    words += [["compare", "--against", against, "--rounds", "3"] for against in ("floorline", "eager")]
    for command, *more in words:
        if printed := subprocess.run([PROGRAM, command, *small, *more], capture_output=True).stdout:
            yield json.loads(printed)
    yield json.loads(subprocess.check_output([PROGRAM, "floor", "preset:mnist", "--gpu", "t4", "--json"]))
    yield json.loads(
        subprocess.check_output([PROGRAM, "analyze", "-", "--json"], input=json.dumps(next(trace())).encode())
    )


def trace():
    eager = made_up.Trace().range("ProfilerStep#1", 0, 90).module("Net_0", 1, 40).gemm(4, 9, 20, 64, 30, 64)
    eager.op("aten::item", 8, 22, sequence=1).call("cudaStreamSynchronize", 9, 21).work(
        "early", 2, 3, is_launched=False
    )
    eager.op("autograd::engine::evaluate_function: A", 50, 60, sequence=1, thread=2).kernel(
        "nccl", 52, 55, 70, thread=2
    )
    eager.call("cudaGraphLaunch", 75, 76).work("nvjet_tst", 80, 85, grid=30)
    yield from (json.loads(eager.text()), gzip.compress(eager.text().encode()))

    call = {"name": "Net", "latency_us": [70], "modules": {"a.0": {"type": "B", "params": 9}}, "real_tokens": 1}
    call |= {"padded_tokens": 2, "gemm_rates": {"fp32": 1e9, "bf16": 9e9, "onednn": 9e9}}
    live = made_up.Trace(None, floorline_call=call).op("floorline::run", 0, 90).op("floorline::module a.0", 1, 80)
    four, pair = [2, 4, 8, 8], ["", "", "", "[1, 1]", "[0, 0]", "[1, 1]", "False"]
    live.op("aten::convolution", 2, 9, four, four, [2], [], [], [], [], values=pair).op("aten::add", 10, 19, four, four)
    live.op("aten::_scaled_dot_product_flash_attention", 20, 29, four, four, four).op(
        "aten::embedding", 30, 39, [9, 4], [3]
    )
    live.op("aten::convolution_backward", 40, 49, *[four] * 3, *[[]] * 8, values=[""] * 10 + ["[True, True, False]"])
    yield json.loads(live.op("aten::mkldnn_linear", 50, 59, four, [3, 8]).op("aten::cat", 60, 69, [four, four]).text())


def export():
    ranges = [(5, "step", 0, 9), (5, "aten::mm, seq = 1, op_id = 2, sizes = [[4, 8], [8, 2]]", 1, 4)]
    tables = made_up.export_tables([(5, 2, 10, 20), (6, 2, 10, 13)], ranges)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "export.sqlite")
        made_up.write_export(file, tables | {"TARGET_INFO_GPU": [{"id": 0, "name": "Tesla T4"}]})
        with contextlib.closing(sqlite3.connect(file)) as database:  # So that most changes meet data.
            database.executescript("PRAGMA page_size = 512; VACUUM")
        yield file.read_bytes()


def ncu():
    yield b'==PROF== a\n"ID","Kernel Name","Metric Name","Metric Unit","Metric Value"\n"0","k","Duration","ns","4.5",\n'


def tuning():
    with tempfile.TemporaryDirectory() as cache:
        command = [PROGRAM, "kernels", "tune", "preset:mnist", "--device", "cpu"]
        subprocess.run(command, env=os.environ | {"FLOORLINE_CACHE": cache}, check=True, capture_output=True)
        stored = json.loads(next(Path(cache).glob("tuning-*.json")).read_text())
    # The fuzzer's build has only the plainest vector code, and sets aside a cache from any other.
    yield from (stored | {"versions": {"instruction_set": name}} for name in ("SCALAR", "EMU128", "SSE2"))


for target in (safetensors, config, folder, tokenizer, sentencepiece, idx, texts, results, tuning, trace, export, ncu):
    (FOLDER / target.__name__).mkdir(parents=True)
    for number, seed in enumerate(target()):
        contents = seed if isinstance(seed, bytes) else json.dumps(seed, separators=(",", ":")).encode()
        (FOLDER / target.__name__ / str(number)).write_bytes(contents)
