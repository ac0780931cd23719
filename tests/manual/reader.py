"""Follows a Markdown page as a reader would: `python reader.py PAGE...` does so in the current folder.

| Block | What the reader does |
|---|---|
| `sh` | Runs it in bash. Exported variables and the working folder carry over to later blocks. |
| `python` | Runs it in the page's one interpreter. A comment after `print(...)` must be among what the block prints. |
| Any, with `title="NAME"` | Saves it as the file NAME, which a later block must use. |

The README and the guides may have no other block. A comment just before a block may say more:

| Comment | Meaning |
|---|---|
| `<!-- prints: TEXT -->` | The output has TEXT in it. |
| `<!-- fails: TEXT -->` | The block's last command or statement fails, and the output has TEXT in it. |
| `<!-- run by: FILE -->` | It is not run here, since each of its commands is a line of FILE, which CI runs. |
"""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]

# For each line of its input, it runs the file that the line names, and answers whether that went well.
INTERPRETER = """
def serve():
    import os, sys, traceback
    answers = open(int(sys.argv.pop()), "w", buffering=1)
    for line in sys.stdin:
        source = line.rstrip()
        try:
            exec(compile(open(source).read(), source, "exec"), globals())
            print("passed", file=answers)
        except Exception:
            traceback.print_exc()
            print("failed", file=answers)
globals().pop("serve")()
"""


@dataclass
class Block:
    line: int
    language: str
    title: str | None
    text: str
    notes: list[tuple[str, str]]

    def noted(self, *kinds):
        return [text for kind, text in self.notes if kind in kinds]


def blocks_of(page):
    blocks, notes = [], []
    for token in MarkdownIt().parse(page.read_text()):
        if token.type == "html_block":
            notes += re.findall(r"<!--\s*([a-z ]+): (.*?)\s*-->", token.content, re.DOTALL)
        elif token.type in ("fence", "code_block"):
            title = re.search(r'title="(.*?)"', token.info)
            language = token.info.partition(" ")[0]
            blocks.append(Block(token.map[0] + 1, language, title and title[1], token.content, notes))
            notes = []
    assert not notes, f"{page}: no block follows {notes}"
    return blocks


class Reader:
    """One shell and one interpreter, whose output goes to a file in `scratch`."""

    def __init__(self, folder, environment, scratch):
        self.environment = {**environment, "PWD": str(folder)}
        self.scratch = scratch
        self.log = (scratch / "output").open("a+", errors="replace")
        self.interpreter = None

    def start(self, command, **options):
        place = {"cwd": self.environment["PWD"], "env": self.environment}
        return subprocess.Popen(command, stdout=self.log, stderr=self.log, text=True, **place, **options)

    def sh(self, block):
        state = self.scratch / "state"
        commands = block.text
        if block.noted("fails"):
            *first, last = commands.replace("\\\n", " ").splitlines()
            commands = "\n".join([*first, f"if {last}\nthen echo It did not fail.; exit 1; fi\n"])
        script = f"{commands}env -0 >{state}"
        if self.start(["bash", "-eo", "pipefail", "-c", script], stdin=subprocess.DEVNULL).wait() != 0:
            return False
        self.environment = dict(each.split("=", 1) for each in state.read_text().split("\0") if each)
        return True

    def python(self, block):
        if self.interpreter is None:
            ours, theirs = os.pipe()
            command = ["python", "-u", "-c", INTERPRETER, str(theirs)]
            self.interpreter = self.start(command, stdin=subprocess.PIPE, pass_fds=[theirs])
            os.close(theirs)
            self.answers = os.fdopen(ours)
        source = self.scratch / f"block_at_line_{block.line}.py"
        source.write_text(block.text)
        print(source, file=self.interpreter.stdin, flush=True)
        return self.answers.readline() == ("failed\n" if block.noted("fails") else "passed\n")

    def run(self, block):
        """Gives whether the block went as the page says, and its output."""
        self.log.truncate(0)
        went_well = self.sh(block) if block.language == "sh" else self.python(block)
        self.log.seek(0)
        return went_well, self.log.read()

    def close(self):
        if self.interpreter is not None:
            self.interpreter.communicate()
            self.answers.close()
        self.log.close()


def commands_in(text):
    return {line.partition("  #")[0].strip() for line in text.splitlines()}


def follow(page, folder, environment):
    blocks = blocks_of(page)
    runs_everything = page.name == "README.md" or page.parent.name == "guides"
    with tempfile.TemporaryDirectory() as scratch:
        reader = Reader(folder, environment, Path(scratch))
        try:
            for index, block in enumerate(blocks):
                where = f"{page}:{block.line}"
                is_run = block.language in ("sh", "python") and not block.title and not block.noted("run by")
                heeded = block.noted("prints", "fails") if is_run else block.noted("run by")
                assert len(heeded) == len(block.notes), f"{where}: a comment before this block has no effect"
                if block.noted("run by"):
                    [file] = block.noted("run by")
                    assert commands_in(block.text) <= commands_in((ROOT / file).read_text()), f"{where}: not in {file}"
                elif block.title:
                    file = Path(reader.environment["PWD"], block.title)
                    later = "".join(each.text for each in blocks[index + 1 :])
                    assert ("cmake" if file.name == "CMakeLists.txt" else file.stem) in later, f"{where}: never used"
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_text(block.text)
                elif is_run:
                    went_well, output = reader.run(block)
                    assert went_well, f"{where}: it did not go as the page says:\n{output}"
                    for text in heeded + re.findall(r"^ *print\(.*\)  # (.*)", block.text, re.MULTILINE):
                        assert text in output, f"{where}: no {text!r} in:\n{output}"
                else:
                    assert not runs_everything, f"{where}: nothing runs this block"
        finally:
            reader.close()


if __name__ == "__main__":
    for name in sys.argv[1:]:
        follow(Path(name).resolve(), Path.cwd(), os.environ)
