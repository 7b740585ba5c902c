"""Turns chats into prompts with a checkpoint's template, as transformers' `apply_chat_template` does."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ._inputs import Chats, is_batch_of_chats
from ._program import FloorlineError


def render_chats(
    chats: Chats, sources: Mapping[str, str], special_tokens: Mapping[str, str], variables: Mapping[str, Any]
) -> list[str]:
    """A prompt for each chat. `sources` has the templates by name."""
    if "messages" in variables:
        raise FloorlineError("chat_variables: messages is the chat itself. Give it as chat=.")
    _check_tools(variables.get("tools"))
    source = _choose_template(sources, has_tools=variables.get("tools") is not None)
    given = {"tools": None, "documents": None, "add_generation_prompt": True, **special_tokens, **variables}
    prompts = []
    batch: Sequence[Any] = chats if is_batch_of_chats(chats) else [chats]
    for number, messages in enumerate(batch, 1):
        _check_messages(f"chat {number}", messages)
        try:
            prompts.append(_compile(source).render({**given, "messages": messages}))
        except Exception as error:  # A template is a program, which can fail as any Python does.
            cause = str(error) if type(error) is TemplateError else f"{type(error).__name__}: {error}"
            raise FloorlineError(f"chat {number}: the model's chat template failed: {cause}") from error
    return prompts


def _choose_template(sources: Mapping[str, str], has_tools: bool) -> str:
    name = "tool_use" if has_tools and "tool_use" in sources else "default"
    if name not in sources:
        raise FloorlineError(f'chat: expected a template named "default", found {", ".join(sources)}. Name one so.')
    return sources[name]


def _check_tools(tools: Any) -> None:
    if tools is not None and not (isinstance(tools, list | tuple) and all(isinstance(tool, dict) for tool in tools)):
        raise FloorlineError(f"chat_variables: tools: expected a list of JSON schemas as dicts, found {tools!r:.60}.")


def _check_messages(name: str, messages: Any) -> None:
    """Jinja writes a missing value as nothing, so a misspelt key would give a wrong prompt without a sign."""
    example = '{"role": "user", "content": "Hello"}'
    if not isinstance(messages, list | tuple) or not messages:
        raise FloorlineError(f"{name}: expected a list of messages such as {example}, found {messages!r:.60}.")
    for number, message in enumerate(messages, 1):
        has_role = isinstance(message, Mapping) and isinstance(message.get("role"), str)
        if not has_role or not (isinstance(message.get("content"), str | list | dict) or message.get("tool_calls")):
            raise FloorlineError(
                f"{name}, message {number}: expected a role and content, as in {example}, found {message!r:.60}."
            )


class _GenerationTag(Extension):
    """`{% generation %}` marks the assistant's words for training, and adds nothing to a prompt."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True), lineno=line)


def _raise_exception(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(
    value: Any, ensure_ascii: bool = False, indent: int | None = None, separators: Any = None, sort_keys: bool = False
) -> str:
    """Jinja's own filter escapes HTML and sorts keys."""
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)


@functools.lru_cache(maxsize=16)
def _compile(source: str) -> Template:
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[_GenerationTag, loopcontrols]
    )
    sandbox.filters["tojson"] = _to_json
    functions = {"raise_exception": _raise_exception, "strftime_now": lambda format: datetime.now().strftime(format)}
    return sandbox.from_string(source, functions)
