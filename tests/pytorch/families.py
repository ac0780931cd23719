"""Small models of transformers' own classes, with random weights, and a batch for each."""

import torch
import transformers

WIDTHS = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
NO_DROPOUT = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
TOKENS = {"vocab_size": 40, "bos_token_id": 1, "eos_token_id": 2}


def text():
    """The second row ends in padding."""
    ids = torch.randint(3, 40, (2, 7))
    mask = (torch.arange(7) < torch.tensor([[7], [5]])).long()
    return {"input_ids": ids, "attention_mask": mask, "labels": ids.masked_fill(mask == 0, -100)}


def images(side=16):
    return {"pixel_values": torch.randn(3, 3, side, side), "labels": torch.tensor([0, 2, 1])}


FAMILIES = {
    "GPT-2": (
        "GPT2LMHeadModel",
        {**TOKENS, "n_embd": 16, "n_layer": 1, "n_head": 2, "resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0},
        text,
    ),
    "Llama": ("LlamaForCausalLM", {**TOKENS, **WIDTHS, "num_attention_heads": 4, "num_key_value_heads": 2}, text),
    "BERT": ("BertForMaskedLM", {**TOKENS, **WIDTHS, **NO_DROPOUT}, text),
    "T5": (
        "T5ForConditionalGeneration",
        {"vocab_size": 40, "d_model": 16, "d_kv": 8, "d_ff": 24, "num_layers": 1, "num_heads": 2, "dropout_rate": 0.0}
        | {"decoder_start_token_id": 0},
        text,
    ),
    "Mixtral": ("MixtralForCausalLM", {**TOKENS, **WIDTHS, "num_key_value_heads": 1, "num_local_experts": 4}, text),
    "ViT": ("ViTForImageClassification", {**WIDTHS, "image_size": 16, "patch_size": 8, "num_labels": 3}, images),
    "ResNet": (
        "ResNetForImageClassification",
        {"embedding_size": 8, "hidden_sizes": [16, 16], "depths": [1, 1], "num_labels": 3},
        images,
    ),
    "MobileNetV2": (
        "MobileNetV2ForImageClassification",
        {"depth_multiplier": 0.05, "expand_ratio": 1, "output_stride": 8, "finegrained_output": False}
        | {"classifier_dropout_prob": 0.0, "num_labels": 3},
        images,
    ),
}


def build(class_name, settings, make_batch):
    model_class = getattr(transformers, class_name)
    return model_class(model_class.config_class(**settings)).train(), make_batch()
