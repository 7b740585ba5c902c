"""Writes a Llama checkpoint as llama.cpp's GGUF, with 16-bit matrices and fp32 norms as its own converter does."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from safetensors import deserialize

TYPES = {"bf16": gguf.GGMLQuantizationType.BF16, "f16": gguf.GGMLQuantizationType.F16}


def read_config(folder: Path) -> Any:
    config = json.loads((folder / "config.json").read_text())
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    rope_type = rope.get("rope_type", rope.get("type", "default"))
    if (config["model_type"], rope_type) != ("llama", "default"):
        sys.exit(
            f"{folder}: expected llama with default rotary scaling, found {config['model_type']} with {rope_type}."
        )
    heads = config["num_attention_heads"]
    defaults = {"num_key_value_heads": heads, "head_dim": config["hidden_size"] // heads, "rope_theta": 10000}
    return defaults | {key: value for key, value in (config | rope).items() if value is not None}


def read_tensors(folder: Path) -> Iterator[tuple[str, Any]]:
    for file in sorted(folder.glob("model*.safetensors")):
        for name, tensor in sorted(deserialize(file.read_bytes())):  # type: ignore[no-untyped-call]
            if tensor["dtype"] == "BF16":  # NumPy has no such type.
                values = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
            else:
                values = np.frombuffer(tensor["data"], {"F16": "f2", "F32": "f4"}[tensor["dtype"]]).astype(np.float32)
            yield name, values.reshape(tensor["shape"])


def with_pairs_adjacent(rows: Any, head_size: int) -> Any:
    """transformers rotates element i of a head with element i + head_size / 2, and llama.cpp rotates neighbours."""
    order = np.arange(len(rows)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1)
    return rows[order.ravel()]


def add_sizes(writer: Any, config: Any) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(config["head_dim"])
    writer.add_value_length(config["head_dim"])
    writer.add_rope_dimension_count(config["head_dim"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_byte_level_vocabulary(writer: Any, folder: Path, size: int) -> None:
    """Enough for a prompt of plain words, which every pre-tokenizer splits alike."""
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    if tokenizer["decoder"]["type"] != "ByteLevel":
        sys.exit(f"{folder}: expected a byte-level tokenizer, found the decoder {tokenizer['decoder']['type']}.")
    tokens = {index: token for token, index in tokenizer["model"]["vocab"].items()}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list([tokens.get(index, f"[unused {index}]") for index in range(size)])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_add_bos_token(False)


def write_gguf(folder: Path, weights: str, file: Path) -> None:
    config, writer = read_config(folder), gguf.GGUFWriter(file, "llama")
    add_sizes(writer, config)
    add_byte_level_vocabulary(writer, folder, config["vocab_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in read_tensors(folder):
        if ".q_proj." in name or ".k_proj." in name:
            values = with_pairs_adjacent(values, config["head_dim"])
        kind = TYPES[weights] if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        if new_name := names.get_name(name, try_suffixes=(".weight", ".bias")):  # Else it is another head's.
            writer.add_tensor(new_name, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
