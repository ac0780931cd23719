"""Installs the build tree, moves the result elsewhere, and uses it as a separate project would."""

import json
import re
import shutil
import subprocess

import pytest


def run(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory, build):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def examples(tmp_path_factory, root, prefix):
    """Both example projects, built strictly, beside headers of the user's own that are named like ours."""
    folder = tmp_path_factory.mktemp("examples")
    for header in (root / "src").rglob("*.h"):
        decoy = folder / "decoys" / header.relative_to(root / "src")
        decoy.parent.mkdir(parents=True, exist_ok=True)
        decoy.write_text("#error This is the user's own header.\n")
    flags = f"-I{folder / 'decoys'} -Wall -Wpedantic -Werror"
    for language, setting in [("c", f"C_FLAGS={flags} -std=c99"), ("cpp", f"CXX_FLAGS={flags}")]:
        source, build = root / "examples" / language, folder / language
        run("cmake", "-GNinja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_{setting}")
        run("cmake", "--build", build)
    return folder


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_first_steps_gives_relu2_and_the_installed_programs_cubin(examples, prefix, language):
    lines = run(examples / language / "first_steps").splitlines()
    assert lines[:4] == ["0", "0.25", "4", "9"]
    command = [
        "compile",
        "-e",
        "y = relu2(x)",
        "x=f32[4096]",
        "--target",
        "sm_86",
        "--json",
        "-o",
        examples / "relu2.cubin",
    ]
    assert lines[4].endswith(json.loads(run(prefix / "bin/warpsmith", *command))["sha256"])


def test_a_kernel_from_the_builder_runs_on_the_emulator(examples):
    output = run(examples / "cpp/own_kernel")
    assert "STG.E" in output
    assert output.endswith("\n2 4 6 8\n")


def test_an_error_from_the_library_is_caught_by_its_type(examples, tmp_path):
    command = [examples / "cpp/continue_text", tmp_path, "An empty folder is no model"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr[:9]) == (2, "error[WS-")


@pytest.mark.parametrize("name", ["plain", "with a space"])
def test_exec_finds_its_libraries_wherever_the_prefix_is(prefix, build, nvidia_tools, tmp_path, name):
    shutil.copytree(prefix, tmp_path / name, ignore=shutil.ignore_patterns("include", "libwarpsmith.so*"))
    assert run(tmp_path / name / "bin/warpsmith", "exec", build / "tests/exec/calls", "symbols") == "passed\n"


def test_the_headers_include_only_each_other_and_the_standard_library(prefix):
    assert [path.name for path in (prefix / "include").iterdir()] == ["warpsmith"]
    for header in (prefix / "include").rglob("*.h"):
        for name in re.findall(r'^\s*#\s*include\s*[<"](.*)[>"]', header.read_text(), re.MULTILINE):
            assert re.fullmatch(r"[a-z_]+|std\w+\.h", name) or (prefix / "include" / name).is_file(), (header, name)


def test_the_prefix_needs_no_build_folder_and_the_library_exports_no_dependency(prefix, build):
    [library] = prefix.glob("lib*/**/libwarpsmith.so")
    for binary in [library, prefix / "bin/warpsmith", *prefix.glob("lib*/**/libwarpsmith-cuda.so")]:
        loaded = run("ldd", binary)
        assert "not found" not in loaded and f"{build.resolve()}/" not in loaded, loaded
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert "warpsmith_program_run@@WARPSMITH" in exported
    assert [name for name in exported if "warpsmith" not in name.lower()] == []


def test_the_library_exports_what_the_headers_declare_and_no_inner_layer(build, prefix, tmp_path):
    [library] = prefix.glob("lib*/**/libwarpsmith.so")
    source = tmp_path / "all.cpp"
    source.write_text("".join(f'#include "{header}"\n' for header in prefix.glob("include/warpsmith/*.h")))
    dump = ["-fsyntax-only", "-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=warpsmith"]
    tree = run("clang++", "-std=c++20", f"-I{prefix / 'include'}", *dump, source)
    declared = set(re.findall(r'"mangledName": "(\w+)"', tree))

    def symbols(kinds, *options):
        return set(re.findall(rf" [{kinds}] ([^@\s]+)", run("nm", "--defined-only", *options)))

    # An inline function is weak in the layers' archives, and the user compiles a copy of it.
    defined = symbols("TDBR", *build.glob("src/**/libwarpsmith_*.a"))
    exported = symbols("A-Za-z", "--dynamic", library)
    assert len(declared & defined) > 200
    missing = (declared & defined) - exported
    assert not missing, "cmake/exports.map lacks:\n" + run("c++filt", *missing)
    inner = re.compile(r"_ZNK?9warpsmith\d+(cpu|ops|kernels|runtime|driver|tokenizer|errors)\d")
    assert list(filter(inner.match, exported)) == []


def test_a_parent_project_gets_the_public_headers_and_keeps_its_own_settings(tmp_path, root):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(parent LANGUAGES CXX)
        add_subdirectory("{root}" warpsmith EXCLUDE_FROM_ALL)
        add_executable(parent "{root}/examples/cpp/first_steps.cpp")
        target_link_libraries(parent PRIVATE warpsmith::warpsmith)
    """)
    build = tmp_path / "build"
    run("cmake", "-GNinja", "-S", tmp_path, "-B", build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    run("cmake", "--build", build, "--target", "warpsmith_headers")
    commands = json.loads((build / "compile_commands.json").read_text())
    [parent] = [each["command"] for each in commands if each["file"].endswith("first_steps.cpp")]
    assert re.findall(r" -[IOWf]\S+", parent) == [f" -I{build}/warpsmith/include"]
    assert (build / "warpsmith/include/warpsmith/detail/runtime/program.h").is_file()
    assert all(" -O" in each["command"] for each in commands if each["command"] != parent)
