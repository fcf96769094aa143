"""Expanding the most promising token, and moving tokens between the queue and the frontier.

Ties in priority go to the earliest frame and state. So every predecessor that ties for a token is
expanded before it, and this order chooses the same path as a sweep does.
"""

import numpy as np

from mintalign.native import simd
from mintalign.native.kernel import inline_step
from mintalign.search.mint import cache, earliest_first, hashing, heap, trail
from mintalign.search.mint.bounds import row_of
from mintalign.search.mint.hashing import pair
from mintalign.search.mint.state import FOUND, RUNNING, VISITED, Search

STATE_MASK = 0xFFFFFFFF
_FRAMES_AHEAD = 6


@inline_step
def token_at(search: Search, key: int) -> int:
    """The token's number in the queue, or 0."""
    return search.queue.numbers[hashing.find(search.queue.numbers, key)].value


@inline_step
def is_full(search: Search) -> bool:
    control, theta = search.control[0], search.rules.theta
    return control.queue_size > theta or control.heap_size > 2 * theta


@inline_step
def take_best(search: Search) -> int:
    """Pop the heap. Returns the token, or 0 if it was expanded already or cannot be yet."""
    control, rules = search.control[0], search.rules
    key = heap.pop(search.queue.heap, control.heap_size)
    control.heap_size -= 1
    number = token_at(search, key)
    token = search.queue.tokens[number]
    if not token.is_open or key >> 32 == search.window_last < rules.last:
        return 0
    token.is_open = False
    control.queue_open -= 1
    return number


@inline_step
def expand(search: Search, number: int) -> int:
    control, links, token = search.control[0], search.links, search.queue.tokens[number]
    frame, state = token.key >> 32, token.key & STATE_MASK
    if token.key == pair(search.rules.last, search.rules.goal):
        trail.write(search.trail, control.trail_size, token.origin, frame, token.cost)
        return FOUND
    frame, cost, back = leave(search, frame, state, token.cost, token.origin)
    for link in range(links.states[state].first_arc, links.states[state + 1].first_arc):
        arc = links.arcs[link]
        priority = promise(search, frame, arc.target, cost + arc.cost)
        if priority <= search.rules.limit:
            origin = pair(link, back)
            offer(search, pair(frame, arc.target), cost + arc.cost, origin, priority)
    control.peak = max(control.peak, control.queue_open)
    return RUNNING


@inline_step
def leave(
    search: Search, frame: int, state: int, cost: float, origin: int
) -> tuple[int, float, int]:
    """Record a token and pay for its frame. Returns the frame, cost and record to go on from."""
    control, is_emitting = search.control[0], state >= search.links.first_emitting
    control.expanded += 1
    back = origin & trail.BACK_MASK
    if trail.is_kept(control.stride, frame - search.rules.first, is_emitting):
        back = control.trail_size
        trail.write(search.trail, back, origin, frame, cost)
        control.trail_size += 1
    if not is_emitting:
        return frame, cost, back
    at, column = frame - search.window_first, search.links.states[state].column
    simd.prefetch(search.bound.rows, (at + _FRAMES_AHEAD) * search.bound.rows.shape[1] + column)
    return frame + 1, cost + cache.score(search.cache, at, column), back


@inline_step
def promise(search: Search, frame: int, state: int, cost: float) -> float:
    """A token's priority: the least that a whole path through it can cost."""
    rules, facts, at = search.rules, search.links.states[state], frame - search.window_first
    is_stuck = frame == rules.last and state >= search.links.first_emitting and state != rules.goal
    if is_stuck or facts.frames_to_end > rules.horizon - frame:
        return np.inf
    return cost + search.bound.base[at] + row_of(search.bound, at)[facts.column]


@inline_step
def offer(search: Search, key: int, cost: float, origin: int, priority: float) -> None:
    control, queue = search.control[0], search.queue
    slot = hashing.find(queue.numbers, key)
    if queue.numbers[slot].value == 0:
        _insert(search, slot, key, np.inf, origin, True)
    token = queue.tokens[queue.numbers[slot].value]
    if token.is_open and cost < token.cost:
        token.cost, token.origin = cost, origin
        heap.push(queue.heap, control.heap_size, priority, key)
        control.heap_size += 1
    elif token.is_open and cost == token.cost:
        token.origin = min(token.origin, origin)


@inline_step
def _insert(search: Search, slot: int, key: int, cost: float, origin: int, is_open: bool) -> None:
    control, queue, at = search.control[0], search.queue, (key >> 32) - search.window_first
    control.queue_size += 1
    control.queue_held += 1
    control.queue_open += is_open
    control.latest = max(control.latest, key >> 32)
    token = queue.tokens[control.queue_size]
    token.key, token.cost, token.origin, token.is_open = key, cost, origin, is_open
    token.slot, token.next, queue.heads[at] = slot, queue.heads[at], control.queue_size
    queue.numbers[slot].key, queue.numbers[slot].value = key, control.queue_size


@inline_step
def hand_over(search: Search) -> None:
    """Move the earliest frame's tokens and visited marks from the queue to the frontier."""
    control, queue, first_emitting = search.control[0], search.queue, search.links.first_emitting
    frame, at = control.frame, control.frame - search.window_first
    while queue.heads[at] != 0:
        token = queue.tokens[queue.heads[at]]
        state, cost = token.key & STATE_MASK, token.cost if token.is_open else VISITED
        earliest_first.offer(search.frontier, first_emitting, frame & 1, state, cost, token.origin)
        control.queue_held -= 1
        control.queue_open -= token.is_open
        queue.heads[at], token.key, token.is_open = token.next, -1, False


@inline_step
def rebuild(search: Search) -> None:
    """Close the gaps that handed-over tokens left, and make the index and heap anew."""
    control, queue = search.control[0], search.queue
    tokens = queue.tokens[1 : control.queue_size + 1]
    for token in tokens:
        queue.numbers[token.slot].value = 0
        if token.key >= 0:
            queue.heads[(token.key >> 32) - search.window_first] = 0
    control.queue_size = control.queue_held = control.queue_open = control.heap_size = 0
    for token in tokens:
        key, cost, is_open = token.key, token.cost, token.is_open
        if key >= 0:
            _insert(search, hashing.find(queue.numbers, key), key, cost, token.origin, is_open)
            if is_open:
                priority = promise(search, key >> 32, key & STATE_MASK, cost)
                heap.push(queue.heap, control.heap_size, priority, key)
                control.heap_size += 1


@inline_step
def take_back(search: Search) -> None:
    """Move the frontier's tokens into the queue."""
    frontier, frame = search.frontier, search.control[0].frame
    extent = frontier.extent[frame & 1]
    while True:
        state = earliest_first.take_marked(frontier, frame & 1)
        if state < 0:
            if extent[0] == 0:
                return
            extent[0] -= 1
            state = frontier.listed[frame & 1, extent[0]]
        token = frontier.tokens[frame & 1, state]
        cost, token.cost = token.cost, np.inf
        priority = promise(search, frame, state, cost)
        if cost != VISITED and priority <= search.rules.limit:
            offer(search, pair(frame, state), cost, token.origin, priority)
