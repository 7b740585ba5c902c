"""`chat=` in the Python package. Expected prompts and ids are those of transformers' `apply_chat_template`."""

import datetime
import json
import os
import shutil
import subprocess
import sys

import floorline as package
import pytest
from support import BUILD, ROOT, TINY_BERT, TINY_GPT2, copy_with_config, needs_checkpoints

HELLO = [{"role": "user", "content": "the cat"}]
CALL = {"type": "function", "function": {"name": "look", "arguments": {"z": "<caf\u00e9>", "a": 1}}}
TALK = [
    {"role": "system", "content": " Be brief. "},
    {"role": "user", "content": "Is it 2024?\n"},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "note", "content": "Left out."},
    {"role": "assistant", "content": "It's \u4f60\u597d"},
    *HELLO,
]
TEMPLATE = """\
{{ bos_token }}{% if tools is not none %}{{ tools | tojson(indent=1) }}{% endif %}
{% for message in messages %}
    {% if message.role == "note" %}{% continue %}{% endif %}
    {% if message.tool_calls %}
{{ message.tool_calls[0].function | tojson }}
    {% elif message.role == "assistant" %}
        {% generation %}{% set inner = 1 %}{{ message.content + eos_token }}{% endgeneration %}{{ inner }}
    {% else %}
[INST] {{ message.content | trim }}{{ turn_token }}
    {% endif %}
{% endfor %}
{% if add_generation_prompt and documents is none %}>{% endif %}
{% if enable_thinking is false %}<think></think>{% endif %}
"""


def chat_folder(folder, template=TEMPLATE, **settings):
    """A GPT-2 with Llama's tokenizer, which adds a start token to a plain text."""
    folder.mkdir(exist_ok=True)
    config = json.loads((TINY_GPT2 / "config.json").read_text()) | {"vocab_size": 400, "n_positions": 512}
    (folder / "config.json").write_text(json.dumps(config))
    variants = json.loads((ROOT / "tests/fixtures/tokenizers/llama.json").read_text())
    [described] = [variant["files"] for variant in variants if variant["name"] == "llama from tokenizer.json"]
    (folder / "tokenizer.json").write_text(json.dumps(described["tokenizer.json"]))
    settings |= {"tokenizer_class": "LlamaTokenizer", "turn_token": "<turn>", "chat_template": template}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return folder


def load(folder):
    return package.load(folder, device="cpu", random_weights=True)


def rows(arrays):
    return [ids[mask == 1].tolist() for ids, mask in zip(arrays["input_ids"], arrays["attention_mask"], strict=True)]


def expected_ids(transformers, folder, chats, **variables):
    reference = transformers.AutoTokenizer.from_pretrained(folder)
    return reference.apply_chat_template(chats, **{"add_generation_prompt": True} | variables)["input_ids"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return load(chat_folder(tmp_path_factory.mktemp("chat")))


@pytest.mark.parametrize(
    "variables", [{}, {"tools": [CALL], "enable_thinking": False}, {"add_generation_prompt": False, "bos_token": "a"}]
)
def test_chats_get_the_ids_of_transformers(transformers, model, tmp_path, variables):
    expected = expected_ids(transformers, chat_folder(tmp_path), [HELLO, TALK], **variables)
    assert rows(model.tokenize(chat=[HELLO, TALK], chat_variables=variables)) == expected


@pytest.mark.parametrize("form", ["list", "files"])
def test_named_templates_are_chosen_as_in_transformers(transformers, tmp_path, form):
    named = {"rag": "a", "default": "the\r\ncat\r\n", "tool_use": "{{ tools | length }}"}
    chat_folder(tmp_path, [{"name": name, "template": source} for name, source in named.items()])
    if form == "files":
        transformers.AutoTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path)
        chat_folder(tmp_path, "The files come first.")
    for variables in ({}, {"tools": []}):
        found = rows(load(tmp_path).tokenize(chat=HELLO, chat_variables=variables))
        assert found == expected_ids(transformers, tmp_path, [HELLO], **variables)


def test_a_template_saved_on_windows_gives_the_same_ids(model, tmp_path):
    file = chat_folder(tmp_path, None) / "chat_template.jinja"
    file.write_text(TEMPLATE, encoding="utf-8-sig", newline="\r\n")
    assert rows(load(tmp_path).tokenize(chat=TALK)) == rows(model.tokenize(chat=TALK))


@needs_checkpoints
def test_smollm2s_template_gives_the_ids_of_transformers(transformers, tmp_path):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    copy_with_config(TINY_GPT2, tmp_path, vocab_size=49152, n_positions=128)
    for file in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(transformers.utils.cached_file(name, file), tmp_path)
    chats = [HELLO, [message for message in TALK if "content" in message]]
    assert rows(load(tmp_path).tokenize(chat=chats)) == expected_ids(transformers, name, chats)


def test_a_chat_is_continued_from_its_prompt_with_one_start_token(model):
    prompts = model.tokenize(chat=HELLO)
    assert rows(model.tokenize("<s>[INST] the cat<turn>\n>")) == [[1, *rows(prompts)[0]]]
    options = {"max_new_tokens": 6, "temperature": 0}
    [expected] = model.generate(prompts, **options)
    assert model.generate(chat=HELLO, **options) == [expected]
    assert model.run(chat=HELLO, **options)["ids"] == expected
    answers = model.run(chat=[TALK, HELLO], **options)
    assert (type(answers), len(answers), answers[1]["ids"]) == (package.Answers, 2, expected)


def test_a_template_is_told_the_date_and_kept_with_the_model(tmp_path):
    model = load(chat_folder(tmp_path, "{{ bos_token + strftime_now('%Y') }}"))
    (tmp_path / "tokenizer_config.json").unlink()
    assert rows(model.tokenize(chat=HELLO))[0] == rows(model.tokenize(f"<s>{datetime.date.today().year}"))[0][1:]


@pytest.mark.parametrize(
    ("chat", "variables", "message"),
    [
        ("Hello", None, "chat 1: expected a list of messages"),
        ([], None, "chat 1: expected a list of messages"),
        (HELLO[0], None, "chat 1: expected a list of messages"),
        ([HELLO, []], None, "chat 2: expected a list of messages"),
        ([*HELLO, "Hello"], None, "chat 1, message 2: expected a role and content"),
        ([{"content": "a"}], None, "message 1: expected a role and content"),
        ([{"role": "user", "contents": "a"}], None, "message 1: expected a role and content"),
        (HELLO, {"tools": [print]}, "tools: expected a list of JSON schemas"),
        (HELLO, {"messages": HELLO}, "messages is the chat itself"),
        ([{"role": "user", "content": "\u0416" * 300}], None, "512"),
    ],
)
def test_a_bad_chat_is_refused(model, chat, variables, message):
    with pytest.raises(package.FloorlineError, match=message):
        model.generate(chat=chat, chat_variables=variables)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (None, "has no chat template"),
        (4, '"chat_template": expected a list, found 4'),
        ([{"name": "rag", "template": "a"}], 'expected a template named "default", found rag'),
        ("{{ raise_exception('Roles must alternate') }}", "chat template failed: Roles must alternate"),
        ("{% if %}", "chat template failed: TemplateSyntaxError"),
        ("{{ messages[0].content + 1 }}", "chat template failed: TypeError"),
        ("{{ messages.append(1) }}", "chat template failed: SecurityError"),
        ("{{ messages.__class__.__name__ }}", "chat template failed: SecurityError"),
        ("", "the text is empty"),
    ],
)
def test_a_bad_template_is_refused_only_for_a_chat(tmp_path, template, message):
    model = load(chat_folder(tmp_path, template))
    assert len(model.generate("the cat", max_new_tokens=1)) == 1
    with pytest.raises(package.FloorlineError, match=message):
        model.run(chat=HELLO)


def test_a_chat_goes_with_no_other_input_and_needs_a_model_that_generates(model):
    for call in (model.run, model.tokenize, model.generate):
        with pytest.raises(TypeError, match="chat takes the place of texts"):
            call("a", chat=HELLO)
        with pytest.raises(TypeError, match="chat_variables goes with chat"):
            call("a", chat_variables={})
        with pytest.raises(TypeError, match="truncate would cut off the end of a chat"):
            call(chat=HELLO, truncate=True)
    with pytest.raises(package.FloorlineError, match="a chat needs a model that generates"):
        load(TINY_BERT).run(chat=HELLO)


def test_jinja_is_imported_only_for_a_chat(tmp_path):
    code = f"""import floorline, sys
model = floorline.load({str(chat_folder(tmp_path))!r}, device="cpu", random_weights=True)
model.generate("a", max_new_tokens=1)
assert "jinja2" not in sys.modules
model.tokenize(chat={HELLO})
assert "jinja2" in sys.modules"""
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(BUILD / "python")}, check=True)
