"""How an operator finds its kernel and is launched, whatever it computes."""

import asyncio
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from doors import bits
from torch.utils.flop_counter import FlopCounterMode

import warpsmith
from warpsmith.torch import _kernels, reproducible


@pytest.fixture
def made(monkeypatch):
    """Lists the operators for which a program is made."""
    operators, finish = [], _kernels._finish
    monkeypatch.setattr(_kernels, "_finish", lambda *all: operators.append(all[1].operator) or finish(*all))
    return operators


def test_new_values_and_generators_need_no_new_kernel(made):
    x = torch.arange(37.0)
    with reproducible():
        sums = [torch.add(x, number, alpha=number) for number in (2.0, -0.0, 0.5)]
        draws = [torch.rand(37, generator=torch.Generator().manual_seed(seed)) for seed in (1, 2, 1)]
    assert len(made) == 2
    assert bits(sums) == bits([x + 4, x + 0, x + 0.25])
    assert bits(draws[0]) == bits(draws[2]) != bits(draws[1])


def test_calls_that_look_alike_get_their_own_kernels():
    square, whole = torch.arange(16.0).view(4, 4), torch.arange(4)

    def calls():
        yield from (torch.full((2,), value) for value in (1, 1.0, True, 0.0, -0.0))
        yield from (whole + value for value in (1, 1.0, True))
        yield from (x.clone().stride() for x in (square, square.T, square[:, :2], square[:2]))
        yield from (square.sum(axes) for axes in ([0], [1], [0, 1]))
        yield from (torch.cat(parts) for parts in ([whole, whole], [whole, -whole], [whole]))
        yield from (square.div(3, rounding_mode=mode) for mode in ("floor", None))
        yield from (square.clamp(**{end: 5}) for end in ("min", "max"))
        yield torch.full((2,), 2**64 - 1, dtype=torch.uint64)
        torch.set_default_dtype(torch.float64)
        try:
            yield whole + 1.0
        finally:
            torch.set_default_dtype(torch.float32)

    expected = bits(list(calls()))
    with reproducible():
        found = list(calls())
    assert bits(found) == expected


def test_results_have_eagers_types_and_strides_with_or_without_a_meta_kernel():
    chance = random.Random(0)
    types = [torch.float32, torch.float64, torch.bfloat16, torch.int8, torch.uint8, torch.int64]

    def tensor(shape, dtype):
        order = sorted(range(len(shape)), key=lambda axis: chance.random() if chance.random() < 0.2 else axis)
        return torch.empty_permuted(shape, order, dtype=dtype).fill_(1)

    def operand(shape):
        if chance.random() < 0.2:
            return chance.choice([1, 1.0, 2.5])
        shape = [chance.choice([1, length]) for length in shape[chance.randint(0, len(shape)) :]]
        return tensor(shape, chance.choice(types))

    def form(x):
        return x.dtype, x.shape, [stride for length, stride in zip(x.shape, x.stride(), strict=True) if length > 1]

    for _ in range(150):
        shape = [chance.randint(1, 3) for _ in range(chance.randint(1, 4))]
        x, y = tensor(shape, chance.choice(types)), operand(shape)
        axis, other = chance.randrange(-len(shape), len(shape)), tensor(shape, x.dtype)
        function = chance.choice([torch.add, torch.div, torch.le])
        expected = [function(x, y), torch.cat([x, other], axis)]
        with reproducible():
            found = [function(x, y), torch.cat([x, other], axis)]
        assert list(map(form, found)) == list(map(form, expected))
    with reproducible():
        for function in (torch.add, lambda *parts: torch.cat(parts)):
            with pytest.raises(RuntimeError):
                function(torch.ones(2, 3), torch.ones(2, 4))


def test_loops_run_on_pytorchs_threads_except_after_a_fork_which_loses_them():
    script = """if True:
        import os, signal, torch, warpsmith.torch
        def threads_started():
            before = len(os.listdir("/proc/self/task"))
            with warpsmith.torch.reproducible():
                assert (x * 2).numpy().min() == 2
            print(len(os.listdir("/proc/self/task")) - before, flush=True)
        torch.set_num_threads(2)
        x = torch.ones(1 << 20)
        threads_started()
        if os.fork() == 0:
            signal.alarm(300)
            threads_started()
            os._exit(0)
        os.wait()
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["0", "1"]


def test_a_kernel_that_was_dropped_is_made_again(made):
    parts = torch.arange(1100, dtype=torch.int16)
    with reproducible():
        found = [parts[:length].clone() for length in (*range(1, 1100), 1099, 1)]
    assert len(made) == 1100 and found[-1].tolist() == [0] and torch.equal(found[-2], parts[:-1])


def test_results_are_ordinary_tensors():
    x = torch.arange(6.0)
    with reproducible():
        y = x * 2
        with torch.inference_mode():
            assert (x * 2).is_inference()
    assert type(y) is torch.Tensor and not y.is_inference() and y._version == 0 and not y._is_view()
    assert y.resize_(1000)[:6].tolist() == [0, 2, 4, 6, 8, 10] and y.share_memory_().is_shared()


def test_a_target_is_written_whatever_its_strides_type_and_size():
    def calls():
        x = torch.arange(6.0).view(2, 3)
        targets = [torch.empty(2, 3), torch.empty(3, 2).T, torch.empty(0), torch.empty(2, 3, dtype=torch.float64)]
        assert all(torch.add(x, 1, out=target) is target for target in targets)
        return targets, x.mul_(x), x[:, ::2].add_(1), x.half().add_(x.double()), x._version

    with reproducible():
        found = calls()
        with pytest.raises(RuntimeError, match="can't be cast"):
            torch.arange(3).div_(2)
    assert bits(found) == bits(calls())


def test_tensors_whose_values_are_not_plainly_in_memory_are_read_rightly():
    negated = torch.complex(torch.ones(3), torch.arange(3.0)).conj().imag
    zeros = torch._efficientzerotensor(3)
    unaligned = torch.frombuffer(bytearray(b"\0" + torch.arange(3.0).numpy().tobytes()), dtype=torch.float32, offset=1)

    def calls():
        return [(x.clone(), x + x, x.double(), torch.empty(3).copy_(x)) for x in (negated, zeros, unaligned)]

    with reproducible():
        found = calls()
    torch.testing.assert_close(found, calls(), rtol=0, atol=0)


def test_other_threads_run_during_a_long_operator():
    """The watcher can see the result half written only if it has the GIL meanwhile."""
    x, is_done = torch.zeros(1 << 18), threading.Event()
    values = x.numpy()

    def saw_it_unfinished():
        while not is_done.is_set():
            if len(set(values[:: 1 << 16].tolist())) > 1:
                return True
        return False

    with ThreadPoolExecutor(1) as pool, warpsmith.use(device="emulator"), reproducible():
        watcher = pool.submit(saw_it_unfinished)
        for _ in range(200):
            if not watcher.done():
                x.add_(1)
        is_done.set()
    assert watcher.result()


def test_threads_share_kernels_while_they_are_being_made():
    def work(_):
        with reproducible():
            return [int((torch.arange(length) * 3).sum()) for length in range(40, 70)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [[3 * sum(range(length)) for length in range(40, 70)]] * 4


def test_blocks_that_overlap_in_two_threads_leave_other_compilers_as_they_were():
    graphs, block = [], reproducible()
    with ThreadPoolExecutor(1) as other:
        with reproducible():
            other.submit(block.__enter__).result()
        other.submit(block.__exit__, None, None, None).result()
    torch.compile(lambda x: x + 1, backend=lambda graph, _: graphs.append(graph) or graph)(torch.ones(2))
    assert len(graphs) == 1


def test_a_forked_worker_of_a_data_loader_has_the_same_bits():
    rows = torch.randn(4, 1 << 17)

    def collate(batch):
        return torch.stack(batch).sin().sum(1)

    with warpsmith.use(threads=2), reproducible():
        here = list(torch.utils.data.DataLoader(rows, 2, collate_fn=collate))
        options = {"num_workers": 1, "multiprocessing_context": "fork", "timeout": 300}
        there = list(torch.utils.data.DataLoader(rows, 2, collate_fn=collate, **options))
    assert bits(here) == bits(there) != bits([collate(list(rows[:2])), collate(list(rows[2:]))])


def test_defaults_hold_in_autograds_own_threads():
    """With no GPU, autograd changes threads only when backward passes are nested over 60 deep."""
    seen = {}

    class Nested(torch.autograd.Function):
        @staticmethod
        def forward(context, x, depth):
            context.depth = depth
            return x.clone()

        @staticmethod
        def backward(context, gradient):
            seen[threading.get_ident()] = warpsmith.describe_device()
            if context.depth:
                with torch.enable_grad():
                    Nested.apply(torch.ones((), requires_grad=True), context.depth - 1).backward()
            return gradient, None

    with warpsmith.use(device="emulator"), warpsmith.use(target="sm_90"):
        Nested.apply(torch.ones((), requires_grad=True), 70).backward()
    assert list(seen.values()) == ["emulator (sm_90)"] * 2


def test_one_tasks_defaults_do_not_reach_another_through_pytorch():
    async def inside():
        with warpsmith.use(device="reference"):
            await asyncio.sleep(0)

    async def outside():
        return warpsmith.describe_device()

    async def side_by_side():
        return await asyncio.gather(inside(), outside())

    assert asyncio.run(side_by_side())[1] == warpsmith.describe_device()


def test_a_repeated_division_still_refuses_a_zero():
    x = torch.arange(1, 7)
    with reproducible():
        for _ in range(12):
            assert (x // x).tolist() == [1] * 6 and (x // 2).sum() == 9 and (x // 0.0).isinf().all()
        for zero in (0, x - 3):
            with pytest.raises(RuntimeError, match="ZeroDivisionError"):
                x // zero


def test_repeated_calls_follow_their_tensors_and_numbers():
    x = torch.arange(48.0)

    def step(y, n):
        return y[n : n + 8].add_(y[30 - n : 38 - n], alpha=n).to(torch.int32), y[n + 1 : n + 9] * n

    with reproducible():
        y = x.clone()
        found = [step(y, n) for n in range(11)]
    expected = [step(x, n) for n in range(11)]
    assert bits(found) == bits(expected)


def test_views_are_eagers_with_their_gradients_and_versions():
    def views(x):
        made = x.view(4, 6), x[0].t(), x.permute(2, 0, 1), x[:1].expand(3, -1, -1), x.transpose(0, 2).reshape(-1)
        return *made, x.unsqueeze(1).squeeze(1), x.as_strided((2, 2), (5, 1), 3)

    def described(x):
        results = views(x)
        gradient = torch.autograd.grad(sum(each.sum() for each in results), x)[0]
        x.detach().add_(1)
        forms = [(y.stride(), y.storage_offset(), y._is_view(), y._version) for y in results]
        return forms, bits([each.detach() for each in results]), bits(gradient)

    expected = described(torch.arange(24.0).view(2, 3, 4).clone().requires_grad_())
    with reproducible():
        assert described(torch.arange(24.0).view(2, 3, 4).clone().requires_grad_()) == expected


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_composite_without_gradients_is_one_kernel_with_the_bits_and_strides_of_its_parts(mode, dtype, made):
    functional = torch.nn.functional

    def layers(x, y, weight, bias):
        mask = torch.arange(5) < 3
        return [
            *(
                functional.linear(each, weight, b)
                for each in (x, x[0], x[0, 0], x.transpose(0, 1))
                for b in (None, bias)
            ),
            *(functional.rms_norm(each, (11,), w) for each in (x, x.transpose(0, 1)) for w in (None, weight[0])),
            *(x @ y.mT, x @ weight.T, weight @ y.mT, x @ weight[0], x[0, 0] @ weight.T, torch.linalg.vecdot(x, y)),
            *(functional.layer_norm(x.transpose(0, 1), (11,), weight[0], weight[1]), functional.group_norm(x, 5)),
            *(x.softmax(1), x.log_softmax(-1), functional.conv2d(x, y[None, :, :2, :3])),
            functional.scaled_dot_product_attention(x, x, y, is_causal=True),
            functional.scaled_dot_product_attention(x, y, y, mask, scale=0.3),
            functional.scaled_dot_product_attention(x, y, x, is_causal=True),
            functional.scaled_dot_product_attention(x, y, y, dropout_p=0.5 * (dtype == torch.float64)),
        ]

    torch.manual_seed(0)
    inputs = [torch.randn(shape, dtype=dtype).requires_grad_() for shape in ((3, 5, 11), (3, 5, 11), (7, 11), 7)]
    with reproducible(seed=0), mode():
        found = layers(*inputs)
    assert not {torch.ops.aten.addmm.default, torch.ops.aten.rsqrt.default} & set(made)
    with reproducible(seed=0):
        expected = layers(*inputs)
    assert all(each.requires_grad for each in expected)
    assert bits(found) == bits(expected) and [x.stride() for x in found] == [x.stride() for x in expected]


def test_a_composite_that_has_run_whole_is_taken_apart_for_whoever_watches():
    x, weight = torch.ones(2, 3), torch.ones(4, 3)
    with reproducible():
        assert torch.nn.functional.linear(x, weight).dtype == torch.float32
        with FlopCounterMode(display=False) as counter:
            torch.nn.functional.linear(x, weight)
        with torch.autocast("cpu"):
            assert torch.nn.functional.linear(x, weight).dtype == torch.bfloat16
        assert torch.func.jvp(lambda x: torch.nn.functional.linear(x, weight), (x,), (x,))[1].sum() == 24
        with pytest.raises(RuntimeError):
            torch.nn.functional.linear(x, weight.T)
    assert counter.get_total_flops() == 48
