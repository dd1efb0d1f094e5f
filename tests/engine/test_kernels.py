"""Each compiled loop against a plain version of it."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import photo_like, read, soft_disc

from kquant.engine._kernels import kernels
from kquant.engine.animation.entry_guesser import EntryGuesser
from kquant.engine.animation.lossy_lzw import LzwRules
from kquant.engine.animation.motion import Likeness, levels_apart
from kquant.engine.cluster.nearest import nearest, squared_distances, sums_by_label
from kquant.engine.color.exact import assign_exact, first_colors
from kquant.engine.color.spaces import OKLAB, RGB, mixing_space
from kquant.engine.dither import direct_binary_search, error_diffusion, ordered
from kquant.engine.dither.candidates import CandidateTable, all_candidates, nearest_candidates
from kquant.engine.dither.frame import EDGE, FIXED, FREE, DitherFrame
from kquant.engine.dither.hvs_filter import NARROW, WIDE, blur_taps
from kquant.engine.dither.nearest_entry import nearest_entries
from kquant.engine.images import IndexedImage, overlay, pack
from kquant.engine.metrics import distortion
from kquant.engine.metrics.activity import importance_by_level, measure_activity
from kquant.engine.palette.fitting import Palette
from kquant.engine.palette.histogram import sample_histogram
from kquant.engine.params import params_for
from kquant.engine.patches import FIRST_STRING, RESTART, SKIP
from kquant.options import Options


@pytest.fixture
def random():
    return np.random.default_rng(7)


def colors(random, *shape):
    return random.integers(0, 256, (*shape, 4), dtype=np.uint8)


@pytest.mark.parametrize("space", [OKLAB, RGB, mixing_space(np.eye(4, dtype=np.uint8) * 255, True)])
def test_conversion_and_its_inverse(space, random):
    rgba = colors(random, 1000)
    cones = space.levels[rgba[:, :3]] @ space.to_cones.T
    axes = (np.cbrt(cones + 0.0038) if space.compress else cones) @ space.to_axes.T - space.middle
    alpha = rgba[:, 3:] / 255
    expected = np.hstack([alpha * axes, (alpha - 1) * space.span])
    assert np.allclose(space.encode(rgba), expected, atol=2e-4 * space.span)
    rgba[:, 3] = 255
    assert (space.decode(space.encode(rgba)) == rgba).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("dimensions", "k"), [(1, 1), (3, 5), (3, 256), (4, 33), (9, 40)])
def test_nearest(dtype, dimensions, k, random):
    # Whole numbers make ties, and sorted points let the search skip centres.
    points = np.sort(random.integers(0, 20, (501, dimensions)), axis=0).astype(dtype)
    centers = random.integers(0, 20, (k, dimensions)).astype(dtype)
    squares = ((points[:, None] - centers) ** 2).sum(axis=2)
    labels, distances = nearest(points, centers)
    assert (labels == squares.argmin(axis=1)).all()
    assert (distances == squares.min(axis=1)).all()


@pytest.mark.parametrize("dimensions", [2, 3, 4])
def test_sums_moments_and_cuts(dimensions, random):
    points, weights = random.normal(size=(200, dimensions)), random.random(200)
    labels = random.integers(0, 5, 200, dtype=np.int32)
    members = np.eye(5)[labels]
    assert np.allclose(sums_by_label(points, labels, 5), members.T @ points)

    rows, moments = np.insert(points, 0, 1, axis=1), np.zeros((5, dimensions + 1, dimensions + 1))
    kernels.moments(points, weights, labels, moments)
    expected = np.einsum("nk,n,ni,nj->kij", members, weights, rows, rows)
    expected[:, 1:, 0] = 0
    assert np.allclose(moments, expected)

    means, normals = random.normal(size=(2, 5, dimensions))
    far_side = np.array([5, 1, 6, 3, 4], np.int32)
    is_beyond = ((points - means[labels]) * normals[labels]).sum(axis=1) > 0
    expected = np.where(is_beyond, far_side[labels], labels)
    kernels.cut(points, means, normals, far_side, labels)
    assert (labels == expected).all()


def test_listing_and_assigning_colours(random):
    pixels = colors(random, 3000) // 64
    in_order = list(dict.fromkeys(pack(pixels).tolist()))
    for limit in (10, 1000):
        assert pack(first_colors(pixels, limit)).tolist() == in_order[:limit]
    indices, marks = np.full(3000, 99, np.uint8), np.ones(3000, np.uint8)
    assign_exact(pixels, pixels[[0, 1, 0]], np.array([7, 8, 9], np.uint8), indices, marks, 0)
    entries = {in_order[0]: 7, in_order[1]: 8}
    assert indices.tolist() == [entries.get(string, 99) for string in pack(pixels).tolist()]
    assert (marks == (indices == 99)).all()


def test_a_tally_of_every_run_is_the_exact_histogram():
    random = np.random.default_rng(0)
    colors = random.integers(0, 256, (40, 4), np.uint8) * (np.arange(40) > 0)[:, None]
    picks = np.repeat(random.integers(0, 40, 900), random.choice([1, 1, 2, 3, 50], 900))[:6000]
    pixels = colors.astype(np.uint8)[picks.reshape(60, 100)]
    activity = (random.integers(1, 256, (60, 100)) * (np.arange(100) < 40)).astype(np.uint8)
    histogram = sample_histogram(pixels, activity, 6000, 0)
    assert histogram.transparent_count == np.count_nonzero(picks == 0)
    assert len(histogram.colors) == 39
    for color, count, _, flat, importance, _ in zip(*histogram[:-1], strict=True):
        levels = activity[(pixels == color).all(axis=2)]
        assert (count, flat) == (len(levels), np.count_nonzero(levels == 0))
        assert importance == pytest.approx(importance_by_level()[levels].sum(), rel=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_a_sample_keeps_the_true_count_of_every_cell_and_of_lines(seed):
    pixels = np.random.default_rng(seed).integers(0, 64, (200, 300, 4), np.uint8) | np.uint8(128)
    pixels[17, 5], pixels[40:190, 9], pixels[195] = 255, 200, 220
    histogram = sample_histogram(pixels, np.ones((200, 300), np.uint8), 2000, seed)
    assert 2000 < len(histogram.colors) < 3000
    assert histogram.counts.sum() == pytest.approx(60_000)
    is_added = histogram.colors[:, 0] >= 200
    assert histogram.counts[is_added].tolist() == pytest.approx([150, 300, 1])
    assert histogram.line_counts[is_added].tolist() == pytest.approx([150, 300, 0], rel=0.05)


def test_counting_and_renumbering_entries(random):
    indices, numbers = random.integers(0, 256, (2, 777), dtype=np.uint8)
    counts = distortion.entry_counts(IndexedImage(colors(random, 256), indices))
    assert (counts == np.bincount(indices, minlength=256)).all()
    expected = numbers[indices]
    kernels.renumber(indices, numbers)
    assert (indices == expected).all()


@pytest.mark.parametrize("lag", [1, 2])
def test_counting_pairs(lag, random):
    indices, expected = random.integers(0, 6, (9, 31), dtype=np.uint8), np.zeros((6, 6))
    np.add.at(expected, (np.hstack([indices[:, :lag], indices[:, :-lag]]), indices), 1)
    assert (distortion.pair_counts(indices, 6, lag) == expected).all()


@pytest.mark.parametrize("is_opaque", [True, False])
def test_psnr_is_over_black_and_white(is_opaque, random):
    pair = colors(random, 2, 50, 100)
    pair[..., 3] |= 255 * is_opaque
    alpha = pair[..., 3:] / 255
    errors = [np.subtract(*(pair[..., :3] * alpha + ground * (1 - alpha))) for ground in (0, 255)]
    assert distortion.psnr_from_mse(distortion.mse(*pair)) == pytest.approx(
        10 * np.log10(255**2 / np.mean(np.square(errors)))
    )


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (300, 250)])
def test_texture(shape):
    pixels = read(soft_disc(photo_like(*shape)))[0]
    alpha = pixels[..., 3].astype(int)
    luma = ((pixels[..., :3] @ [2, 5, 1] >> 3) * alpha + 64 * (255 - alpha) + 255) >> 8
    variance = sliding_window_view(np.pad(luma, 2, "edge"), (5, 5)).var(axis=(2, 3))
    fraction, exponent = np.frexp(np.rint(1 + 625 * variance))
    assert (measure_activity(pixels, 2) == 8 * exponent + (16 * fraction) // 1 - 16).all()


def make_frame(random, k, has_alpha, space=OKLAB):
    rgb = photo_like(14, 19)
    pixels = read(soft_disc(rgb) if has_alpha else rgb)[0]
    palette = random.permutation(np.unique(pixels.reshape(-1, 4), axis=0))[:k]
    palette[0, 3] = 255
    locks = np.zeros((14, 19), np.uint8)
    locks[3, 4:9] = FIXED
    indices = nearest_entries(pixels.reshape(-1, 4), space.encode(palette), space).reshape(14, 19)
    return DitherFrame(
        pixels, measure_activity(pixels), locks, indices, space, 3 + has_alpha
    ), palette


def make_table(random, palette, lag):
    points = OKLAB.encode(palette)
    bits = random.integers(0, 60, (len(points), len(points)), dtype=np.uint8)
    speckle = np.array([3, 9, 6, 3], np.float32)
    weights = random.uniform(0.5, 1, (3, 256, 4)).astype(np.float32)
    weights[FIXED] = 0
    return CandidateTable(points, nearest_candidates(points), bits, lag, 2e-6, speckle, weights)


def errors_of(frame, table, y, x, entries):
    color = frame.space.encode(frame.pixels[y, x]).astype(float)
    errors = table.weights[frame.locks[y, x], frame.activity[y, x]] * (
        table.points[entries] - color
    )
    return errors * [1, 1, 1, 1e6 if color[3] == 0 else 1]


def assert_least(costs, entries, chosen):
    """Float rounding may settle a near tie either way."""
    assert costs[list(entries).index(chosen)] <= costs.min() * 1.001 + 1e-9


@pytest.mark.parametrize(("k", "is_exhaustive"), [(5, False), (40, False), (40, True)])
@pytest.mark.parametrize("has_alpha", [False, True])
def test_diffusion(k, is_exhaustive, has_alpha, random):
    frame, palette = make_frame(random, k, has_alpha)
    table = make_table(random, palette, lag=2)
    if is_exhaustive:
        table = replace(table, candidates=all_candidates(k))
    guesses = nearest(OKLAB.encode(frame.pixels).reshape(-1, 4), table.points)[0].reshape(14, 19)
    before = frame.locked_indices
    result = error_diffusion.diffuse(
        frame, table, 1, 0.8, np.full(4, 0.04), 0.01, None if is_exhaustive else 1
    )

    carried = np.zeros((15, 21, 4))
    for y, x in np.ndindex(14, 19):
        chosen = result[y, x]
        if frame.locks[y, x]:
            assert chosen == before[y, x]
            continue
        entries = np.arange(k) if is_exhaustive else table.candidates[guesses[y, x]]
        errors, carry = errors_of(frame, table, y, x, entries), carried[y, x + 1]
        wanted = carry + np.array([0.01 * (2 * ordered.bayer(4)[y % 4, x % 4] - 1), 0, 0, 0])
        bits = 2.0 * table.pair_bits[result[y, x - 2] if x >= 2 else 0, entries]
        costs = ((errors - wanted) ** 2).sum(axis=1) + (errors**2 @ table.speckle) ** 2
        assert_least(costs + table.rd_lambda * bits, entries, chosen)
        left = 0.8 / 16 * np.clip(carry - errors_of(frame, table, y, x, chosen), -0.04, 0.04)
        carried[y, x + 2] += 7 * left
        carried[y + 1, x : x + 3] += np.outer([3, 5, 1], left)


def eye_matrix(hvs):
    """K for each axis, with a middle value of 1."""
    offsets = np.arange(-WIDE, WIDE + 1)

    def blur(sigma, radius):
        side = np.exp(-0.5 * (offsets / sigma) ** 2) * (np.abs(offsets) <= radius)
        return np.outer(side, side)[..., None] / side.sum() ** 2

    share = np.array([hvs.light_narrow, hvs.chroma_narrow])[[0, 1, 1, 0]]
    matrix = share * blur(hvs.narrow_sigma, NARROW) + (1 - share) * blur(hvs.wide_sigma, WIDE)
    matrix[WIDE, WIDE] += np.array([hvs.light_tap, hvs.chroma_tap])[[0, 1, 1, 0]]
    return matrix / matrix[WIDE, WIDE]


@pytest.mark.parametrize(("k", "lag"), [(5, 2), (40, 1)])
@pytest.mark.parametrize("has_alpha", [False, True])
def test_a_sweep(k, lag, has_alpha, random):
    frame, palette = make_frame(random, k, has_alpha)
    table, hvs = make_table(random, palette, lag), params_for(Options(), k).hvs
    indices, result = frame.locked_indices.copy(), frame.locked_indices.copy()
    matrix = eye_matrix(hvs)
    sums = direct_binary_search._sweep(frame, table, blur_taps(hvs)[0], result, 1, with_sums=True)
    assert (result != indices).any()

    weights, points = table.weights[frame.locks, frame.activity], OKLAB.encode(frame.pixels)
    expected = np.zeros((k, 2, 4))

    def seen_at(y, x):
        errors = weights * (table.points[indices] - points)
        window = np.pad(errors, ((WIDE, WIDE), (WIDE, WIDE), (0, 0)))[y:, x:][: 2 * WIDE + 1]
        return errors[y, x], (matrix * window[:, : 2 * WIDE + 1]).sum(axis=(0, 1))

    for y, x in np.ndindex(14, 19):
        chosen = result[y, x]
        if frame.locks[y, x]:
            assert chosen == indices[y, x]
            continue
        entries = table.candidates[indices[y, x]]
        errors, (error, seen) = errors_of(frame, table, y, x, entries), seen_at(y, x)
        beside = indices[y, [x - lag if x >= lag else x, x + lag if x + lag < 19 else x]]
        bits = table.pair_bits[beside][:, entries].sum(axis=0)
        costs = ((errors - error + seen) ** 2).sum(axis=1) + (errors**2 @ table.speckle) ** 2
        assert_least(costs + table.rd_lambda * bits, entries, chosen)
        indices[y, x] = chosen
        error, seen = seen_at(y, x)
        stiffness = 2 * (error**2 @ table.speckle) * table.speckle
        expected[chosen, 0] += weights[y, x] * (seen + stiffness * error)
        expected[chosen, 1] += weights[y, x] ** 2 * (matrix.sum(axis=(0, 1)) + 3 * stiffness)
    assert np.allclose(sums, expected, rtol=1e-3, atol=1e-4)


def lzw_strings(codes):
    """Decodes a patch's codes. Yields each string, with those that were known before it."""
    for code in codes.tolist():
        if code == RESTART:
            known, last = [], ()
            continue
        choices = [*known, last + last[:1]] if last else []
        string = (code,) if code <= SKIP else choices[code - FIRST_STRING]
        yield string, choices
        known, last = [*known, last + string[:1]] if last else [], string


@pytest.mark.parametrize(("k", "skips"), [(5, False), (5, True), (40, True)])
@pytest.mark.parametrize("has_alpha", [False, True])
@pytest.mark.parametrize("leeway", [10, 255])
def test_lzw_codes_decode_to_the_indices_and_each_was_the_best(k, skips, has_alpha, leeway, random):
    frame, palette = make_frame(random, k, has_alpha)
    frame.locks[8, 2:12] = EDGE
    table, indices = make_table(random, palette, lag=1), frame.locked_indices
    beneath = np.roll(indices, 2, axis=1) if skips else np.full(indices.shape, -1)
    emphasis, flicker_prices = random.uniform(0.5, 1.5, (2, *indices.shape)).astype(np.float32)
    shares = random.uniform(0.1, 0.4, (7, 4)).astype(np.float32)
    shares[-1] *= 20
    right, down_left, down, limit, square, speck, cast_price = shares
    rules = LzwRules(
        *(shares, palette, indices, emphasis, flicker_prices, palette[beneath]),
        *(k if skips else None, 0.02, leeway),
        period=30,
        most_saved=2,
        patience=np.inf,
        learning=0.1,
    )
    result = np.where(indices == beneath, k, indices).astype(np.uint8)
    codes = np.zeros(2 * result.size, np.uint16)
    codes = codes[: kernels.lossy_lzw(frame, table, rules, result, codes)]
    assert (np.where(result == k, beneath, result) != indices).any()
    assert list(np.flatnonzero(codes == RESTART)[:2]) == [0, 31]

    def cost_and_errors(string, passed):
        cost, errors = 0, [passed[-1]]
        for at, symbol in enumerate(string, len(passed) - 19):
            y, x = divmod(at, 19)
            entries = [beneath[y, x] if symbol == SKIP else symbol, indices[y, x], beneath[y, x]]
            off = np.abs(palette[entries] - frame.pixels[y, x].astype(int)).max(axis=1)
            lock = frame.locks[y, x]
            is_moved = lock == FIXED and entries[0] != entries[1]
            if is_moved or off[0] > max(leeway, off[1] + leeway // 2):
                return np.inf, None
            error, _, canvas = errors_of(frame, table, y, x, entries)
            above = down * passed[at] + down_left * passed[at + 1] if at + 1 < len(passed) else 0
            whole = error + (lock == FREE) * (above + right * errors[-1])
            flicker = flicker_prices[y, x] * ((error - canvas) ** 2 - canvas**2)
            parts = whole**2 + square * error**2 + speck * error**4 + flicker
            if lock == FREE and at + 3 < len(casts):
                parts += cast_price * casts[at + 3] * error
            cost += emphasis[y, x] * parts.sum()
            errors.append(np.clip(whole, -limit, limit) * (lock == FREE))
        return cost, errors[1:]

    owns = np.where(indices == beneath, SKIP, indices.astype(int)).ravel().tolist()
    text, usual, passed = [], 4, [np.zeros(4)] * 19
    casts, along = [np.zeros(4)] * 19, 0
    for chosen, known in lzw_strings(codes):
        start = len(text)
        is_open = frame.locks.ravel()[start:] != FIXED
        saved = 0.02 * np.minimum(np.where(is_open, 1, rules.fixed_worth).cumsum() / usual, 2)
        firsts = {*table.candidates[indices.flat[start], : rules.firsts].tolist(), owns[start]}
        firsts |= {SKIP} if skips else set()
        costs = {
            string: cost_and_errors(string, passed)[0]
            - cost_and_errors(owns[start : start + len(string)], passed)[0]
            - saved[len(string) - 1]
            for string in [*known, *zip(firsts)]
            if string[0] in firsts and len(string) <= len(saved)
        }
        assert costs[chosen] <= min(costs.values()) + 1e-5
        text, passed = [*text, *chosen], passed + cost_and_errors(chosen, passed)[1]
        for at, symbol in enumerate(chosen, start):
            y, x = divmod(at, 19)
            error = errors_of(frame, table, y, x, beneath[y, x] if symbol == SKIP else symbol)
            along += 0.25 * (error - along)
            casts.append(casts[at] + 0.35 * (along - casts[at]))
        if free := is_open[: len(chosen)].sum():
            usual += 0.1 * (free - usual)
    assert text == np.where(result == k, SKIP, result.astype(int)).ravel().tolist()


@pytest.mark.parametrize("changed", [1, 0.02, 0.003])
def test_change_between_frames(random, changed):
    first, second = colors(random, 40, 70), colors(random, 40, 70)
    second = np.where(random.random((40, 70, 1)) < changed, second, first)
    first[:6, :6], second[:6, :6], second[-1, -1] = 255, 0, 0
    amounts = np.full((40, 70), np.nan, np.float32)
    kernels.change(pack(first), pack(second), 0.25, amounts)
    differences = first - second.astype(int)
    red, green, blue, _ = differences.transpose(2, 0, 1)
    luma = (5 * red + 9 * green + 2 * blue) // 4
    steps = np.array([luma, 2 * (red - green), blue - luma // 4]) / 4
    padded = np.pad(steps, ((0, 0), (2, 2), (2, 2)), "edge")
    means = sliding_window_view(padded, (5, 5), (1, 2)).mean(axis=(3, 4))
    assert np.allclose(amounts, (means**2 + 0.25 * steps**2).sum(axis=0), rtol=1e-4)
    assert (levels_apart(first, second) == np.abs(differences).max(axis=2)).all()


def test_blend(random):
    frames, changes = colors(random, 3, 9, 31), 8 * random.random((3, 9, 31), np.float32)
    frames[..., 3], how = random.choice([0, 255], (3, 9, 31)), Likeness(4, 2, 1.5, 3, 0.5)
    blended, emphasis = frames[0].copy(), np.empty((9, 31), np.float32)
    kernels.blend(pack(frames[1:]), changes[1:], how, pack(blended), emphasis)
    alike, same = 16 / (16 + changes**2), 2 / (2 + changes)
    assert emphasis == pytest.approx(1 + (1.5 * alike + 3 * same)[1:].mean(axis=0), rel=1e-5)
    weights = 0.5 * alike * (frames[..., 3] == frames[0, ..., 3])
    weights[0] = 1
    expected = (frames * weights[..., None]).sum(axis=0) / weights.sum(axis=0)[..., None]
    assert np.abs(blended - expected).max() <= 0.501


@pytest.mark.parametrize("share", [0, 0.01, 0.5])
@pytest.mark.parametrize("box", [np.s_[:, :], np.s_[2:7, 5:140], np.s_[3:4, 9:10]])
def test_overlay(share, box, random):
    pixels, others = pack(colors(random, 2, 9, 150))
    mask, expected = random.random(pixels.shape) < share, pixels.copy()
    expected[box] = np.where(mask, others, pixels)[box]
    overlay(pixels[box], mask[box], others[box])
    assert (pixels == expected).all()


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_squared_distances(kind, random):
    points = random.random((37, 3)).astype(kind)
    expected = ((points[:, None] - points) ** 2).sum(axis=2)
    assert squared_distances(points) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("has_alpha", [False, True])
def test_guesses_are_the_nearest_entries_if_the_palette_is_fine(has_alpha, random):
    guesser = EntryGuesser()
    for _ in range(2):
        frame, palette = make_frame(random, 40, has_alpha)
        blank = replace(frame, locked_indices=np.zeros_like(frame.locks))
        guesses = guesser.entries(blank, Palette(palette, palette))
        assert (guesses == frame.locked_indices * (frame.locks == FREE)).all()


def test_ordered_dither(random):
    frame, palette = make_frame(random, 16, has_alpha=False)
    given = Palette(palette, palette, is_sparse=True)
    result = ordered.dither(frame, given, params_for(Options(), 16)).indices
    points = OKLAB.encode(palette).astype(float)
    expected = frame.locked_indices.copy()
    for y, x in np.argwhere(frame.locks == 0):
        color, picks = OKLAB.encode(frame.pixels[y, x]), []
        for _ in range(64):
            wanted = color + (color - points[picks]).sum(axis=0)
            picks.append(((points - wanted) ** 2).sum(axis=1).argmin())
        picks.sort(key=lambda entry: points[entry, 0])
        expected[y, x] = picks[int(64 * ordered.bayer(8)[y % 8, x % 8])]
    assert (expected != frame.locked_indices).mean() > 0.1
    assert (result == expected).mean() > 0.99


def test_loops_keep_alive_the_arrays_that_they_read(random):
    class Forgetful(CandidateTable):
        """As when two threads both fill a cached property, and one's array is dropped."""

        candidate_points = property(CandidateTable.candidate_points.func)
        bits = property(CandidateTable.bits.func)

    frame, palette = make_frame(random, 200, has_alpha=False)
    table, results = make_table(random, palette, lag=1), []
    for each in (table, Forgetful(**vars(table))):
        results.append(error_diffusion.diffuse(frame, each, 1, 0.8, np.full(4, 0.04), 0, 1))
    assert (results[0] == results[1]).all()
