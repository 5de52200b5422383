"""Backtracking over indexes.

A plan has a row, or step, for each literal. A step starts with its index's header, then says how
its result may be remembered, then has (term, least code, greatest code) for each argument in the
index's order. A term is a register, or the constant with code c as -1 - c.
"""

import numpy as np
from numpy.typing import NDArray

from graphstack.engine.compiled import kernel, subroutine

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float64]

STARTS, COLUMNS, FACTS, STRIDE, BOUND, WIDTH = range(6)
FIRST_MATCH = 6  # nothing later reads what this step binds
ANY_FACT = 7  # every fact that agrees with the bound arguments matches
FRONTIER = 8  # three registers that decide whether this and the later steps succeed
TERMS = 11
FRONTIER_SIZE = TERMS - FRONTIER
NO_FRONTIER = -1
REPEATED = -1  # as a least code: the register was bound earlier in the same literal
COUNT, TOTAL, LEAST, GREATEST = range(4)


@subroutine
def locate(step: Ints, codes: Ints, world: int, registers: Ints) -> tuple[int, int]:
    """The range of facts that agree with the step's bound arguments."""
    slot = np.int64(world) * step[STRIDE]
    if step[BOUND]:
        term = step[TERMS]
        slot += registers[term] if term >= 0 else -1 - term
    start, end = np.int64(codes[step[STARTS] + slot]), np.int64(codes[step[STARTS] + slot + 1])
    for place in range(1, step[BOUND]):
        if start == end:
            break
        term = step[TERMS + 3 * place]
        wanted = registers[term] if term >= 0 else -1 - term
        column = step[COLUMNS] + place * np.int64(step[FACTS])
        start = _first_at_least(codes, column, start, end, wanted)
        if start == end or codes[column + start] != wanted:
            return start, start
        end = _first_at_least(codes, column, start + 1, end, wanted + 1)
    return start, end


@subroutine
def _first_at_least(codes: Ints, column: int, start: int, end: int, wanted: int) -> int:
    while start < end:
        middle = (start + end) >> 1
        if codes[np.uint64(column + middle)] < wanted:
            start = middle + 1
        else:
            end = middle
    return start


@subroutine
def _bind(step: Ints, codes: Ints, fact: int, registers: Ints) -> bool:
    for place in range(step[BOUND], step[WIDTH]):
        code = codes[step[COLUMNS] + place * np.int64(step[FACTS]) + fact]
        at = TERMS + 3 * place
        if step[at + 1] == REPEATED:
            if registers[step[at]] != code:
                return False
        elif step[at + 1] <= code <= step[at + 2]:
            registers[step[at]] = code
        else:
            return False
    return True


@subroutine
def _subgoal(
    plan: Ints, depth: int, world: int, registers: Ints, size: int
) -> tuple[int, int, int]:
    """A slot in the memo, and two words that identify the rest of the proof exactly."""
    high = (np.int64(world) * len(plan) + depth) << 31 | registers[plan[depth, FRONTIER]]
    low = np.int64(registers[plan[depth, FRONTIER + 1]]) << 31
    low |= registers[plan[depth, FRONTIER + 2]]
    mixed = (high * 0x2545F4914F6CDD1D + low) * 0x5851F42D4C957F2D
    return (mixed >> 40) & (size - 1), high, low


@subroutine
def solve(
    plan: Ints,
    codes: Ints,
    world: int,
    registers: Ints,
    ranges: Longs,
    memo: Longs,
    solutions: Ints,
    limit: int,
    max_steps: int,
    values: Floats,
    measured: int,
    result: Floats,
) -> int:
    """Find up to `limit` solutions for the example in `registers`; return the steps taken.

    `result` gets their count and, unless `measured` is negative, the total, least and greatest of
    `values` at that register. The first ones are copied to `solutions`. A `memo` that is not empty
    remembers which subgoals succeed, and is only for a limit of one.
    """
    count, total, least, greatest = 0, 0.0, np.inf, -np.inf
    depth, entering, steps = 0, True, 0
    counting = limit > 1 and measured < 0 and not len(solutions)
    while depth >= 0 and steps <= max_steps:
        steps += 1
        solved = depth == len(plan)
        if entering and not solved and len(memo) and plan[depth, FRONTIER] != NO_FRONTIER:
            slot, high, low = _subgoal(plan, depth, world, registers, len(memo))
            if memo[slot, 0] == high and memo[slot, 1] >> 1 == low:
                solved = memo[slot, 1] & 1 == 1
                if not solved:
                    depth, entering = depth - 1, False
                    continue
        if solved:
            if count < len(solutions):
                for register in range(len(registers)):
                    solutions[count, register] = registers[register]
            if measured >= 0:
                value = values[registers[measured]]
                total, least, greatest = total + value, min(least, value), max(greatest, value)
            count += 1
            if count >= limit:
                for above in range(depth if len(memo) else 0):
                    if plan[above, FRONTIER] != NO_FRONTIER:
                        slot, high, low = _subgoal(plan, above, world, registers, len(memo))
                        memo[slot, 0], memo[slot, 1] = high, low << 1 | 1
                break
            depth, entering = depth - 1, False
            continue
        step = plan[depth]
        if entering:
            fact, end = locate(step, codes, world, registers)
            if counting and depth == len(plan) - 1 and step[ANY_FACT]:
                count = min(count + end - fact, limit)
                depth, entering = depth - 1 if count < limit else -1, False
                continue
        else:
            fact, end = ranges[depth, 0], ranges[depth, 1]
        while fact < end and not _bind(step, codes, fact, registers):
            fact += 1
            steps += 1
        entering = fact < end
        if entering:
            ranges[depth, 0] = end if limit == 1 and step[FIRST_MATCH] else fact + 1
            ranges[depth, 1] = end
            depth += 1
        else:
            if len(memo) and step[FRONTIER] != NO_FRONTIER:
                slot, high, low = _subgoal(plan, depth, world, registers, len(memo))
                memo[slot, 0], memo[slot, 1] = high, low << 1
            depth -= 1
    result[COUNT], result[TOTAL], result[LEAST], result[GREATEST] = count, total, least, greatest
    return steps


@kernel
def solve_rows(
    plan: Ints,
    codes: Ints,
    rows: Ints,
    members: Longs,
    registers: Ints,
    ranges: Longs,
    memo: Longs,
    solutions: Ints,
    limit: int,
    max_steps: int,
    values: Floats,
    measured: int,
    results: Floats,
) -> int:
    """Solve the members in turn until `max_steps` are spent; return how many were finished.

    Their solutions go into `solutions` one after another, as far as there is room.
    """
    written = 0
    for done in range(len(members)):
        row = members[done]
        for place in range(1, rows.shape[1]):
            registers[place - 1] = rows[row, place]
        max_steps -= solve(
            plan, codes, np.int64(rows[row, 0]), registers, ranges, memo, solutions[written:],
            limit, max_steps, values, measured, results[done],
        )  # fmt: skip
        if max_steps < 0:
            return done
        written = min(written + int(results[done, COUNT]), len(solutions))
    return len(members)
