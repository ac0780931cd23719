"""`warpsmith compile`: somebody else can launch the cubin from its JSON alone."""

import hashlib
import json
import keyword
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

TARGETS = ["sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_103", "sm_120", "sm_121"]
DTYPES = {"f32": np.float32, "i32": np.int32, "i64": np.int64, "u64": np.uint64}


def compile_json(warpsmith, *arguments):
    return json.loads(warpsmith("compile", *arguments, "-o", "k.cubin", "--json").stdout)


def launch_from(warpsmith, image, inputs, grid=None):
    """Launches each kernel in turn as its description says, and gives every buffer."""

    names = {"length": lambda tensor, axis: tensor.shape[axis]}
    for name, given in inputs.items():
        if keyword.iskeyword(name) or name in ["length", "__debug__"]:
            while name in inputs:
                name += "_"
        names[name] = given

    def value(formula):
        return eval(str(formula), names)

    assert all(value(requirement) for requirement in image["requires"])
    buffers = dict(inputs)
    for kernel in image["kernels"]:
        arguments = []
        for index, parameter in enumerate(kernel["parameters"]):
            if not parameter["pointer"]:
                number = value(parameter["value"]) if "value" in parameter else inputs[parameter["name"]]
                arguments.append(f"{parameter['type']}:{number}")
                continue
            shape = tuple(map(value, parameter["shape"]))
            buffer = buffers.setdefault(parameter["name"], np.zeros(shape, DTYPES[parameter["type"]]))
            assert buffer.shape == shape
            np.save(f"p{index}.npy", buffer)
            arguments.append(f"p{index}=p{index}.npy")
        blocks = grid or value(kernel["best_grid_x"])
        shape = ["--grid", blocks, "--block", ",".join(map(str, kernel["block"]))]
        warpsmith("launch", "k.cubin", kernel["name"], *shape, *arguments, "-o", "launched.safetensors")
        for name, tensor in load_file("launched.safetensors").items():
            buffers[kernel["parameters"][int(name[1:])]["name"]] = tensor
    return buffers


@pytest.mark.parametrize("target", TARGETS)
def test_the_json_says_what_nvidias_tools_find(warpsmith, nvidia_tools, root, target):
    image = compile_json(warpsmith, root / "examples/softmax.ws", "x=f32[8,4096]", "--target", target)
    [kernel] = image["kernels"]
    assert image["target"] == target and image["compile_microseconds"] > 0
    assert kernel["sha256"] == hashlib.sha256(Path("k.cubin").read_bytes()).hexdigest()
    assert [(each["name"], each["role"]) for each in kernel["parameters"]] == [("x", "input"), ("y", "output")]

    usage = subprocess.check_output([nvidia_tools / "cuobjdump", "-res-usage", "k.cubin"], text=True)
    reserved = 0 if target.startswith("sm_8") else 1024
    assert f"REG:{kernel['registers']} " in usage and f"SHARED:{kernel['shared_bytes'] + reserved} " in usage
    listing = subprocess.check_output([nvidia_tools / "nvdisasm", "-c", "k.cubin"], text=True)
    mnemonics = re.findall(r"/\*[0-9a-f]{4}\*/\s+(?:@\S+ )?(\w+)", listing)
    assert mnemonics[kernel["instructions"]] == "BRA" and set(mnemonics[kernel["instructions"] + 1 :]) == {"NOP"}


@pytest.mark.parametrize("target", TARGETS)
def test_sass_text_assembles_to_the_same_cubin_and_moves_128_bits(warpsmith, target):
    source = ["-e", "y: bf16 = relu2(x)", "x=bf16[?]", "--target", target]
    warpsmith("compile", *source, "-o", "direct.cubin")
    warpsmith("compile", *source, "--emit", "sass", "-o", "k.sass")
    warpsmith("asm", "k.sass", "-o", "assembled.cubin")
    assert Path("assembled.cubin").read_bytes() == Path("direct.cubin").read_bytes()
    assert re.search(r"LDG\.E\.128.*STG\.E\.128", Path("k.sass").read_text(), re.DOTALL)


@pytest.mark.parametrize("target", ["sm_86", "sm_90"])
@pytest.mark.parametrize(
    ("program", "declarations"),
    [
        ("x = x * z + s", ["x=f32[?,?]", "z=f32[?,?]", "s=f32"]),
        ("y = x * w / length(x, 0)", ["x=f32[?,?]", "w=f32[?]"]),
        ("let e = exp(x - max(x)); y = e / sum(e); best = argmax(x)", ["x=f32[?,?]"]),
        ("y = sum(transpose(gather(x, ids) + 1, 0, 1))", ["x=f32[?,70]", "ids=i64[?]"]),
        ("x[n:n+1] = w; y = sum(x[:n+1])", ["x=f32[?,70]", "w=f32[70]", "n=i64"]),
        ("y = linear(x, z) + s", ["x=f32[?,?]", "z=f32[?,?]", "s=f32"]),
    ],
)
def test_run_time_lengths_serve_any_shape_and_any_grid(warpsmith, target, program, declarations):
    image = compile_json(warpsmith, "-e", program, *declarations, "--target", target)
    random = np.random.default_rng(1)
    for rows, grid in [(3, None), (150, 1)]:
        tensors = {name: random.standard_normal((rows, 70), np.float32) for name in "xz"}
        tensors |= {"w": random.standard_normal(70, np.float32), "ids": random.integers(0, rows, 5)}
        for name, tensor in tensors.items():
            np.save(f"{name}.npy", tensor)
        given = [f"{name}={name}.npy" for name in tensors]
        warpsmith("run", "-e", program, *given, "s=0.25", "n=2", "--device", "reference", "-o", "expected.safetensors")
        found = launch_from(warpsmith, image, tensors | {"s": 0.25, "n": 2}, grid)
        for name, expected in load_file("expected.safetensors").items():
            assert found[name].tobytes() == expected.tobytes(), name


def test_a_program_with_only_empty_outputs_has_no_kernel(warpsmith):
    assert compile_json(warpsmith, "-e", "y = x + 1", "x=f32[0,4]")["kernels"] == []
    assert warpsmith("compile", "-e", "y = x + 1", "x=f32[0,4]", "--emit", "sass").stdout


def compile_ptx(warpsmith, nvidia_tools, target, *source):
    """Gives the JSON, and leaves ptxas's code in k.cubin."""
    done = warpsmith("compile", *source, "--target", target, "--emit", "ptx", "-o", "k.ptx", "--json")
    subprocess.run(
        [nvidia_tools / "ptxas", "-arch", target, "--warning-as-error", "k.ptx", "-o", "k.cubin"], check=True
    )
    return json.loads(done.stdout)


def test_ptx_is_launched_from_its_json_and_gives_our_bytes(warpsmith, nvidia_tools):
    source = ["-e", "let e = exp(x * s - max(x)); y = e / sum(e)", "x=f32[?,40000]", "s=f32"]
    inputs = {"x": np.random.default_rng(1).standard_normal((2, 40000), np.float32), "s": 0.5}
    ours = launch_from(warpsmith, compile_json(warpsmith, *source, "--target", "sm_90"), inputs)
    image = compile_ptx(warpsmith, nvidia_tools, "sm_90", *source)
    assert len(image["kernels"]) > 1 and image["kernels"][0]["registers"] is None
    assert image["sha256"] == hashlib.sha256(Path("k.ptx").read_bytes()).hexdigest()
    assert launch_from(warpsmith, image, inputs)["y"].tobytes() == ours["y"].tobytes()


@pytest.mark.parametrize("target", ["sm_75", "sm_87", "sm_100", "sm_110", "sm_120", "sm_121"])
def test_ptxas_takes_our_ptx_and_contracts_nothing(warpsmith, nvidia_tools, target):
    source = ["-e", "y: bf16 = maximum(x * z + x, 0); n = -x", "x=f16[?]", "z=f32[?]"]
    if target not in TARGETS:
        assert "--emit ptx" in warpsmith.fails("WS-ISA-001", "compile", *source, "--target", target, "-o", "k.cubin")
    assert compile_ptx(warpsmith, nvidia_tools, target, *source)["target"] == target
    ptx = Path("k.ptx").read_text()
    assert f".target {target}\n" in ptx and ".param .u64 param_z" in ptx and ".ftz" not in ptx
    listing = subprocess.check_output([nvidia_tools / "nvdisasm", "-c", "k.cubin"], text=True)
    assert "FMUL" in listing and "FFMA" not in listing and "FTZ" not in listing and ".128" in listing


@pytest.mark.parametrize("target", ["sm_75", "sm_120"])
def test_ptxas_keeps_the_arithmetic_that_makes_a_nan_canonical(warpsmith, nvidia_tools, target):
    compile_ptx(warpsmith, nvidia_tools, target, "-e", "a = x * 1; b = x - 0; c = minimum(x, x)", "x=f32[1]")
    listing = subprocess.check_output([nvidia_tools / "nvdisasm", "-c", "k.cubin"], text=True)
    assert "FMUL" in listing and "FADD" in listing
    assert ("FSETP.NAN" if target == "sm_75" else "FMNMX.NAN") in listing


@pytest.mark.parametrize("target", ["sm_75", "sm_120"])
@pytest.mark.parametrize(
    "source",
    [
        ["-e", "y = tanh(x); z = sqrt(w) / w", "x=f32[?]", "w=f64[?]", "--math", "fast"],
        ["-e", "y = argmax(gather(t, i))", "t=bf16[100,576]", "i=i64[?]"],
        ["-e", "y = linear(x, w)", "x=bf16[128,256]", "w=bf16[128,256]", "--math", "fast"],
        ["-e", "y = conv2d(x, w, 1, 1)", "x=f32[1,3,16,16]", "w=f32[8,3,3,3]"],
        ["-e", "y = x", "x=f32[0]"],
    ],
)
def test_ptxas_takes_every_kind_of_kernel_for_turing_and_blackwell(warpsmith, nvidia_tools, target, source):
    compile_ptx(warpsmith, nvidia_tools, target, *source)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ([], "WS-INPUT-001"),
        (["x=f32[8x4]"], "WS-INPUT-002"),
        (["x=bf16"], "WS-INPUT-003"),
        (["f32[8]"], "WS-CLI-001"),
        (["x=f32[8]", "--target", "sm_110"], "WS-ISA-001"),
        (["x=f32[8]", "--target", "sm_70", "--emit", "ptx"], "WS-ISA-001"),
    ],
)
def test_bad_declarations_leave_no_output(warpsmith, arguments, code):
    warpsmith.fails(code, "compile", "-e", "y = x + 1", *arguments, "-o", "out")


# The language reserves the others itself.
@pytest.mark.parametrize("name", sorted({*keyword.kwlist, "length", "__debug__"} - {"and", "or", "not"}))
def test_formulas_are_python_whatever_an_input_is_called(warpsmith, name):
    x = np.arange(7, dtype=np.float32)
    for tensor, number in [("x", name), (name, f"{name}_")]:
        program = f"y = {tensor}[:{number}] + f32(iota({number})); z = -{tensor}"
        image = compile_json(warpsmith, "-e", program, f"{tensor}=f32[?]", f"{number}=i64")
        buffers = launch_from(warpsmith, image, {tensor: x, number: 3})
        assert (buffers["y"].tolist(), buffers["z"].tolist()) == ([0, 2, 4], (-x).tolist())


@pytest.mark.parametrize("name", ["length", "stride", "match", "lambda_"])
def test_a_name_that_python_can_take_stays_in_formulas(warpsmith, name):
    [kernel] = compile_json(warpsmith, "-e", f"y = iota(2 * {name})", f"{name}=i64")["kernels"]
    assert kernel["parameters"][0]["shape"] == [f"2*{name}"]
