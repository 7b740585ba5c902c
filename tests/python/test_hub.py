"""The command against a stand-in for the hub on 127.0.0.1. tests/weights has the hub's rules one by one."""

import hashlib
import http.server
import shutil
import threading

import floorline as package
import pytest
from support import CPU, ONCE, ROOT, TINY_BERT, TINY_GPT2, copy_with_config

OLD, NEW = "a" * 40, "b" * 40
MODEL = "google-bert/bert-tiny"


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        revision, file = self.path.split("/resolve/")[1].split("/", 1)
        self.server.requests.append((revision, file))
        exists = (self.server.folder / file).is_file()
        body = (self.server.folder / file).read_bytes() if exists else b""
        self.send_response(200 if exists else 404)
        self.send_header("X-Repo-Commit", self.server.main if revision == "main" else revision)
        self.send_header("Content-Length", str(len(body)))
        self.send_header(*(("ETag", hashlib.sha256(body).hexdigest()) if exists else ("X-Error-Code", "EntryNotFound")))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.main, server.folder, server.requests = OLD, TINY_BERT, []
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_CACHE": tmp_path / "hub"}
        variables |= {"HF_HOME": tmp_path, "HF_TOKEN": "", "HF_HUB_OFFLINE": "0", "no_proxy": "*"}
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_profile_records_the_commit(floorline, hub):
    work = ["--batch", 1, "--seq", 4, *CPU, *ONCE]
    assert floorline.document("profile", MODEL, *work)["model_commit"] == OLD
    hub.main = NEW
    assert floorline.document("profile", MODEL, *work)["model_commit"] == NEW
    assert floorline.document("profile", TINY_BERT, *work)["model_commit"] is None


def test_a_sweep_reads_both_spellings_caches_and_its_workers_ask_nothing(floorline, hub, tmp_path):
    work = ["--batch", "1,2", "--seq", 4, *CPU, *ONCE]
    floorline.text("bench", MODEL, *work)
    full, short = tmp_path / "hub/models--google-bert--bert-tiny", tmp_path / "hub/models--bert-tiny"
    shutil.copytree(full, short, symlinks=True)
    (short / "snapshots" / OLD / "model.safetensors").unlink()
    (full / "snapshots" / OLD / "config.json").unlink()
    hub.requests.clear()
    results = floorline.document("bench", "bert-tiny", *work)["results"]
    assert [result["error"] for result in results] == [None, None]
    assert hub.requests == [("main", "config.json")]


def test_huggingface_hub_reads_the_cache_after_a_branch_has_moved(floorline, hub, tmp_path):
    library = pytest.importorskip("huggingface_hub", reason="needs PyTorch: scripts/test --references")
    floorline.text("run", MODEL, "a", *CPU, *ONCE)
    hub.main = NEW
    floorline.text("tokenize", MODEL, "a")
    for file in ("config.json", "model.safetensors", "vocab.txt"):
        assert NEW in library.try_to_load_from_cache(MODEL, file, tmp_path / "hub")
    assert library.try_to_load_from_cache(MODEL, "tokenizer.json", tmp_path / "hub") is library._CACHED_NO_EXIST
    assert library.scan_cache_dir(tmp_path / "hub").warnings == []


def test_a_sentencepiece_file_and_a_chat_template_are_fetched(hub, tmp_path):
    hub.folder = copy_with_config(TINY_GPT2, tmp_path / "chat", vocab_size=400, tokenizer_class="LlamaTokenizer")
    shutil.copy(ROOT / "tests/fixtures/tokenizers/byte_fallback.model", hub.folder / "tokenizer.model")
    (hub.folder / "chat_template.jinja").write_text("{{ bos_token + eos_token }}")
    model = package.load("owner/chat", device="cpu", random_weights=True)
    assert model.tokenize(chat=[{"role": "user", "content": "a"}])["input_ids"].tolist() == [[1, 2]]


def test_a_sweep_records_its_commit_and_merges_with_another_only_of_the_same_work(floorline, hub, tmp_path):
    first, second = tmp_path / "1.json", tmp_path / "2.json"
    work = ["bench", MODEL, "--batch", "1,2", "--seq", 4, *CPU, *ONCE]
    [result] = floorline.document(*work, "--shard", "1/2", "--output", first)["results"]
    assert result["model_commit"] == OLD
    hub.main = NEW
    floorline.text(*work, "--shard", "2/2", "--output", second)
    assert [result["model_commit"] for result in floorline.document("merge", first, second)["results"]] == [OLD, NEW]
    hub.main, hub.folder = "c" * 40, copy_with_config(TINY_BERT, tmp_path / "newest", hidden_act="relu")
    floorline.text(*work, "--shard", "2/2", "--output", second)
    assert "the config changed between them" in floorline.error("merge", first, second)
