"""Our tokenizer against the `tokenizers` package, on seeded strings of mixed scripts."""

import json
import random
import subprocess
import unicodedata
from pathlib import Path

import pytest

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

# From controls and Latin to mathematical letters and emoji, and then all that lies between.
BLOCKS = [(0, 0x100), (0x100, 0x370), (0x370, 0x530), (0x590, 0x700), (0x900, 0xE80), (0x2000, 0x2500)]
BLOCKS += [(0x3000, 0x3100), (0x4E00, 0x5200), (0xAC00, 0xB000), (0x1D400, 0x1D800), (0x1F300, 0x1F650), (0, 0x20000)]
SPACES = [" ", " ", " ", "  ", "\n", "\n\n", "\r\n", "\t", " \n ", "\x1c", "\x85", "\xa0", "\u180e", "\u2028", "\u3000"]
WORDS = ["the", "Hello", "don't", "I'M", "we'll", "'s", "'re", "naïve", "1234567", "3.14", "x²", "½", "Ⅷ", "٣٤", "..."]
WORDS += [
    "<|endoftext|>",
    "<|im_start|>",
    "<|im_end",
    "<|",
    "</a>",
    "</a>b",
    "def f(x):",
    "日本語",
    "привет",
    "👩\u200d🚀",
]


def characters(rng):
    """None that is newer than Unicode 14: PCRE2 10.42 does not know which of those are letters."""
    drawn = (chr(rng.randrange(*block)) for block in [rng.choice(BLOCKS)] * rng.randint(1, 6))
    known = unicodedata if unicodedata.unidata_version <= "14.0.0" else unicodedata.ucd_3_2_0
    return "".join(c for c in drawn if known.category(c) not in ("Cn", "Cs"))


def mixed_texts(count):
    rng = random.Random(5)
    makers = [lambda: rng.choice(SPACES), lambda: rng.choice(WORDS), lambda: characters(rng)]
    return ["".join(rng.choice(makers)() for _ in range(rng.randint(0, 16))) for _ in range(count)]


@pytest.fixture
def compare(oracle, build, tmp_path):
    def run(path, count):
        texts = mixed_texts(count)
        (tmp_path / "texts").write_bytes(b"".join(text.encode() + b"\xff" for text in texts))
        output = subprocess.check_output([build / "tests/tokenizer/tokenize_texts", path, tmp_path / "texts"])
        records = [record.decode().split("\n", 1) for record in output.split(b"\xff")[:-1]]
        for text, (ids, decoded), expected in zip(texts, records, oracle.tokenize(path, texts), strict=True):
            assert [list(map(int, ids.split())), decoded] == expected, ascii(text)

    return run


@pytest.mark.parametrize("model", [GPT2, SMOLLM2])
def test_equals_the_tokenizers_package(compare, oracle, model):
    compare(oracle.download(model, "tokenizer.json"), 5000)


def byte_level(**options):
    return {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True} | options


def like_llama_3(file):
    """A pattern of its own, whole words before merges, merges as pairs, and a template."""
    pattern = r"(?i:'s|'m|'ll)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)"
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
    file["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [split, byte_level(use_regex=False)]}
    file["model"] |= {"ignore_merges": True, "merges": [merge.split(" ") for merge in file["model"]["merges"][:999]]}
    mark, text = {"SpecialToken": {"id": "mark", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}
    template = {"type": "TemplateProcessing", "single": [mark, text, mark], "pair": [text]}
    template["special_tokens"] = {"mark": {"id": "mark", "ids": [50256], "tokens": ["<|endoftext|>"]}}
    file["post_processor"] = {"type": "Sequence", "processors": [byte_level(), template]}


def with_prefix_spaces(file):
    digits = {"type": "Digits", "individual_digits": False}
    file["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [digits, byte_level(add_prefix_space=True)]}


def with_added_tokens(file):
    """They overlap, are found in two passes, and swallow the spaces beside them."""
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    added = [("</a>", {"lstrip": True}), ("</a>b", {"rstrip": True}), ("im_", {}), ("<|im_end", {"normalized": True})]
    for number, (content, options) in enumerate(added):
        file["added_tokens"].append(plain | options | {"id": 50257 + number, "content": content})


def with_unknown_bytes(file):
    model = file["model"]
    model["vocab"] = {token: id for token, id in model["vocab"].items() if not set(token) & set("lÐ")}
    model["merges"] = [merge for merge in model["merges"] if not set(merge) & set("lÐ")]
    model |= {"unk_token": "?", "fuse_unk": True}


@pytest.mark.parametrize("edit", [like_llama_3, with_prefix_spaces, with_added_tokens, with_unknown_bytes])
def test_each_option_does_what_it_does_in_the_package(compare, oracle, tmp_path, edit):
    file = json.loads(Path(oracle.download(GPT2, "tokenizer.json")).read_bytes())
    edit(file)
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    compare(tmp_path / "tokenizer.json", 1500)
