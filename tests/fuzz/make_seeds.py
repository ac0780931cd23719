"""Writes the inputs that each fuzz target starts from, into a folder of its name under the one given."""

import json
import re
import struct
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

ROOT = Path(__file__).resolve().parents[2]
NVIDIA = Path(sysconfig.get_path("purelib")) / "nvidia/cu13/bin"

# fuzz_program.cpp gives each name its type.
PROGRAMS = [
    "y: bf16 = where(x < s and not x == 1, -x, w) * 1e-5",
    "x[n:n+1, :-2] = w[2:]; y = x[1:]",
    "y = argmax(gather(m, ids)); z = min(b) + max(b); t = sum(l)",
    "y = transpose(reshape(x, -1, 2, 3), 0, -1) + f32(iota(length(x, 0)))",
    "m = linear(m, m); y = matmul(x, w); z = sum(e)",
    "y = conv2d(c, reshape(m, 2, 2, 3, 3), 2, 1)",
    "let k = i32(n * 2); y = f64(k) / d; z = i64(d) + maximum(n, 3)",
    "y = sum(x * w, axis=0); z = argmax(c, axis=(1, -1)); t = max(m, axis=None)",
    "y = x[-1] + m[n, ::-1] + c[0, None, ..., 1:5:2, :]; m[::2, -1] = s; x[...] = w",
    "y = concat(x, m, axis=0); z = stack((w, d), axis=-1); t = pad(m, (1, n), (0, 2), value=s) + pad(m, 1)[0, 0]",
    "y = broadcast_to(w, (2, 6)); z = permute_dims(c, 3, 0, 2, 1); t = reshape(m, (4, -1))",
    "y = squeeze(expand_dims(x, axis=(0, 2)), 0); z = flip(roll(m, (1, -n), axis=(0, 1))); t = roll(b, 3)",
]
WORDS = ["let ", " and ", " or ", "not ", "inf", "nan", "axis=", "value=", "None", "...", "::-1", "(0, 1)", ": bf16 ="]
DECLARATIONS = ["f32", "bf16[?, 576]", "f64[batch,batch]", "i64[]", "bool[0,4294967296,]"]
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False}
SPLIT = {"type": "Split", "pattern": {"Regex": r"\p{L}+|\s+"}, "behavior": "Isolated", "invert": False}
TEMPLATE = {
    "type": "TemplateProcessing",
    "single": [{"SpecialToken": {"id": "<end>"}}, {"Sequence": {"id": "A"}}],
    "special_tokens": {"<end>": {"ids": [5]}},
}


def write_texts(folder, texts):
    for index, text in enumerate(texts):
        (folder / f"seed{index}").write_text(text, encoding="utf-8")


def write_dictionary(path):
    functions = re.findall(r"^def (\w+\()", (ROOT / "python/warpsmith/expr.pyi").read_text(), re.MULTILINE)
    path.write_text("".join(f'"{word}"\n' for word in WORDS + functions))


def tokenizer(merges, **parts):
    model = {"type": "BPE", "vocab": {"a": 0, "b": 1, "Ġ": 2, "ab": 3, "Ġab": 4}, "merges": merges}
    return json.dumps({"added_tokens": [{"id": 5, "content": "<end>"}], "model": model, **parts})


def write_tensor_files(seeds):
    x = np.arange(6, dtype="f4").reshape(2, 3)
    arrays = {"x": x, "flags": x > 2, "none": np.zeros((0, 2))}
    for name, array in {**arrays, "swapped": x.T.astype(">i2")}.items():
        np.save(seeds / "npy" / name, array)
    np.savez(seeds / "npz/stored", **arrays)
    np.savez_compressed(seeds / "npz/deflated", **arrays)
    save_file(arrays, seeds / "safetensors/seed", metadata={"format": "np"})


def sections_of(elf):
    (table,), (count, names) = struct.unpack_from("<Q", elf, 0x28), struct.unpack_from("<HH", elf, 0x3C)
    headers = [struct.unpack_from("<I20xQQ", elf, table + 64 * index) for index in range(count)]
    strings = elf[headers[names][1] :]
    return {strings[name : strings.index(0, name)].decode(): elf[at : at + size] for name, at, size in headers}


def write_machine_code(seeds):
    def run(*command):
        subprocess.run(command, check=True)

    listing = ROOT / "tests/sass/listing/format1.sass"
    (seeds / "listing" / listing.name).write_bytes(listing.read_bytes())
    run(ROOT / "build/warpsmith", "asm", listing, "-o", seeds / "cubin/format1.cubin")
    (seeds / "listing/without_codes.sass").write_text(re.sub(r"\[B\S*\]", "", listing.read_text()))
    for flag in ("-lineinfo", "-G"):
        cubin = seeds / f"cubin/seed{flag}.cubin"
        run(NVIDIA / "nvcc", "-arch=sm_86", flag, "-cubin", ROOT / "tests/fuzz/seed.cu", "-o", cubin)
        sections = sections_of(cubin.read_bytes())
        parts = [sections.get(f".debug_{name}", b"") for name in ("line", "abbrev", "info")]
        (seeds / f"lines/seed{flag}").write_bytes(b"====".join(parts))
    for sm in (86, 90):
        cubin = seeds / f"cubin/seed{sm}.cubin"
        run(NVIDIA / "nvcc", f"-arch=sm_{sm}", "-cubin", ROOT / "tests/fuzz/seed.cu", "-o", cubin)
        run(ROOT / "build/warpsmith", "disasm", cubin, "-o", seeds / f"listing/seed{sm}.sass")
        for mode in ("none", "speed", "size"):
            options = ["--compress-all", f"--compress-mode={mode}", f"--image3=kind=elf,sm={sm},file={cubin}"]
            run(NVIDIA / "fatbinary", *options, f"--create={seeds}/cubin/seed{sm}-{mode}.fatbin")


def main(seeds):
    for target in (ROOT / "tests/fuzz").glob("fuzz_*.cpp"):
        (seeds / target.stem.removeprefix("fuzz_")).mkdir(parents=True, exist_ok=True)
    write_texts(seeds / "program", PROGRAMS + [path.read_text() for path in sorted(ROOT.glob("examples/*.ws"))])
    write_dictionary(seeds / "program.dict")
    write_texts(seeds / "printf", ["%-8.3f %*d %s %#llx %hhu %c %p %%".ljust(128, "\0")])
    write_texts(seeds / "declaration", DECLARATIONS)
    steps = {"type": "Sequence", "pretokenizers": [SPLIT, {"type": "Digits", "individual_digits": True}, BYTE_LEVEL]}
    tokenizers = [
        tokenizer(["a b", "Ġ ab"], pre_tokenizer=BYTE_LEVEL),
        tokenizer([["a", "b"]], pre_tokenizer=steps, post_processor=TEMPLATE),
        tokenizer([], pre_tokenizer=BYTE_LEVEL, add_prefix_space=True, split_special_tokens=True, pad_token="aa"),
        tokenizer([], pre_tokenizer=BYTE_LEVEL, added_tokens_decoder={"6": {"content": "ab", "single_word": True}}),
    ]
    write_texts(seeds / "tokenizer", tokenizers)
    write_tensor_files(seeds)
    write_machine_code(seeds)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
