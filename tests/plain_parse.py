"""The lossy deflate parse in plain Python, as an oracle for the compiled one.

It is slow, and takes one way through a row at a time, in numbers of any size. So where the two
agree, the vector code's lanes, its sliding window and its 16-bit arithmetic are right.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from kquant.engine.dither.frame import FIXED

WINDOW, LANES, LARGEST_ERROR = 32768, 16, 12000
MOST_GAIN, MOST_COST = 8192, 11616  # costs stop here, to stay within 16 bits
SETTLE, LEAD, GAP_MARGIN, LINE_ACTIVITY = 24, 3, 6, 110
FAR_LIMITS = (256, 2048, 4096, 8192, 16384, 32768)
LENGTH_BASES = [*range(3, 11), *(3 + (n << e) for e in range(1, 6) for n in range(4, 8)), 258]
DISTANCE_BASES = [1, 2, *(1 + (n << e) for e in range(14) for n in (2, 3))]


def code_of(number, bases):
    return sum(base <= number for base in bases) - 1


def log2(n):
    """In 32nds of a bit, by a parabola between powers of two."""
    whole = n.bit_length() - 1
    part = (n << 8 >> whole) - 256
    return (whole * 256 + part + (part * (256 - part) * 88 >> 16)) * 32 >> 8


class Prices:
    """What tokens cost, from fading counts of those chosen so far, in 16ths of a token."""

    def __init__(self, possible, bit):
        self.possible, self.bit, self.counts, self.fresh = possible, bit, Counter(), 0

    def count(self, length, distance, byte):
        self.fresh += 1
        if distance:
            self.counts["length", code_of(length, LENGTH_BASES)] += 16
            self.counts["distance", code_of(distance, DISTANCE_BASES)] += 16
        else:
            self.counts["literal", byte] += 16

    def update(self):
        counts = self.counts
        self.literals = [counts["literal", n] + 80 * (n in self.possible) for n in range(256)]
        self.lengths = [counts["length", n] + (64 if n < 12 else 5) for n in range(29)]
        self.distances = [counts["distance", n] + 16 for n in range(30)]
        self.symbols = sum(self.literals) + sum(self.lengths)
        kept = (4000 << 16) // (4000 + self.fresh * 2 // 3)
        self.counts, self.fresh = Counter({key: n * kept >> 16 for key, n in counts.items()}), 0

    def cost(self, count, total, extra_bits=0):
        return ((max(32, log2(total) - log2(count)) + 32 * extra_bits) * self.bit + 16) // 32

    def of_prefix(self, prefix, bits):
        """Of all the literals that begin with these bits."""
        return self.cost(
            sum(self.literals[prefix << 8 - bits :][: 1 << 8 - bits]) | 1, self.symbols
        )

    def of_distance(self, distance):
        code = code_of(distance, DISTANCE_BASES)
        return self.cost(self.distances[code], sum(self.distances), max(code // 2 - 1, 0))

    def of_match(self, distance):
        return self.cost(self.lengths[0], self.symbols) + self.of_distance(distance)

    def of_hashed_match(self, distance):
        limit = next(limit for limit in FAR_LIMITS if distance <= limit)
        return (self.of_match(limit) + self.of_match(limit * 3 // 4)) // 2


@dataclass
class Target:
    """What a pixel asks for. All but `guess` have a number for each axis."""

    guess: int
    color: list
    weight: list
    limit: list
    right: list
    down: list
    inflow: list

    def errors(self, color):
        misses = (ours - theirs for ours, theirs in zip(self.color, color, strict=False))
        return [
            (miss if abs(miss) <= limit else limit) * weight
            for miss, limit, weight in zip(misses, self.limit, self.weight, strict=False)
        ]

    def felt(self, color, carry):
        return [sum(parts) for parts in zip(self.errors(color), self.inflow, carry, strict=False)]

    def carried(self, felt, carry):
        shares = zip(felt, carry, self.right, strict=False)
        return [(old >> 1) + (error * share >> 16) for error, old, share in shares]


NOTHING = [0] * 4
PADDING = Target(0, *[NOTHING] * 6)


@dataclass
class Way:
    """A way to reach a node. Its cost is relative to the best node so far."""

    cost: float = np.inf
    carry: list = ()
    ending: tuple = ()  # its last two bytes
    length: int = 1
    distance: int = 0
    opening: int | None = None  # the price of starting a match at that distance


class Parse:
    def __init__(self, frame, rules):
        self.frame, self.rules, self.k = frame, rules, len(rules.candidates)
        self.per_byte, self.depth = rules.per_byte, 8 // rules.per_byte
        self.palette = rules.palette[:, : frame.axes].tolist()
        self.height, self.pixels = frame.locks.shape
        self.width = -(-self.pixels // self.per_byte)
        self.hash_bits = min((self.height * (self.width + 1)).bit_length() - 1, 12)
        possible = {byte for byte in range(256) if max(self.entries(byte)) < self.k}
        self.prices, self.stream, self.known = Prices(possible, rules.bit), [], {}
        self.buckets = defaultdict(list)
        self.inflow = np.zeros((self.pixels, 4), int)

    def run(self):
        """Returns the PNG's rows, each with its filter byte, and the distance of each byte."""
        distances = np.zeros((self.height, self.width + 1), int)
        for y in range(self.height):
            self.y = y
            if self.y < 4 or self.prices.fresh >= 3000:
                self.prices.update()
            self.start = len(self.stream) + 1
            self.stream += [0, *self.packed(self.frame.locked_indices[self.y].tolist())]
            shed = np.zeros((self.pixels + 1, 4), int)
            for first, stop in self.stretches():
                pixels = range(first * self.per_byte, min(stop * self.per_byte, self.pixels))
                self.targets = {x: self.target_at(x) for x in pixels}
                guesses = self.packed([target.guess for target in self.targets.values()])
                self.stream[self.start + first : self.start + stop] = guesses
                tokens = self.shortest_path(first, stop)
                self.finish(shed)
                self.account(tokens, distances[self.y, 1:])
            slanted = np.diff(shed, axis=0) * self.rules.to_left >> 16
            self.inflow = (self.inflow >> 1) + shed[:-1] + slanted
        return np.reshape(self.stream, distances.shape), distances

    def entries(self, byte):
        return [byte >> shift & (1 << self.depth) - 1 for shift in range(0, 8, self.depth)][::-1]

    def packed(self, entries):
        entries = entries + [0] * (-len(entries) % self.per_byte)
        groups = np.reshape(entries, (-1, self.per_byte))
        return (groups << np.arange(0, 8, self.depth)[::-1]).sum(axis=1).tolist()

    def stretches(self):
        """Yields the ranges of bytes between the long runs of locked pixels."""
        first = stop = 0
        for is_fixed, run in groupby(self.frame.locks[self.y] == FIXED):
            start, stop = stop, stop + len(list(run))
            gap_start = -(-start // self.per_byte) + GAP_MARGIN if start else 0
            gap_stop = stop // self.per_byte - GAP_MARGIN if stop < self.pixels else self.width
            if is_fixed and gap_stop - gap_start >= 2 * GAP_MARGIN:
                yield from [(first, gap_start)] * (first < gap_start)
                first = gap_stop
        yield from [(first, self.width)] * (first < self.width)

    def guess(self, rgba, point):
        """The nearest entry of the first colour that was like this one, while that is cached."""
        key = int(rgba.view(np.uint32)[0]) & self.rules.alike
        slot = key * 0x9E3779B1 % 2**32 >> 18
        if self.known.get(slot, [None])[0] != key:
            steps = (self.rules.by_axis.T - point)[:, : self.frame.axes]
            steps[:, 3:] *= np.float32(1e6 if point[3] == 0 else 1)
            squares = sum(np.square(steps.T))
            self.known[slot] = key, int((squares.view(np.int32) >> 8).argmin())
        return self.known[slot][1]

    def target_at(self, x):
        frame, rules, y = self.frame, self.rules, self.y
        point = frame.space.encode(frame.pixels[y, x])
        guess = self.guess(frame.pixels[y, x], point)
        if frame.locks[y, x] == FIXED:
            entry = int(frame.locked_indices[y, x])
            return Target(entry, self.palette[entry], [LARGEST_ERROR] * 4, [1] * 4, *[NOTHING] * 3)
        color, nearest = (point * rules.scale).astype(int), rules.palette[guess]
        level = (int(np.square(color - nearest).sum() + 1).bit_length() - 1) // 2
        is_grey = np.square(color[1:3]).sum() < rules.grey_reach
        terms = rules.terms.reshape(2, 16, 32, 4, 4)[int(is_grey), level, frame.activity[y, x] // 8]
        (weight, limit, right, down), inflow = terms.tolist(), self.inflow[x].tolist()
        if point[3] == nearest[3] == 0:
            weight[3], limit[3] = LARGEST_ERROR, 1
        lines = frame.pixels[y, max(x - 1, 0) : x + 2], frame.pixels[max(y - 1, 0) : y + 2, x]
        is_line = any(len(line) == 3 and (line == line[0]).all() for line in lines)
        if is_line and rules.keeps_lines and frame.activity[y, x] >= LINE_ACTIVITY:
            right = down = inflow = NOTHING
        return Target(guess, color[: frame.axes].tolist(), weight, limit, right, down, inflow)

    def key(self, number, x):
        cell, cells, light, chroma, slight, steep = self.rules.hashes[number].tolist()
        pixels = range(x * self.per_byte + 1, x * self.per_byte + 1 + cell * cells)
        colors = [self.targets.get(pixel, PADDING).color[: self.frame.axes] for pixel in pixels]
        sums, key = np.reshape(colors, (cells, cell, -1)).sum(axis=1), 0
        for axis, total in reversed(list(enumerate(sums.sum(axis=0).tolist()))):
            key = key * 263 + (total * (light, chroma, chroma, light)[axis] + 2**15 >> 16)
        for before, after in pairwise(sums[:, 0].tolist()):
            step = after - before
            key = key * 5 + (step > slight) + (step > steep) - (step < -slight) - (step < -steep)
        return number, key * 0x9E3779B1 % 2**32 >> 32 - self.hash_bits

    def advanced(self, way, pixel, entry):
        """The way after one more pixel."""
        target, color = self.targets.get(pixel, PADDING), self.palette[entry]
        felt = target.felt(color, way.carry)
        cost = way.cost + sum(error**2 >> 16 for error in felt)
        if speck := self.rules.speck:
            tint = sum(error**2 >> 16 for error in target.errors(color)[1:3])
            cost += (min(tint, LARGEST_ERROR // speck) * speck) ** 2 >> 16
        return replace(way, cost=cost, carry=target.carried(felt, way.carry))

    def literals(self, best, x):
        """All but the last pixel of the byte take their cheapest entry."""
        way, prefix = Way(0, best.carry), 0
        for place in range(self.per_byte):
            pixel, bits = x * self.per_byte + place, (place + 1) * self.depth
            choices = range(self.k)
            if self.per_byte == 1:
                choices = self.rules.candidates[self.targets[x].guess].tolist()
            ways = [self.advanced(way, pixel, entry) for entry in choices]
            prefixes = [prefix << self.depth | entry for entry in choices]
            costs = np.add(
                [w.cost for w in ways], [self.prices.of_prefix(p, bits) for p in prefixes]
            )
            way, prefix = ways[np.argmin(costs)], prefixes[np.argmin(costs)]
            way = replace(way, cost=min(way.cost, MOST_GAIN))
        found = zip(ways, costs.tolist(), prefixes, strict=True)
        return [replace(way, cost=cost, ending=(best.ending[1], byte)) for way, cost, byte in found]

    def extended(self, way, best, x, source):
        """The match after byte x, started again from the best node if that is no dearer."""
        if way.opening is None:
            return way
        if way.cost >= way.opening:
            way = replace(way, cost=way.opening, carry=best.carry, ending=best.ending, length=0)
        at = self.start + x - way.distance
        ending = self.stream[at - 1] if at else 0, self.stream[at]
        if way.distance <= 2:
            ending = way.ending[1], way.ending[-way.distance]
        for pixel, entry in enumerate(self.entries(source[at] if way.distance > 2 else ending[1])):
            way = self.advanced(way, x * self.per_byte + pixel, entry)
            way = replace(way, cost=min(way.cost, MOST_COST if self.per_byte > 1 else np.inf))
        return replace(way, ending=ending, length=way.length + 1)

    def nearby(self, first):
        stride, reach = self.width + 1, min(self.start + first, WINDOW)
        above = [d if d > 2 and stride <= reach else np.inf for d in range(stride - 7, stride + 7)]
        return [
            Way(distance=d, opening=self.prices.of_match(d)) if d <= reach else Way()
            for d in (1, 2, *above[::-1])
        ]

    def renew(self, ways, number, x):
        bucket = self.buckets[self.key(number, x)]
        for lane, way in enumerate(ways):
            distance = (self.start + x - [0, *bucket[lane::LANES]][-1]) % 2**16
            is_free = way.opening is None or way.cost + LEAD * self.rules.bit >= way.opening
            if is_free and SETTLE + 2 <= distance <= min(self.start + x, WINDOW):
                ways[lane] = Way(distance=distance, opening=self.prices.of_hashed_match(distance))

    def shortest_path(self, first, stop):
        """Viterbi's algorithm. Returns the tokens, each as the way that ends at its last byte."""
        before = [0, *self.stream][self.start + first - 1 : self.start + first + 1]
        best, nodes = Way(0, NOTHING, tuple(before)), {}
        groups = [self.nearby(first), *([Way()] * LANES for _ in self.rules.hashes)]
        # The row above is read as it was before the search, which matters in very narrow images.
        sources = [self.stream.copy(), *[self.stream] * len(self.rules.hashes)]
        for start in range(first, stop, SETTLE):
            for x in range(start, end := min(start + SETTLE, stop)):
                for number, (ways, source) in enumerate(zip(groups, sources, strict=True)):
                    if number and (x - first) % 2 == 0:
                        self.renew(ways, number - 1, x)
                    ways[:] = [self.extended(way, best, x, source) for way in ways]
                nodes[x + 1] = best = self.cheapest(self.literals(best, x), groups)
                for ways in groups:
                    ways[:] = [replace(w, cost=w.cost - min(best.cost, MOST_GAIN)) for w in ways]
            if len(self.rules.hashes) or end == stop:
                tokens = self.write_path(nodes, first, end)
            for number, x in np.ndindex(len(self.rules.hashes), end - start):
                self.buckets[self.key(number, start + x)].append(self.start + start + x)
        return tokens

    def cheapest(self, literals, groups):
        """In a tie within a lane, a literal is first and a nearby match last."""
        labelled = [(0, literals), *list(enumerate(groups, 1))[1:], (1, groups[0])]
        by_lane = defaultdict(list)
        for group, ways in labelled:
            for lane, way in enumerate(ways):
                if not group or way.length >= 3:
                    by_lane[lane].append((way.cost, group, lane, way))
        winners = [min(rivals, key=lambda rival: rival[0]) for rivals in by_lane.values()]
        return min(winners, key=lambda winner: winner[:3])[3]

    def write_path(self, nodes, first, end):
        tokens = []
        while end > first:
            tokens.insert(0, (end, nodes[end]))
            end -= nodes[end].length
        for end, way in tokens:
            for at in range(self.start + end - way.length, self.start + end):
                self.stream[at] = self.stream[at - way.distance] if way.distance else way.ending[1]
        return tokens

    def finish(self, shed):
        """Mends any pixel that is too far off, and works out the errors that go down."""
        carry = NOTHING
        for x, target in self.targets.items():
            at = self.start + x // self.per_byte
            entries = self.entries(self.stream[at])
            color = self.palette[entries[x % self.per_byte]]
            misses = np.abs(np.subtract(target.color, color))
            if self.frame.locks[self.y, x] == FIXED or (misses >= target.limit[: len(color)]).any():
                entries[x % self.per_byte], color = target.guess, self.palette[target.guess]
                [self.stream[at]] = self.packed(entries)
            felt = target.felt(color, carry)
            carry = target.carried(felt, carry)
            limited = np.clip(felt, -LARGEST_ERROR // 2, LARGEST_ERROR // 2)
            shed[x, : len(felt)] = limited * target.down[: len(felt)] >> 16

    def account(self, tokens, distances):
        for end, way in tokens:
            self.prices.count(way.length, way.distance, self.stream[self.start + end - 1])
            for x in range(end - way.length, end):
                is_copy = self.stream[self.start + x] == self.stream[self.start + x - way.distance]
                distances[x] = way.distance * is_copy
