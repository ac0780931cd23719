"""Greedy text generation with GPT-2 and the Llama family."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from . import _core, _defaults


@dataclass(frozen=True)
class Generation:
    text: str
    """What was added, without the end-of-text token."""
    ids: list[int]
    """The new tokens, with the end-of-text id if it came."""
    prompt_ids: list[int]
    logits_sha256: str
    """Over each step's f32 logits. It is the same on every device."""


class Model:
    """A folder as transformers saves one, or a Hugging Face name, which the `hf` program fetches if it must."""

    def __init__(self, folder_or_name: str | os.PathLike[str]) -> None:
        self._model = _core.Model(os.fspath(folder_or_name))

    def generate(
        self,
        prompt: str,
        *,
        tokens: int = 32,
        device: str | None = None,
        target: str | None = None,
        threads: int | None = None,
        on_text: Callable[[str], object] | None = None,
    ) -> Generation:
        """Continues the prompt, with no chat template, by at most `tokens`. `on_text` gets the text as it comes."""
        listener = on_text or (lambda _: None)
        device, target, threads = _defaults.Defaults(device, target, threads).inside(_defaults.current())
        device = "auto" if device is None else device
        return Generation(*self._model.generate(prompt, tokens, device, target or "", threads or 0, listener))


def generate(
    model: str | os.PathLike[str],
    prompt: str,
    *,
    tokens: int = 32,
    device: str | None = None,
    target: str | None = None,
    threads: int | None = None,
    on_text: Callable[[str], object] | None = None,
) -> Generation:
    """`Model.generate`, for one prompt. Keep a `Model` to prepare the weights only once."""
    return Model(model).generate(prompt, tokens=tokens, device=device, target=target, threads=threads, on_text=on_text)
