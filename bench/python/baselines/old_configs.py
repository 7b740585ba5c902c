"""A decoder's config for transformers 4, which ignores keys that it does not know, and so builds another model."""

from typing import Any

from .setting import CannotRun
from .versions import is_before

ROTARY_TYPES = ("llama", "mistral", "qwen2", "qwen3")


def with_old_rotary_keys(config: dict[str, Any]) -> dict[str, Any]:
    """transformers 5 joined rope_theta and rope_scaling into rope_parameters."""
    rope = dict(config.get("rope_scaling") or config.get("rope_parameters") or {})
    theta = rope.pop("rope_theta", None) or config.get("rope_theta") or 10000.0
    rope["rope_type"] = rope.get("rope_type") or rope.get("type") or "default"
    if rope["rope_type"] == "llama3":
        rope.setdefault("original_max_position_embeddings", config.get("max_position_embeddings"))
    rest = {key: value for key, value in config.items() if key != "rope_parameters"}
    return rest | {"rope_theta": theta, "rope_scaling": None if rope["rope_type"] == "default" else rope}


def has_a_qwen_window(config: dict[str, Any]) -> bool:
    if not config["model_type"].startswith("qwen") or not config.get("use_sliding_window"):
        return False
    if config.get("layer_types"):
        return "sliding_attention" in config["layer_types"]
    has_later_layers = config.get("max_window_layers", 28) < config.get("num_hidden_layers", 32)
    return has_later_layers and config.get("sliding_window", 4096) is not None


def readable_config(config: dict[str, Any]) -> dict[str, Any]:
    """The same model in this release's keys, or a refusal."""
    model_type = config["model_type"]
    if model_type not in ROTARY_TYPES or not is_before("transformers", 5):
        return config
    config = with_old_rotary_keys(config)
    scaling = (config["rope_scaling"] or {}).get("rope_type")
    for is_used, feature, minor in [
        (scaling == "yarn", "YaRN with all its settings", 56),
        (has_a_qwen_window(config), "Qwen's sliding window", 53),
        (model_type == "qwen3", "Qwen3", 51),
        (model_type == "mistral" and scaling, "Mistral with rotary scaling", 48),
    ]:
        if is_used and is_before("transformers", 4, minor):
            raise CannotRun(f"{feature} needs transformers 4.{minor}: pip install --upgrade transformers")
    return config
