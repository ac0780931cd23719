"""A small training run that prints the hash of its weights. Tests call it here, and in processes of its own."""

import argparse
import hashlib
import os

import torch
import torch.distributed as dist
from torch import nn

from warpsmith.torch import fixed_order_hook, reproducible

VOCABULARY, WIDTH, TOKENS = 97, 32, 12


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.mixer = nn.Conv1d(WIDTH, WIDTH, 3, padding=1, groups=4)
        self.layer = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, 0.1, "gelu", batch_first=True, norm_first=True)
        self.head = nn.Linear(WIDTH, VOCABULARY)
        nn.init.trunc_normal_(self.embedding.weight, std=0.2)
        self.head.weight = self.embedding.weight

    def forward(self, tokens):
        hidden = self.mixer(self.embedding(tokens).mT).mT
        return nn.functional.cross_entropy(self.head(self.layer(hidden)).mT, (tokens * 3 + 1) % VOCABULARY)


def digest(model):
    return hashlib.sha256(b"".join(each.numpy().tobytes() for each in model.state_dict().values())).hexdigest()


def train(steps, *, rows=4, load=None, save=None, wrap=lambda model: model, losses=None, **adam):
    with reproducible(seed=0):
        model = Model()
        optimiser = torch.optim.AdamW(model.parameters(), 1e-2, **adam)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 0.1, total_iters=80)
        parts = {"model": model, "optimiser": optimiser, "schedule": schedule}
        if load:
            saved = torch.load(load)
            for name, part in parts.items():
                part.load_state_dict(saved[name])
            torch.set_rng_state(saved["random"])
        forward = wrap(model)
        for _ in range(steps):
            loss = forward(torch.randint(VOCABULARY, (rows, TOKENS)))
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.5, foreach=adam.get("foreach"))
            optimiser.step()
            schedule.step()
            if losses is not None:
                losses.append(loss.item())
        if save:
            torch.save(
                {name: part.state_dict() for name, part in parts.items()} | {"random": torch.get_rng_state()}, save
            )
    return digest(model)


def train_on_micro_batches(mine, count, wrap=None):
    """Takes these of each step's micro-batches. With no wrapper, it does the averaging that DDP would."""
    with reproducible(seed=0):
        model = Model()
        forward = wrap(model) if wrap else lambda tokens: model(tokens) / count
        optimiser = torch.optim.AdamW(model.parameters(), 1e-2)
        for step in range(4):
            optimiser.zero_grad()
            for batch in mine:
                torch.manual_seed(step * count + batch)
                forward(torch.randint(VOCABULARY, (2, TOKENS))).backward()
            optimiser.step()
    return digest(model)


def train_on_ranks():
    dist.init_process_group("gloo")
    rank, count = dist.get_rank(), dist.get_world_size()

    def plain(model):
        return nn.parallel.DistributedDataParallel(model, bucket_cap_mb=0.01)

    def hooked(model):
        model = plain(model)
        model.register_comm_hook(None, fixed_order_hook)
        return model

    digests = [train_on_micro_batches([rank], count, wrap) for wrap in (hooked, plain)]
    dist.destroy_process_group()
    return " ".join(digests)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--load")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    found = train_on_ranks() if "RANK" in os.environ else train(options.steps, rows=options.rows, load=options.load)
    os.write(1, f"{found}\n".encode())
