"""What tokenizers and transformers do. Reads one call to a line, as JSON, and answers each with a line."""

import json
import sys
import traceback

import huggingface_hub
import tokenizers


def download(model, file):
    return huggingface_hub.hf_hub_download(model, file)


def tokenize(path, texts):
    """Each text's ids, and the text of every second one of them."""
    tokenizer = tokenizers.Tokenizer.from_file(path)
    encodings = tokenizer.encode_batch_fast(texts)
    return [[each.ids, tokenizer.decode(each.ids[::2], skip_special_tokens=False)] for each in encodings]


def serve():
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        function, arguments, keywords = json.loads(line)
        try:
            reply = {"value": globals()[function](*arguments, **keywords)}
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
