"""Small trainings inside `warpsmith.torch.reproducible`: their hashes beside the CPU's, and a step's time.

With TORCH_DEVICE=cpu the tensors stay on the host, and each of our kernels takes them to the GPU and back.
"""

import contextlib
import functools
import hashlib
import importlib
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import warpsmith

from .cases import IS_SMALL, Cases, Figures, median_seconds, require_same_bits
from .libraries import PyTorch, load

STEPS = 2 if IS_SMALL else 10
AIM = 1.6  # Times eager's time.

# It gives a model, and a function that draws a batch and gives the model's loss on it.
Build = Callable[[], tuple[Any, Callable[[Any], Any]]]


class Size(NamedTuple):
    layers: int
    width: int
    heads: int
    vocabulary: int
    batch: int
    tokens: int


TINY = Size(layers=1, width=8, heads=2, vocabulary=11, batch=2, tokens=5)
CHECKED = TINY if IS_SMALL else Size(layers=2, width=128, heads=4, vocabulary=1000, batch=4, tokens=48)
TIMED = TINY if IS_SMALL else Size(layers=12, width=768, heads=12, vocabulary=50257, batch=4, tokens=512)


def language_model(size: Size) -> tuple[Any, Callable[[Any], Any]]:
    """GPT-2's layers, with dropout."""
    torch = load("torch")
    nn, width = torch.nn, size.width
    options = {"activation": "gelu", "batch_first": True, "norm_first": True}
    embedding, positions = nn.Embedding(size.vocabulary, width), nn.Embedding(size.tokens, width)
    layers = nn.ModuleList(
        nn.TransformerEncoderLayer(width, size.heads, 4 * width, **options) for _ in range(size.layers)
    )
    head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, size.vocabulary, bias=False))
    mask = nn.Transformer.generate_square_subsequent_mask(size.tokens, device=positions.weight.device)

    def predict(ids: Any) -> Any:
        x = embedding(ids) + positions.weight
        for layer in layers:
            x = layer(x, mask, is_causal=True)
        return head(x).flatten(0, 1)

    def loss_of(prepare: Any) -> Any:
        ids = torch.randint(size.vocabulary, (size.batch, size.tokens + 1), device=mask.device)
        return nn.functional.cross_entropy(prepare(predict)(ids[:, :-1]), ids[:, 1:].flatten())

    return nn.ModuleList([embedding, positions, layers, head]), loss_of


def image_model() -> tuple[Any, Callable[[Any], Any]]:
    """On a GPU, PyTorch would give these layers to cuDNN."""
    torch = load("torch")
    nn, channels, side = torch.nn, *((4, 6) if IS_SMALL else (32, 32))
    stem = [nn.Conv2d(3, channels, 3, padding=1), nn.BatchNorm2d(channels), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    depthwise = nn.Conv2d(channels, channels, 3, groups=channels)
    model = nn.Sequential(*stem, depthwise, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 10))

    def loss_of(prepare: Any) -> Any:
        device = depthwise.weight.device
        images, labels = torch.randn(4, 3, side, side, device=device), torch.randint(10, (4,), device=device)
        return nn.functional.cross_entropy(prepare(model)(images), labels)

    return model, loss_of


class Training:
    def __init__(self, build: Build, device: str, is_compiled: bool = False) -> None:
        self._torch = torch = load("torch")
        with torch.device(device):
            self.model, self._loss_of = build()
        self._prepare = functools.cache(functools.partial(torch.compile, backend="warpsmith", disable=not is_compiled))
        self._optimiser = torch.optim.AdamW(self.model.parameters())

    def step(self) -> Any:
        self._optimiser.zero_grad()
        loss = self._loss_of(self._prepare)
        loss.backward()
        self._torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self._optimiser.step()
        return loss.detach()


def tensors_device() -> str:
    device = os.environ.get("TORCH_DEVICE", "cuda")
    if device == "cuda":
        PyTorch()  # It skips the case if PyTorch cannot use a GPU.
    return device


def reproducible() -> Any:
    """The other parts must run where there is no PyTorch to import."""
    return importlib.import_module("warpsmith.torch").reproducible(seed=0)


@contextlib.contextmanager
def on_gpu(device: str) -> Iterator[None]:
    with warpsmith.use(device="auto" if device == "cuda" else "cuda"), reproducible():
        yield


def trained(training: Training) -> dict[str, Any]:
    """Each step's loss comes first, so that a failure names the step at which the devices parted."""
    losses = {f"the loss of step {step}": training.step() for step in range(1, STEPS + 1)}
    return {name: value.cpu().numpy() for name, value in (losses | training.model.state_dict()).items()}


def bits(build: Build, is_compiled: bool = False, on_own_stream: bool = False) -> Figures:
    torch, device = load("torch"), tensors_device()
    with reproducible():
        expected = trained(Training(build, "cpu"))
    stream = torch.cuda.stream(torch.cuda.Stream()) if on_own_stream and device == "cuda" else contextlib.nullcontext()
    with stream, on_gpu(device):
        found = trained(Training(build, device, is_compiled))
    for name in expected:
        require_same_bits(found[name], expected[name], name)
    digests = [hashlib.sha256(b"".join(x.tobytes() for x in each.values())).hexdigest() for each in (found, expected)]
    return {"device": warpsmith.describe_device("cuda"), "steps": STEPS, "sha256": digests[0], "cpu_sha256": digests[1]}


def step_time() -> Figures:
    """Eager's products are cuBLAS's without TF32. A step that misses the aim still passes."""
    torch, device = load("torch"), tensors_device()
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    torch.set_float32_matmul_precision("highest")

    def milliseconds() -> float:
        return median_seconds(Training(functools.partial(language_model, TIMED), device).step, wait, 1) * 1e3

    eager = milliseconds()
    with on_gpu(device):
        ours = milliseconds()
    times = {"milliseconds": ours, "eager_milliseconds": eager, "times_eager": ours / eager}
    return TIMED._asdict() | times | {"meets_aim": ours / eager < AIM}


def cases() -> Cases:
    checked = functools.partial(language_model, CHECKED)
    return {
        "language_model": functools.partial(bits, checked),
        "step_time": step_time,
        "image_model_on_a_stream": functools.partial(bits, image_model, on_own_stream=True),
        "language_model_compiled": functools.partial(bits, checked, is_compiled=True),
    }
