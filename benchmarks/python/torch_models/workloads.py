"""Models of transformers' own classes, with random weights, and what one step of each does."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import transformers
from transformers import (
    BertModel,
    GPT2LMHeadModel,
    LlamaForCausalLM,
    ResNetForImageClassification,
    ViTForImageClassification,
)
from transformers.initialization import no_init_weights
from transformers.models.whisper.modeling_whisper import WhisperEncoder

Batch = dict[str, Any]
Step = Callable[[], Any]  # It gives a tensor by which to compare the sides.


def _build(kind: Any, config: Any) -> Any:
    """Weights are cut from one block of noise, since drawing each would take longer than timing the model."""
    with no_init_weights():
        model = kind(config)
    model.tie_weights()
    noise = torch.randn(1_000_003)
    for name, parameter in model.named_parameters():
        scale = 0.02 if parameter.ndim < 4 else parameter[0].numel() ** -0.5
        for piece in parameter.detach().view(-1).split(len(noise) // 2):
            start = int(torch.randint(len(noise) // 2, ()))
            torch.mul(noise[start : start + len(piece)], scale, out=piece)
        if parameter.ndim == 1 and name.endswith("weight"):  # The gain of a norm.
            parameter.detach().add_(1)
    return model


def minilm(layers: int = 6) -> tuple[Any, Batch]:
    """The shape of all-MiniLM-L6-v2, with the mask that its tokenizer gives."""
    config = transformers.BertConfig(num_hidden_layers=layers, hidden_size=384, intermediate_size=1536)
    ids = torch.randint(config.vocab_size, (1, 128))
    return _build(BertModel, config), {"input_ids": ids, "attention_mask": torch.ones_like(ids)}


def gpt2(tokens: tuple[int, int], layers: int) -> tuple[Any, Batch]:
    config = transformers.GPT2Config(n_layer=layers, use_cache=False)
    return _build(GPT2LMHeadModel, config), {"input_ids": torch.randint(config.vocab_size, tokens)}


def resnet(depth: int, images: int, layers: int | None = None) -> tuple[Any, Batch]:
    """`layers` is the number of blocks in each of the four stages."""
    config = transformers.ResNetConfig(num_labels=1000)
    if depth == 18:
        config.update({"layer_type": "basic", "depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512]})
    config.depths = [layers] * 4 if layers else config.depths
    return _build(ResNetForImageClassification, config), {"pixel_values": torch.randn(images, 3, 224, 224)}


def vit(layers: int = 12) -> tuple[Any, Batch]:
    config = transformers.ViTConfig(num_hidden_layers=layers, num_labels=1000)
    return _build(ViTForImageClassification, config), {"pixel_values": torch.randn(1, 3, 224, 224)}


def whisper_encoder(layers: int = 4) -> tuple[Any, Batch]:
    """Whisper-tiny's, on 30 seconds of sound."""
    config = transformers.WhisperConfig(encoder_layers=layers, encoder_attention_heads=6)
    return _build(WhisperEncoder, config), {"input_features": torch.randn(1, 80, 3000)}


def smollm2(dtype: Any, layers: int = 30) -> tuple[Any, Batch]:
    """The shape of SmolLM2-135M."""
    widths = {"vocab_size": 49152, "hidden_size": 576, "intermediate_size": 1536}
    heads = {"num_attention_heads": 9, "num_key_value_heads": 3}
    config = transformers.LlamaConfig(
        num_hidden_layers=layers, tie_word_embeddings=True, eos_token_id=None, **widths, **heads
    )
    return _build(LlamaForCausalLM, config).to(dtype), {"input_ids": torch.randint(49152, (1, 8))}


def inference(model: Any, batch: Batch) -> Step:
    model.eval()
    step: Step = torch.no_grad()(lambda: model(**batch)[0])
    return step


def training(model: Any, batch: Batch) -> Step:
    """Forward, backward, clipping, and the fastest form of AdamW that PyTorch has for a CPU."""
    labels = batch["input_ids"] if "input_ids" in batch else torch.arange(len(batch["pixel_values"]))
    parameters = list(model.train().parameters())
    optimiser = torch.optim.AdamW(parameters, lr=1e-4, fused=True)

    def step() -> Any:
        loss = model(**batch, labels=labels).loss
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        return torch.stack([loss.detach(), norm]).log()

    return step


def decoding(model: Any, batch: Batch) -> Step:
    """8 tokens of `generate`. Each step carries on, so its lengths are all new."""
    state = batch | {"past_key_values": transformers.DynamicCache(config=model.eval().config)}

    def step() -> Any:
        made = model.generate(**state, max_new_tokens=8, return_dict_in_generate=True, output_logits=True)
        state["input_ids"] = made.sequences
        return made.logits[0]

    return step


class Work(NamedTuple):
    use: Callable[[Any, Batch], Step]
    build: Callable[..., tuple[Any, Batch]]
    tolerance: float = 1e-4  # As a fraction of the largest result.


WORKS = {
    "minilm": Work(inference, minilm),
    "distilgpt2-8": Work(inference, functools.partial(gpt2, (1, 8), layers=6)),
    "distilgpt2-128": Work(inference, functools.partial(gpt2, (1, 128), layers=6)),
    "resnet-18": Work(inference, functools.partial(resnet, 18, images=1)),
    "resnet-50": Work(inference, functools.partial(resnet, 50, images=1)),
    "vit-base": Work(inference, vit),
    "whisper-encoder": Work(inference, whisper_encoder),
    # Each side's dropout draws other numbers.
    "train-gpt2": Work(training, functools.partial(gpt2, (2, 256), layers=12), tolerance=0.03),
    "train-resnet-18": Work(training, functools.partial(resnet, 18, images=8), tolerance=1e-3),
    "decode-f32": Work(decoding, functools.partial(smollm2, torch.float32)),
    "decode-bf16": Work(decoding, functools.partial(smollm2, torch.bfloat16), tolerance=0.1),
}
