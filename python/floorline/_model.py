"""A model that runs in this process."""

from __future__ import annotations

import dataclasses
import html
import json
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from ._inputs import Arrays, Chat, Chats, Pairs, Texts, is_batch_of_chats, read_inputs, read_texts
from ._printable import printable
from ._source import Source, find_source

if TYPE_CHECKING:
    import pandas

    from . import _core

_RUN_OPTIONS = ("truncate", "batch", "prompt_name", "max_new_tokens", "beams", "temperature", "top_k", "top_p", "seed")


class Answers(list[dict[str, Any]]):
    """A dict for each text, with the keys of `floorline run --json`."""

    def to_pandas(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self)

    def _repr_html_(self) -> str:
        def row(tag: str, cells: Iterable[Any]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(str(cell)[:200])}</{tag}>" for cell in cells) + "</tr>"

        shown = self[:20]
        rows = [row("th", shown[0] if shown else ()), *(row("td", answer.values()) for answer in shown)]
        return f"<table>{''.join(rows)}</table><p>{len(shown)} of {len(self)}</p>"


class Model:
    """What `load` returns. Any number of threads may call one at once, and each call releases the GIL."""

    def __init__(self, source: Source) -> None:
        from . import _core  # Here, so that the command starts quickly.

        options = _core.LoadOptions()
        for name, value in source.options.items():
            setattr(options, name, value)
        options.on_warning = _warn
        options.on_download = _show_download
        options.on_progress = _show
        self._source = source
        self._core = _core.Model(source.name, options)
        self.model_type: str = self._core.model_type
        self.head: str = self._core.head
        self.device: str = self._core.device
        self.params: int = self._core.params
        self.labels: list[str] = self._core.labels

    def __repr__(self) -> str:
        name = printable(self._source.shown(self._source.name))
        return f"<floorline.Model {name}: {self.head}, {self.params:,} parameters, on {self.device}>"

    @overload
    def run(self, inputs: str, pair: str | None = None, **options: Any) -> dict[str, Any]: ...
    @overload
    def run(self, inputs: Mapping[str, Any]) -> Arrays: ...  # type: ignore[overload-overlap]
    @overload
    def run(self, inputs: Iterable[str], pair: Iterable[str] | None = None, **options: Any) -> Answers: ...
    @overload
    def run(self, *, chat: Chat, **options: Any) -> dict[str, Any]: ...
    @overload
    def run(self, *, chat: Sequence[Chat], **options: Any) -> Answers: ...
    @overload
    def run(self, inputs: Any = None, **arrays: Any) -> Arrays: ...
    def run(
        self,
        inputs: Any = None,
        pair: Texts | None = None,
        *,
        chat: Chats | None = None,
        chat_variables: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Any:
        """The answer to a text, the answers to several, or for arrays the outputs of one pass.

        One text with a list as its `pair`, such as a query with passages, gives an answer for each of those.
        Texts take `truncate`, `batch`, `prompt_name`, `max_new_tokens`, `beams`, `temperature`, `top_k`, `top_p` and
        `seed`; what is not given is as the checkpoint says. Arrays may be keywords, as in `run(input_ids=ids)`.

        `chat` is a list of messages, or several such lists, in place of texts. The checkpoint's template makes their
        prompts, and gets any `chat_variables`, such as `tools` or `enable_thinking`.
        """
        prompts = self._chat_prompts(chat, chat_variables, inputs, pair)
        if chat is not None:
            replies = Answers(map(json.loads, self._core.run(prompts, _run_options(options, is_chat=True))))
            return replies if is_batch_of_chats(chat) else replies[0]
        if inputs is None:
            inputs, options = options, {}
        given = read_inputs(inputs, pair)
        if isinstance(given, dict):
            if options:
                raise TypeError(f"{', '.join(options)}: arrays take no options here. To continue ids, use generate()")
            return self._core.forward(given)
        answers = Answers(map(json.loads, self._core.run(given, _run_options(options))))
        return answers[0] if isinstance(inputs, str) and isinstance(pair, str | None) else answers

    def tokenize(
        self,
        texts: Texts | None = None,
        pair: Texts | None = None,
        *,
        chat: Chats | None = None,
        chat_variables: Mapping[str, Any] | None = None,
        truncate: bool = False,
        prompt_name: str | None = None,
    ) -> Arrays:
        """The texts, or the prompts of the chats, as one padded batch of arrays."""
        prompts = self._chat_prompts(chat, chat_variables, texts, pair)
        if texts is None and chat is None:
            raise TypeError("expected texts or chat, found neither")
        options = _run_options({"truncate": truncate, "prompt_name": prompt_name}, chat is not None)
        return self._core.tokenize(prompts if texts is None else read_texts(texts, pair), options)

    def generate(
        self,
        inputs: Any = None,
        *,
        chat: Chats | None = None,
        chat_variables: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> list[list[int]]:
        """The new ids for each row of arrays, or for each text or chat. The options are those of `run`."""
        prompts = self._chat_prompts(chat, chat_variables, inputs)
        if inputs is None and chat is None:
            raise TypeError("expected texts, arrays or chat, found none")
        given = prompts or read_inputs(inputs)
        if isinstance(given, dict):
            return self._core.generate(given, _run_options(options))
        if self.head not in ("causal-lm", "seq2seq-lm"):
            options.setdefault("max_new_tokens", 1)  # So that it is refused, where `run` would answer.
        answers = [json.loads(line) for line in self._core.run(given, _run_options(options, chat is not None))]
        for number, answer in enumerate(answers, 1):
            if cut := answer.get("truncated"):
                _warn(f"text {number} is cut to {cut['kept_tokens']} of {cut['tokens']} tokens: {cut['text']!r}")
        return [answer["ids"] for answer in answers]

    def _chat_prompts(self, chat: Chats | None, variables: Mapping[str, Any] | None, *other_inputs: Any) -> Pairs:
        """Empty if there is no chat."""
        if chat is None:
            if variables is not None:
                raise TypeError("chat_variables goes with chat")
            return []
        if any(given is not None for given in other_inputs):
            raise TypeError("chat takes the place of texts and arrays. Give only one of them")
        if not isinstance(variables, Mapping | None):
            raise TypeError(f"chat_variables: expected a dict, found {type(variables).__name__}")
        from ._chat import render_chats  # This imports Jinja.

        return read_texts(render_chats(chat, *self._core.chat_template(), variables or {}), None)


def load(
    model: Any,
    *,
    device: str | None = None,
    dtype: str | None = None,
    head: str | None = None,
    threads: int | None = None,
    random_weights: bool = False,
    kernels: str | None = None,
    tune: str | bool | None = None,
    pdl: str | bool | None = None,
) -> Model:
    """`model` is a folder, a hub name, a preset or a transformers model. The options are the command's."""
    chosen = {
        "device": device,
        "dtype": dtype,
        "head": head,
        "threads": threads,
        "random_weights": random_weights,
        "kernels": kernels,
        "tune": _as_word(tune),
        "pdl": _as_word(pdl),
    }
    source = find_source(model, chosen)
    options = source.options | {name: value for name, value in chosen.items() if value is not None}
    return Model(dataclasses.replace(source, options=options))


def _as_word(switch: str | bool | None) -> str | None:
    return ("on" if switch else "off") if isinstance(switch, bool) else switch


def _run_options(options: Mapping[str, Any], is_chat: bool = False) -> _core.RunOptions:
    from . import _core

    if unknown := [name for name in options if name not in _RUN_OPTIONS]:
        raise TypeError(f"{', '.join(unknown)}: no such option. There are {', '.join(_RUN_OPTIONS)}")
    if is_chat and options.get("truncate"):
        raise TypeError("truncate would cut off the end of a chat, which asks for the reply. Leave out early messages")
    return _core.RunOptions(**options, add_special_tokens=not is_chat)  # A template writes its own.


def _warn(warning: str) -> None:
    warnings.warn(printable(warning), RuntimeWarning, stacklevel=3)


def _show(line: str) -> None:
    print(f"floorline: {printable(line)}", file=sys.stderr)


def _show_download(file: str, done_bytes: int, total_bytes: int) -> None:
    if done_bytes == total_bytes:
        _show(f"fetched {file} ({total_bytes / 1e6:.1f} MB)")
