"""Checks and times `floorline tokenize` beside the tokenizers library, on the same texts and one thread.

Times are CPU time, the least of several rounds, without loading. floorline's include reading the file, finding offsets
and printing every token; the library's are of its quickest call, which does none of these.

Each awkward input is timed as one text, and again cut into 64. Their ratio, the growth, is 1 if time is in line with
length and 64 if it goes with the square. It exits with 1 if a growth is over 4, or if the ids of the ordinary text
differ. Those of the awkward inputs are only shown: in a word of megabytes, SentencePiece's fp32 sums lose near ties.
"""

import json
import os
import random
import resource
import string
import sys
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics

import tokenizers
import transformers
from harness import print_row, run, script_parser, table_head

MODELS = [
    "google-bert/bert-base-uncased",
    "openai-community/gpt2",
    "google-t5/t5-small",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]
PARTS = 64
MOST_GROWTH = 4

Ids = list[list[int]]


def awkward_texts(size: int) -> dict[str, str]:
    """Of about `size` bytes each."""
    seeded = random.Random(0)
    return {
        "one word": "".join(seeded.choices(string.ascii_lowercase, k=size)),
        "one letter": "a" * size,
        "spaces": " " * size + "a",
        "digits": "".join(seeded.choices(string.digits, k=size)),
        "combining marks": "a" + "\u0301\u0316" * (size // 4),
    }


def cut(text: str) -> list[str]:
    step = len(text) // PARTS
    return [text[start : start + step] for start in range(0, len(text), step)]


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Floorline:
    def __init__(self, program: str, model: str, folder: Path) -> None:
        self.input, self.output = folder / "texts.jsonl", folder / "tokens.jsonl"
        self.command = [program, "tokenize", model, "--input", str(self.input), "--json"]
        self.load_s = 0.0
        self.load_s = min(self.time_s([""]) for _ in range(5))

    def time_s(self, texts: list[str]) -> float:
        self.input.write_text("".join(json.dumps(text, ensure_ascii=False) + "\n" for text in texts), "utf-8")
        start = children_cpu_s()
        with self.output.open("wb") as output:
            run(*self.command, stdout=output)
        return children_cpu_s() - start - self.load_s

    def last_ids(self) -> Ids:
        return [json.loads(line)["ids"] for line in self.output.read_bytes().splitlines()]


class Library:
    def __init__(self, model: str) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(model).backend_tokenizer
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.last_ids: Ids = []

    def time_s(self, texts: list[str]) -> float:
        if hasattr(self.tokenizer.model, "_clear_cache"):  # Or it would remember the words of the last round.
            self.tokenizer.model._clear_cache()
        start = time.process_time()
        encodings = self.tokenizer.encode_batch_fast(texts)
        elapsed = time.process_time() - start
        self.last_ids = [encoding.ids for encoding in encodings]
        return elapsed


def compare(name: str, texts: list[str], floorline: Floorline, library: Library, rounds: int) -> bool:
    times = [(library.time_s(texts), floorline.time_s(texts)) for _ in range(rounds)]
    theirs, ours = map(min, zip(*times, strict=True))
    agree = floorline.last_ids() == library.last_ids
    growth = ours / min(floorline.time_s(cut(texts[0])) for _ in range(rounds)) if name != "text" else None
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    rates = (f"{megabytes / seconds:.2f}" for seconds in (theirs, ours))
    print_row(name, *rates, f"{theirs / ours:.1f}x", "same" if agree else "DIFFER", f"{growth:.1f}" if growth else "")
    return agree if growth is None else growth <= MOST_GROWTH


def main() -> None:
    parser = script_parser(__doc__, has_device=False)
    parser.add_argument("models", nargs="*", default=MODELS, help="hub names or folders")
    parser.add_argument("--input", type=Path, help="one text a line; by default, paragraphs of Python's manual")
    parser.add_argument("--bytes", type=int, default=2 << 20, help="of each input; the texts repeat to fill it")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    texts = args.input.read_text("utf-8").splitlines() if args.input else "\n\n".join(topics.values()).split("\n\n")
    inputs = {"text": texts * max(1, round(args.bytes / len("\n".join(texts).encode())))}
    inputs |= {name: [text] for name, text in awkward_texts(args.bytes).items()}
    print(f"tokenizers {tokenizers.__version__} on one thread")
    passed = []
    with tempfile.TemporaryDirectory() as folder:
        for model in args.models:
            floorline, library = Floorline(args.floorline, model, Path(folder)), Library(model)
            print(f"\n{model}, which floorline loads in {1e3 * floorline.load_s:.0f} ms\n")
            print(table_head("Input", "tokenizers MB/s", "floorline MB/s", "Ratio", "Ids", "Growth"))
            passed += [compare(name, texts, floorline, library, args.rounds) for name, texts in inputs.items()]
    if not all(passed):
        sys.exit(f"the text's ids differ, or a growth is over {MOST_GROWTH}")


if __name__ == "__main__":
    main()
