"""Entities and answers in the words of each kind of tokenizer, from models that tag a token by its id alone."""

import pytest
from support import CPU, ONCE


def save_tagger(transformers, folder, tokenizer, tags, head="TokenClassification"):
    """`tags` has the label of each piece that is not O."""
    import torch

    labels = sorted(set(tags.values())) + (["O"] if head == "TokenClassification" else [])
    model_type = {"BertTokenizer": "bert", "RobertaTokenizer": "roberta"}.get(type(tokenizer).__name__, "xlm-roberta")
    sizes = {"hidden_size": 16, "num_attention_heads": 1, "intermediate_size": 4, "num_hidden_layers": 1}
    config = transformers.AutoConfig.for_model(
        model_type, vocab_size=len(tokenizer), id2label=dict(enumerate(labels)), **sizes
    )
    model = getattr(transformers, f"AutoModelFor{head}").from_config(config).eval()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.fill_(float(name.endswith("LayerNorm.weight")))
        for piece, index in tokenizer.get_vocab().items():
            column = labels.index(tags[piece]) if piece in tags else len(set(tags.values()))
            model.get_input_embeddings().weight[index, column] = 1
        output = model.classifier if head == "TokenClassification" else model.qa_outputs
        output.weight.copy_(torch.eye(len(labels), 16))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


def unigram(transformers, pieces):
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    return transformers.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in [*special, "▁", *pieces]])


def word_piece(transformers, pieces):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces]
    return transformers.BertTokenizer(vocab={piece: i for i, piece in enumerate(vocabulary)}, do_lower_case=False)


def byte_level(transformers, merges):
    from tokenizers.pre_tokenizers import ByteLevel

    vocabulary = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    return transformers.RobertaTokenizer(vocab={piece: i for i, piece in enumerate(vocabulary)}, merges=merges)


def in_bytes(text):
    from tokenizers.pre_tokenizers import ByteLevel

    return ByteLevel(add_prefix_space=False, use_regex=False).pre_tokenize_str(text)[0][0]


def entities(floorline, folder, texts):
    """Each text's, as (label, start, end)."""
    answers = floorline.lines("run", folder, *texts, *CPU, *ONCE)
    for text, answer in zip(texts, answers, strict=True):
        assert all(text[entity["start"] : entity["end"]] == entity["text"] for entity in answer["entities"])
    return [[(entity["label"], entity["start"], entity["end"]) for entity in answer["entities"]] for answer in answers]


def pipeline_entities(transformers, model, tokenizer, texts, strategy):
    pipeline = transformers.pipeline(
        "token-classification", model=model, tokenizer=tokenizer, aggregation_strategy=strategy, device="cpu"
    )
    return [[(entity["entity_group"], entity["start"], entity["end"]) for entity in found] for found in pipeline(texts)]


def words_of(texts, found):
    return [[text[start:end] for _, start, end in spans] for text, spans in zip(texts, found, strict=True)]


def test_sentencepiece_words_end_at_punctuation_and_between_unspaced_tokens(floorline, transformers, tmp_path):
    tags = dict.fromkeys(["北京", "▁Oslo", "Oslo", "東京", "กรุง", "Ø"], "B-LOC") | dict.fromkeys(
        ["เทพ", "rsta"], "I-LOC"
    )
    others = ["明天", "下雨", "。", "▁in", ",", "▁we", "(", ")", "に", "行く", "ไป", "วันนี้", "'s"]
    expected = {
        "明天北京下雨。": ["北京"],
        "in Oslo, we": ["Oslo"],
        "北京下雨 北京": ["北京", "北京"],  # Each follows a lone space marker.
        "東京に行く": ["東京"],
        "ไปกรุงเทพวันนี้": ["กรุงเทพ"],
        "明天Oslo下雨 (Oslo) Oslo's": ["Oslo"] * 3,
        "in  Ørsta": ["Ørsta"],
    }
    tokenizer, texts = unigram(transformers, [*tags, *others]), list(expected)
    model = save_tagger(transformers, tmp_path, tokenizer, tags)
    found = entities(floorline, tmp_path, texts)
    assert words_of(texts, found) == list(expected.values())
    assert found == pipeline_entities(transformers, model, tokenizer, texts, "simple")


def test_a_word_takes_its_first_tag_and_no_space(floorline, transformers, tmp_path):
    """The tokenizer keeps each space, as the start of a token or as a token of its own."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    tags = {"▁Ber": "B-LOC", "▁": "B-PER", "gen": "B-ORG"}
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in ["<unk>", "<pad>", "▁in", "Ø", "y", *tags]], 0))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>")
    save_tagger(transformers, tmp_path, tokenizer, tags)
    assert entities(floorline, tmp_path, ["in Bergen", "in   Øy "]) == [[("LOC", 3, 9)], [("PER", 5, 7)]]


def test_byte_tokens_make_whole_characters_and_words(floorline, transformers, tmp_path):
    north, capital, of, de = map(in_bytes, "北京のद")
    # One token has all of の and the first byte of 北, as in GPT-2's vocabulary.
    merges = [(of[0], of[1]), (of[:2], of[2]), (of, north[0]), (north[1], north[2]), (capital[0], capital[1])]
    merges += [(de[0], de[1]), (de[:2], de[2])]
    tags = {north[1:]: "B-LOC", capital[:2]: "I-LOC", of + north[0]: "B-X", de: "B-LOC", "Z": "B-PER"}
    expected = {
        "明天北京下雨。": ["北京"],
        "私の北京": ["の", "北京"],
        "में दिल्ली है": ["दिल्ली"],
        "a  Zoe\u0308y, b": ["Zoe\u0308y"],
    }
    save_tagger(transformers, tmp_path, byte_level(transformers, merges), tags)
    texts = list(expected)
    assert words_of(texts, entities(floorline, tmp_path, texts)) == list(expected.values())


def test_word_piece_words_are_the_pipelines(floorline, transformers, tmp_path):
    tags = {
        "Ber": "B-LOC",
        "##gen": "B-PER",
        "北": "B-LOC",
        "京": "I-LOC",
        "Jean": "B-PER",
        "-": "I-PER",
        "Luc": "I-PER",
    }
    tokenizer = word_piece(transformers, [*tags, "in", ",", "天", "##2", "##€", "ไป", "##กรุงเทพ", "##วัน"])
    model = save_tagger(transformers, tmp_path, tokenizer, tags | {"##กรุงเทพ": "B-LOC"})
    texts = ["in Bergen, Jean-Luc ingen", "天北京天 Ber2€ Ber unknown Luc"]
    *found, thai = entities(floorline, tmp_path, [*texts, "ไปกรุงเทพวัน"])
    assert all(found)
    assert found == pipeline_entities(transformers, model, tokenizer, texts, "first")
    assert [thai] == pipeline_entities(transformers, model, tokenizer, ["ไปกรุงเทพวัน"], "simple")


@pytest.mark.parametrize("scheme", ["B-X E-X S-X", "B-X L-X U-X", "B E S"])
def test_ends_and_singles(floorline, transformers, tmp_path, scheme):
    tags = dict(zip(["new", "york", "mat"], scheme.split(), strict=True))
    save_tagger(transformers, tmp_path, word_piece(transformers, [*tags, "the", ","]), tags)
    texts = ["the new york , mat mat"]
    assert words_of(texts, entities(floorline, tmp_path, texts)) == [["new york", "mat", "mat"]]


@pytest.mark.parametrize(("context", "expected"), [("明天北京下雨。", "北京"), ("in 北京, we", "北京")])
def test_an_answer_is_widened_to_the_same_words(floorline, transformers, tmp_path, context, expected):
    tokenizer = unigram(transformers, ["北", "京", "明天", "下雨", "。", "▁in", ",", "▁we"])
    save_tagger(transformers, tmp_path, tokenizer, {"北": "0 starts", "京": "1 ends"}, "QuestionAnswering")
    [answer] = floorline.lines("run", tmp_path, "we", "--pair", context, *CPU, *ONCE)
    assert (answer["answer"], answer["start"]) == (expected, context.index(expected))
