"""Models of transformers' own classes, with random weights. Each function builds one and gives its step."""

from collections.abc import Callable
from typing import Any

import torch
import transformers

Step = Callable[[], object]


def _gpt2(layers: int) -> Any:
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=layers, use_cache=False))


def _training(model: Any, batch: dict[str, Any]) -> Step:
    optimiser = torch.optim.AdamW(model.train().parameters(), lr=1e-4)

    def step() -> None:
        model(**batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()

    return step


def gpt2_training(layers: int = 12) -> Step:
    """GPT-2 small on 2 x 256 tokens, with dropout, clipping and AdamW."""
    ids = torch.randint(50257, (2, 256))
    return _training(_gpt2(layers), {"input_ids": ids, "labels": ids})


def resnet_training(layers: int = 2) -> Step:
    """ResNet-18, whose stages have two blocks each, on 8 images of 224 x 224."""
    config = transformers.ResNetConfig(
        layer_type="basic", depths=[layers] * 4, hidden_sizes=[64, 128, 256, 512], num_labels=1000
    )
    batch = {"pixel_values": torch.randn(8, 3, 224, 224), "labels": torch.randint(1000, (8,))}
    return _training(transformers.ResNetForImageClassification(config), batch)


def gpt2_inference(layers: int = 12, backend: str | None = None) -> Step:
    """GPT-2 small on 128 tokens."""
    model, ids = _gpt2(layers).eval(), torch.randint(50257, (1, 128))
    model = model if backend is None else torch.compile(model, backend=backend)
    step: Step = torch.no_grad()(lambda: model(ids))
    return step


def decoding(layers: int = 30, dtype: str = "float32") -> Step:
    """16 tokens of `generate`, in the shape of SmolLM2-135M. Each step carries on, so its lengths are all new."""
    widths = {"vocab_size": 49152, "hidden_size": 576, "intermediate_size": 1536}
    heads = {"num_attention_heads": 9, "num_key_value_heads": 3}
    config = transformers.LlamaConfig(
        num_hidden_layers=layers, tie_word_embeddings=True, eos_token_id=None, **widths, **heads
    )
    model = transformers.LlamaForCausalLM(config).to(getattr(torch, dtype)).eval()
    state = {"input_ids": torch.randint(49152, (1, 8)), "past_key_values": transformers.DynamicCache(config=config)}

    def step() -> None:
        state["input_ids"] = model.generate(**state, max_new_tokens=16, do_sample=False)

    return step


def first_call(family: str, trains: bool, backend: str, layers: int = 2) -> Step:
    """A narrow model, so that the time is the compiler's. The step includes finding and importing the back end."""
    if family == "gpt2":
        config = transformers.GPT2Config(n_layer=layers, n_embd=128, n_head=4, use_cache=False)
        model, ids = transformers.GPT2LMHeadModel(config), torch.randint(50257, (2, 32))
        batch = {"input_ids": ids, "labels": ids}
    else:
        config = transformers.ResNetConfig(embedding_size=16, hidden_sizes=[32, 64], depths=[layers] * 2, num_labels=10)
        model = transformers.ResNetForImageClassification(config)
        batch = {"pixel_values": torch.randn(2, 3, 64, 64), "labels": torch.randint(10, (2,))}

    def step() -> None:
        with torch.set_grad_enabled(trains):
            loss = torch.compile(model.train(trains), backend=backend)(**batch).loss
        if trains:
            loss.backward()

    return step


def small_operators(layers: int = 1000) -> Step:
    """Additions of 64 elements."""
    x = torch.ones(64)
    return lambda: [x + x for _ in range(layers)]
