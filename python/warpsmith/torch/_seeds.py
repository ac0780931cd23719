"""Keys for Philox, one for each random operator.

They come from PyTorch's Mersenne Twister, whatever the device. That is integer work, so it is the same on every
machine, and all that seeds, saves or restores PyTorch's random state applies to ours.
"""

from typing import Any

import torch

_OFFSET_STEP = 4  # PyTorch keeps the offset of a GPU's generator to multiples of this.


def draw_seeds(count: int, generator: Any = None) -> list[int]:
    skipped = 0
    if generator is not None and generator.device.type != "cpu":
        # A GPU's generator counts its draws, and so stands for the CPU's generator of the same seed.
        skipped = generator.get_offset() // _OFFSET_STEP
        generator.set_offset((skipped + count) * _OFFSET_STEP)
        generator = torch.Generator().manual_seed(generator.initial_seed())
    drawn = torch.empty(skipped + count, dtype=torch.int64, device="cpu").random_(generator=generator)
    return (drawn[skipped:] if skipped else drawn).tolist()  # type: ignore[no-any-return]
