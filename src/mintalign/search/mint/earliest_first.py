"""Expanding all tokens of the earliest frame. Their costs are final, so this needs no heap."""

import numpy as np

from mintalign.arrays import Doubles, Floats
from mintalign.native import simd
from mintalign.native.kernel import inline_step
from mintalign.scoring import TILE
from mintalign.search.mint import cache, trail
from mintalign.search.mint.bounds import row_of
from mintalign.search.mint.hashing import pair
from mintalign.search.mint.state import EXHAUSTED, FOUND, RUNNING, VISITED, Frontier, Rules, Search

_STRETCH, _MOST_STRETCHES = 1.25, 8


@inline_step
def sweep_frame(search: Search) -> int:
    control, frontier = search.control[0], search.frontier
    frame = control.frame
    _expand_non_emitting(search, frame)
    if frame == search.rules.last:
        goal = frontier.tokens[frame & 1, search.rules.goal]
        if goal.cost == np.inf:
            return EXHAUSTED
        trail.write(search.trail, control.trail_size, goal.origin, frame, goal.cost)
        return FOUND
    control.peak = max(control.peak, control.queue_open + frontier.extent[frame & 1, 0])
    count = _keep_useful(search, frame)
    if count == 0 and control.queue_open == 0:
        return EXHAUSTED
    best = _emit(search, frame, count)
    if search.rules.beam < np.inf:
        control.cutoff = _cutoff(search.frontier.emitted[:count], best, search.rules)
    _expand_emitting(search, frame, count)
    control.frame += 1
    return RUNNING


@inline_step
def offer(
    frontier: Frontier, first_emitting: int, side: int, state: int, cost: float, origin: int
) -> None:
    token, extent = frontier.tokens[side, state], frontier.extent[side]
    known, known_origin = token.cost, token.origin
    is_better = (cost < known) | ((cost == known) & (origin < known_origin))
    token.cost = cost if is_better else known
    token.origin = origin if is_better else known_origin
    if state >= first_emitting:
        frontier.listed[side, extent[0]] = state
        extent[0] += known == np.inf
    else:
        word = np.int64(state) >> 6
        frontier.marked[side, word] |= 1 << (np.int64(state) & 63)
        extent[1], extent[2] = min(extent[1], word), max(extent[2], word)


@inline_step
def take_marked(frontier: Frontier, side: int) -> int:
    """Unmark and return the lowest non-emitting state that holds a token, or -1."""
    extent, marked = frontier.extent[side], frontier.marked[side]
    while extent[1] <= extent[2]:
        bits = marked[extent[1]]
        if bits != 0:
            marked[extent[1]] = bits & (bits - 1)
            return extent[1] * 64 + simd.lowest_bit(bits)
        extent[1] += 1
    extent[1], extent[2] = len(marked), -1
    return -1


@inline_step
def _expand_non_emitting(search: Search, frame: int) -> None:
    control, rules = search.control[0], search.rules
    row, limit = _limits(search, frame)
    while True:
        state = take_marked(search.frontier, frame & 1)
        if state < 0:
            return
        if state == rules.goal and frame == rules.last:
            continue
        token = search.frontier.tokens[frame & 1, state]
        cost, token.cost = token.cost, np.inf
        if cost != VISITED:
            back = token.origin & trail.BACK_MASK
            if control.stride == 1:
                back = control.trail_size
                trail.write(search.trail, back, token.origin, frame, cost)
                control.trail_size += 1
            _offer_successors(search, state, cost, back, frame & 1, row, limit)
            control.expanded += 1


@inline_step
def _keep_useful(search: Search, frame: int) -> int:
    """Drop the tokens that were visited or cannot end in time, and ask for the others' scores."""
    tokens, listed = search.frontier.tokens[frame & 1], search.frontier.listed[frame & 1]
    count, kept = search.frontier.extent[frame & 1, 0], 0
    search.frontier.extent[frame & 1, 0] = 0
    tile, frames_left = (frame - search.window_first) // TILE, search.rules.horizon - frame
    cache.make_room(search.cache, min(count, len(search.cache.pdfs)))
    for state in listed[:count]:
        facts = search.links.states[state]
        if tokens[state].cost == VISITED or facts.frames_to_end > frames_left:
            tokens[state].cost = np.inf
        else:
            cache.want(search.cache, tile, facts.column)
            listed[kept] = state
            kept += 1
    cache.fetch_wanted(search.cache, tile)
    return kept


@inline_step
def _emit(search: Search, frame: int, count: int) -> float:
    """Add each listed token's score, and return the best total."""
    tokens, listed = search.frontier.tokens[frame & 1], search.frontier.listed[frame & 1]
    at = frame - search.window_first
    slots, lane, best = search.cache.slots[at // TILE], at & (TILE - 1), np.inf
    for index in range(count):
        state = listed[index]
        score = search.cache.values[slots[search.links.states[state].column], lane]
        cost = tokens[state].cost + score
        search.frontier.emitted[index] = cost
        best = cost if cost < best else best
    return best


@inline_step
def _cutoff(costs: Doubles, best: float, rules: Rules) -> float:
    """The beam's edge, moved out where it would leave very few tokens, as Kaldi's min-active is."""
    beam = rules.beam
    for _ in range(_MOST_STRETCHES):
        inside = 0
        for cost in costs:
            inside += cost <= best + beam
        if inside >= rules.fewest:
            break
        beam *= _STRETCH
    return best + beam


@inline_step
def _expand_emitting(search: Search, frame: int, count: int) -> None:
    control, cutoff = search.control[0], search.control[0].cutoff
    tokens, listed = search.frontier.tokens[frame & 1], search.frontier.listed[frame & 1]
    row, limit = _limits(search, frame + 1)
    leaves_record = trail.is_kept(control.stride, frame - search.rules.first, True)
    records, expanded = control.trail_size, 0
    for index in range(count):
        state, emitted = listed[index], search.frontier.emitted[index]
        token = tokens[state]
        if emitted <= cutoff:
            back = token.origin & trail.BACK_MASK
            if leaves_record:
                back = records
                trail.write(search.trail, back, token.origin, frame, token.cost)
                records += 1
            _offer_successors(search, state, emitted, back, 1 - (frame & 1), row, limit)
            expanded += 1
        token.cost = np.inf
    control.trail_size = records
    control.expanded += expanded
    if len(search.survivors) > 0:
        search.survivors[frame] = expanded


@inline_step
def _limits(search: Search, frame: int) -> tuple[Floats, float]:
    """The bound's row for tokens that enter `frame`, and the most that cost plus row may be."""
    at = frame - search.window_first
    limit = search.rules.limit - search.bound.base[at]
    if frame < search.rules.last:
        limit = min(limit, search.control[0].cutoff)
    return row_of(search.bound, at), limit


@inline_step
def _offer_successors(
    search: Search, state: int, cost: float, back: int, side: int, row: Floats, limit: float
) -> None:
    links = search.links
    for number in range(links.states[state].first_arc, links.states[state + 1].first_arc):
        arc = links.arcs[number]
        reached = cost + arc.cost
        if reached + row[arc.column] <= limit:
            origin = pair(number, back)
            offer(search.frontier, links.first_emitting, side, arc.target, reached, origin)
