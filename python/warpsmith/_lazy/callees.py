"""Reads from a function's bytecode which globals it only calls, as in `helper(x)` or `np.zeros(3)`."""

import dis
import functools
from collections.abc import Iterator
from types import CodeType

# A global's name, and then those of the attributes that are taken from it in turn.
Path = tuple[str, ...]

_JUMPS = frozenset(dis.hasjrel + dis.hasjabs)


def with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_nested(constant)


def owners_of(path: Path) -> list[Path]:
    """For `a.b.c` they are `a` and `a.b`."""
    return [path[:end] for end in range(1, len(path))]


def _use_at(start: int, instructions: list[dis.Instruction], places: dict[int, int]) -> tuple[Path, bool]:
    """The path that is loaded there, and whether the instruction that takes it from the stack is its own call."""
    path: Path = ()
    place, depth, is_loading = start, 0, True
    while place < len(instructions):
        each = instructions[place]
        place += 1
        if each.opname == "EXTENDED_ARG":
            continue
        # Every way through an expression leaves the same depth, so this takes the shortest.
        jumps = each.opcode in _JUMPS and places[each.argval] >= place
        depth += dis.stack_effect(each.opcode, each.arg, jump=jumps)
        is_loading = is_loading and (not path or each.opname in ("LOAD_ATTR", "LOAD_METHOD"))
        if is_loading:
            path += (each.argval,)
        elif depth <= 1:
            return path, depth == 1 and each.opname.startswith("CALL")
        elif jumps:
            place = places[each.argval]
    return path, False


@functools.lru_cache(maxsize=1024)
def callees(code: CodeType) -> frozenset[Path]:
    """These are only called, and their owners only give attributes, so the code cannot tell a stand-in for either."""
    uses = set()
    for each in with_nested(code):
        instructions = list(dis.get_instructions(each))
        places = {instruction.offset: place for place, instruction in enumerate(instructions)}
        starts = (place for place, instruction in enumerate(instructions) if instruction.opname == "LOAD_GLOBAL")
        uses |= {_use_at(start, instructions, places) for start in starts}
    values = {path for path, is_called in uses if not is_called}
    owners = {owner for path, _ in uses for owner in owners_of(path)}
    return frozenset(path for path, _ in uses if path not in owners and values.isdisjoint((path, *owners_of(path))))
