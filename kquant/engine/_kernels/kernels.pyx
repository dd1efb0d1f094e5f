# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""Python entries to the loops in this folder. Every call releases the GIL.

A const buffer is read. The others are marked OUT, or IN_OUT if their old content counts.
"""

from libc.stdint cimport int16_t, int32_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef extern from "convert.h" nogil:
    ctypedef struct color_space:
        pass
    void convert_colors(const color_space *, const uint8_t *, size_t, float *)

cdef extern from "nearest.h" nogil:
    void nearest_float(const float *, size_t, size_t, int, const float *, int, float *,
                       int32_t *, float *)
    void nearest_double(const double *, size_t, size_t, int, const double *, int, double *,
                        int32_t *, double *)
    size_t nearest_scratch(int, int)
    void add_distances_float(const float *, size_t, size_t, float *)
    void add_distances_double(const double *, size_t, size_t, double *)
    void sum_by_label(const double *, size_t, size_t, const int32_t *, double *)

cdef extern from "splitting.h" nogil:
    void add_moments(const double *, const double *, size_t, size_t, const int32_t *, double *)
    void cut_clusters(const double *, size_t, size_t, const double *, const double *,
                      const int32_t *, int32_t *)

cdef extern from "counting.h" nogil:
    size_t distinct_scratch(size_t)
    size_t list_distinct(const uint32_t *, size_t, uint32_t *, uint32_t *, size_t)
    void assign_listed(const uint32_t *, size_t, const uint32_t *, const uint8_t *, size_t,
                       uint8_t *, uint8_t *, uint8_t)
    void count_entries(const uint8_t *, size_t, uint32_t *)
    void look_up(const uint8_t *, size_t, const uint32_t *, uint32_t *)
    void renumber_entries(uint8_t *, size_t, const uint8_t *)
    void count_pairs(const uint8_t *, size_t, size_t, size_t, uint32_t *)
    double squared_difference(const uint8_t *, const uint8_t *, size_t)

cdef extern from "tally.h" nogil:
    size_t count_runs(const uint32_t *, size_t)
    size_t tally_scratch(size_t)
    size_t tally_runs(const uint32_t *, const uint8_t *, size_t, size_t, size_t, uint64_t,
                      const float *, uint32_t *, uint32_t *, double *, size_t, uint32_t *)

cdef extern from "activity.h" nogil:
    size_t activity_scratch(Py_ssize_t)
    void measure_activity(const uint8_t *, Py_ssize_t, Py_ssize_t, Py_ssize_t, Py_ssize_t,
                         int32_t *, uint8_t *)

cdef extern from "frame.h" nogil:
    ctypedef struct point:
        pass
    ctypedef struct frame:
        const uint8_t *rgba
        const uint8_t *activity
        const uint8_t *locks
        uint8_t *indices
        Py_ssize_t height, width
        const color_space *space
        int axes
    ctypedef struct candidate_table:
        int k
        const point *palette
        const uint8_t *candidates
        const float *candidate_colors
        const uint8_t *bits
        Py_ssize_t lag
        float rd_lambda
        const point *weights
        const float *speckle

cdef extern from "diffuse.h" nogil:
    ctypedef struct diffusion:
        const point *strength
        const point *limit
        const float *pattern
        const float *palette_by_axis
        uint32_t alike
    size_t diffuse_scratch(Py_ssize_t)
    void diffuse_band(const frame *, const candidate_table *, const diffusion *, Py_ssize_t,
                      Py_ssize_t, point *)

cdef extern from "sweep.h" nogil:
    ctypedef struct hvs:
        pass
    size_t sweep_scratch(Py_ssize_t)
    void sweep_band(const frame *, const candidate_table *, const hvs *, Py_ssize_t, Py_ssize_t,
                    point *, point *)

cdef extern from "ordered.h" nogil:
    size_t order_scratch(Py_ssize_t)
    void order_band(const frame *, const candidate_table *, const float *, int, float, Py_ssize_t,
                    Py_ssize_t, point *)

cdef extern from "guess.h" nogil:
    ctypedef struct guess_cache:
        pass
    void guess_frame(const frame *, const float *, int, uint32_t, guess_cache *)

cdef extern from "lossy_lzw.h" nogil:
    ctypedef struct error_shares:
        pass
    ctypedef struct lzw_rules:
        const error_shares *shares
        const uint32_t *colors
        const uint8_t *entries
        const float *emphasis
        const float *flicker_prices
        const uint32_t *canvas
        int skip, leeway, period, firsts
        float code_price, most_saved, fixed_worth, patience, learning
    ctypedef struct lzw_search:
        pass
    size_t choose_codes_scratch(Py_ssize_t)
    size_t choose_codes(const frame *, const candidate_table *, const lzw_rules *, lzw_search *,
                        uint16_t *)

cdef extern from "change.h" nogil:
    size_t change_scratch(Py_ssize_t)
    void measure_change(const uint32_t *, const uint32_t *, Py_ssize_t, Py_ssize_t, float,
                        int16_t *, float *)
    void measure_levels(const uint32_t *, const uint32_t *, size_t, uint8_t *)
    void copy_marked(const uint32_t *, const uint8_t *, size_t, uint32_t *)
    ctypedef struct likeness:
        float half_alike, half_same, alike_weight, same_weight, share
    void blend_frames(const uint32_t *, const float *, size_t, size_t, likeness, uint32_t *,
                      float *)

cdef extern from "resample.h" nogil:
    ctypedef struct filter_taps:
        const int32_t *starts
        const float *weights
        Py_ssize_t count, taps
    ctypedef struct light_scale:
        const float *light
        const uint8_t *levels
        float steps
        int premultiplies
    size_t resample_scratch(const filter_taps *, const filter_taps *)
    void resample_rows(const uint8_t *, Py_ssize_t, const light_scale *, const filter_taps *,
                       const filter_taps *, point *, uint8_t *)

cdef extern from "lossy_deflate.h" nogil:
    ctypedef struct short_point:
        pass
    ctypedef struct error_terms:
        pass
    ctypedef struct hash_rule:
        pass
    ctypedef struct parse_rules:
        int k, per_byte
        const short_point *palette
        const float *palette_by_axis
        const uint8_t *candidates
        uint32_t alike
        const point *scale
        const error_terms *terms
        const short_point *to_left
        int grey_reach, speck, keeps_lines, bit, hashes
        const hash_rule *hash_rules
    size_t parse_scratch(const parse_rules *, Py_ssize_t, Py_ssize_t)
    void parse_band(const frame *, const parse_rules *, Py_ssize_t, Py_ssize_t, char *,
                    uint16_t *)

cdef extern from "ssimulacra2.h" nogil:
    ctypedef struct scale_source:
        const uint8_t *rgba
        int backdrop
        const float *light
        const float *linear
        Py_ssize_t height, width
    void convert_scale(const scale_source *, const float *, const float *, int, float *, float *)
    size_t compare_scratch(Py_ssize_t)
    void compare_planes(const float *, const float *, Py_ssize_t, Py_ssize_t, const float *,
                        int, Py_ssize_t, float *, double *)

ctypedef fused real:
    float
    double


def convert(const float[::1] space, const uint8_t[:, ::1] rgba,
            float[:, ::1] points):  # OUT
    with nogil:
        convert_colors(<const color_space *>&space[0], &rgba[0, 0], rgba.shape[0], &points[0, 0])


def nearest(const real[:, ::1] points, const real[:, ::1] centers_by_axis,
            int32_t[::1] labels, real[::1] distances):  # OUT
    held = []
    cdef int dims = centers_by_axis.shape[0], k = centers_by_axis.shape[1]
    cdef real *scratch = <real *>zeros(nearest_scratch(dims, k), held)
    with nogil:
        if real is float:
            nearest_float(&points[0, 0], points.shape[0], points.shape[1], dims,
                          &centers_by_axis[0, 0], k, scratch, &labels[0], &distances[0])
        else:
            nearest_double(&points[0, 0], points.shape[0], points.shape[1], dims,
                           &centers_by_axis[0, 0], k, scratch, &labels[0], &distances[0])


def between(const real[:, ::1] points_by_axis,
            real[:, ::1] distances):  # IN_OUT
    cdef size_t dims = points_by_axis.shape[0], count = points_by_axis.shape[1]
    with nogil:
        if real is float:
            add_distances_float(&points_by_axis[0, 0], dims, count, &distances[0, 0])
        else:
            add_distances_double(&points_by_axis[0, 0], dims, count, &distances[0, 0])


def sums(const double[:, ::1] values, const int32_t[::1] labels,
         double[:, ::1] totals):  # IN_OUT
    with nogil:
        sum_by_label(&values[0, 0], values.shape[0], values.shape[1], &labels[0], &totals[0, 0])


def moments(const double[:, ::1] points, const double[::1] weights, const int32_t[::1] labels,
            double[:, :, ::1] totals):  # IN_OUT
    with nogil:
        add_moments(&points[0, 0], &weights[0], points.shape[0], points.shape[1], &labels[0],
                    &totals[0, 0, 0])


def cut(const double[:, ::1] points, const double[:, ::1] means, const double[:, ::1] normals,
        const int32_t[::1] far_side,
        int32_t[::1] labels):  # IN_OUT
    with nogil:
        cut_clusters(&points[0, 0], points.shape[0], points.shape[1], &means[0, 0],
                     &normals[0, 0], &far_side[0], &labels[0])


def distinct(const uint32_t[::1] pixels,
             uint32_t[::1] colors):  # OUT
    held = []
    cdef size_t found
    cdef uint32_t *scratch = <uint32_t *>zeros(distinct_scratch(colors.shape[0]), held)
    with nogil:
        found = list_distinct(&pixels[0], pixels.shape[0], scratch, &colors[0], colors.shape[0])
    return found


def assign(const uint32_t[::1] pixels, const uint32_t[::1] colors, const uint8_t[::1] entries,
           uint8_t mark,
           uint8_t[::1] indices, uint8_t[::1] marks):  # IN_OUT
    cdef uint8_t *c_marks = NULL if marks is None else &marks[0]
    with nogil:
        assign_listed(&pixels[0], pixels.shape[0], &colors[0], &entries[0], colors.shape[0],
                      &indices[0], c_marks, mark)


def runs(const uint32_t[::1] pixels):
    cdef size_t count
    with nogil:
        count = count_runs(&pixels[0], pixels.shape[0])
    return count


def tally(const uint32_t[:, ::1] pixels, const uint8_t[:, ::1] activity, size_t stride,
          uint64_t seed, const float[:, ::1] by_level,
          uint32_t[::1] colors,  # OUT
          double[:, ::1] sums, uint32_t[::1] cells):  # IN_OUT
    held = []
    cdef size_t found, width = pixels.shape[1], room = colors.shape[0]
    cdef uint32_t *scratch = <uint32_t *>zeros(tally_scratch(room), held)
    with nogil:
        found = tally_runs(&pixels[0, 0], &activity[0, 0], pixels.shape[0] * width, width, stride,
                           seed, &by_level[0, 0], scratch, &colors[0], &sums[0, 0], room, &cells[0])
    return found


def entries(const uint8_t[::1] indices,
            uint32_t[:, ::1] counts):  # IN_OUT
    with nogil:
        count_entries(&indices[0], indices.shape[0], &counts[0, 0])


def expand(const uint8_t[::1] indices, const uint32_t[::1] palette,
           uint32_t[::1] colors):  # OUT
    with nogil:
        look_up(&indices[0], indices.shape[0], &palette[0], &colors[0])


def renumber(uint8_t[::1] indices,  # IN_OUT
             const uint8_t[::1] numbers):
    with nogil:
        renumber_entries(&indices[0], indices.shape[0], &numbers[0])


def pairs(const uint8_t[:, ::1] indices, size_t lag,
          uint32_t[:, ::1] counts):  # IN_OUT
    cdef Py_ssize_t y
    with nogil:
        for y in range(indices.shape[0]):
            count_pairs(&indices[y, 0], indices.shape[1], lag, counts.shape[0], &counts[0, 0])


def difference(const uint8_t[:, ::1] first, const uint8_t[:, ::1] second):
    cdef double total
    with nogil:
        total = squared_difference(&first[0, 0], &second[0, 0], first.shape[0])
    return total


def activity(const uint8_t[:, :, ::1] rgba, Py_ssize_t top, Py_ssize_t bottom,
             uint8_t[:, ::1] levels):  # OUT
    held = []
    cdef int32_t *scratch = <int32_t *>zeros(activity_scratch(rgba.shape[1]), held)
    with nogil:
        measure_activity(&rgba[0, 0, 0], rgba.shape[0], rgba.shape[1], top, bottom, scratch,
                         &levels[0, 0])


def scale(source, int backdrop, const float[::1] light, const float[:, ::1] to_cones,
          const float[:, ::1] to_axes,
          float[:, :, ::1] planes, float[:, :, ::1] halves):  # OUT
    held = []
    cdef scale_source c_source = scale_source(NULL, backdrop, &light[0], NULL, planes.shape[1],
                                              planes.shape[2])
    if source.itemsize == 1:
        c_source.rgba = octets(source, held)
    else:
        c_source.linear = floats(source, held)
    with nogil:
        convert_scale(&c_source, &to_cones[0, 0], &to_axes[0, 0], planes.shape[0],
                      &planes[0, 0, 0], &halves[0, 0, 0])


def compare(const float[:, ::1] first, const float[:, ::1] second, const float[::1] taps,
            bint mirrors, Py_ssize_t tile,
            double[:, :, ::1] totals):  # IN_OUT
    held = []
    cdef float *scratch = <float *>zeros(compare_scratch(first.shape[1]), held)
    with nogil:
        compare_planes(&first[0, 0], &second[0, 0], first.shape[0], first.shape[1], &taps[0],
                       mirrors, tile, scratch, &totals[0, 0, 0])


def diffuse(image, table, rules, Py_ssize_t top, Py_ssize_t bottom,
            indices):  # IN_OUT
    held = []
    cdef frame c_image = as_frame(image, indices, held)
    cdef candidate_table c_table = as_table(table, held)
    cdef point *scratch = <point *>zeros(diffuse_scratch(c_image.width), held)
    cdef diffusion how
    how.strength = <point *>floats(rules.strength, held)
    how.limit = <point *>floats(rules.limit, held)
    how.pattern = floats(rules.pattern, held)
    how.palette_by_axis = NULL if rules.by_axis is None else floats(rules.by_axis, held)
    how.alike = rules.alike
    with nogil:
        diffuse_band(&c_image, &c_table, &how, top, bottom, scratch)


def sweep(image, table, taps, Py_ssize_t top, Py_ssize_t bottom,
          indices, totals):  # IN_OUT
    held = []
    cdef frame c_image = as_frame(image, indices, held)
    cdef candidate_table c_table = as_table(table, held)
    cdef hvs *c_taps = <hvs *>floats(taps, held)
    cdef point *scratch = <point *>zeros(sweep_scratch(c_image.width), held)
    cdef point *c_totals = NULL if totals is None else <point *>floats(totals, held)
    with nogil:
        sweep_band(&c_image, &c_table, c_taps, top, bottom, scratch, c_totals)


def order(image, table, thresholds, int picks, float strength, Py_ssize_t top, Py_ssize_t bottom,
          indices):  # IN_OUT
    held = []
    cdef frame c_image = as_frame(image, indices, held)
    cdef candidate_table c_table = as_table(table, held)
    cdef float *c_thresholds = floats(thresholds, held)
    cdef point *scratch = <point *>zeros(order_scratch(c_image.width), held)
    with nogil:
        order_band(&c_image, &c_table, c_thresholds, picks, strength, top, bottom, scratch)


def guess_memory():
    return bytearray(sizeof(guess_cache))


def guess(image, const float[:, ::1] palette_by_axis, uint32_t alike,
          indices, uint8_t[::1] memory):  # IN_OUT
    held = []
    cdef frame c_image = as_frame(image, indices, held)
    with nogil:
        guess_frame(&c_image, &palette_by_axis[0, 0], palette_by_axis.shape[1], alike,
                    <guess_cache *>&memory[0])


def lossy_lzw(image, table, rules,
              indices,  # IN_OUT
              uint16_t[::1] codes):  # OUT
    held = []
    cdef frame c_image = as_frame(image, indices, held)
    cdef candidate_table c_table = as_table(table, held)
    cdef lzw_search *scratch = <lzw_search *>zeros(choose_codes_scratch(c_image.width), held)
    cdef lzw_rules how
    how.shares = <error_shares *>floats(rules.shares, held)
    how.colors = <uint32_t *>octets(rules.colors, held)
    how.entries = octets(rules.entries, held)
    how.emphasis = floats(rules.emphasis, held)
    how.flicker_prices = floats(rules.flicker_prices, held)
    how.canvas = <uint32_t *>octets(rules.canvas, held)
    how.skip = -1 if rules.skip is None else rules.skip
    how.leeway, how.period, how.firsts = rules.leeway, rules.period, rules.firsts
    how.code_price, how.fixed_worth = rules.code_price, rules.fixed_worth
    how.most_saved, how.patience, how.learning = rules.most_saved, rules.patience, rules.learning
    cdef size_t count
    with nogil:
        count = choose_codes(&c_image, &c_table, &how, scratch, &codes[0])
    return count


def change(const uint32_t[:, ::1] first, const uint32_t[:, ::1] second, float grain,
           float[:, ::1] amounts):  # OUT
    held = []
    cdef int16_t *scratch = <int16_t *>zeros(change_scratch(first.shape[1]), held)
    with nogil:
        measure_change(&first[0, 0], &second[0, 0], first.shape[0], first.shape[1], grain,
                       scratch, &amounts[0, 0])


def apart(const uint32_t[::1] first, const uint32_t[::1] second,
          uint8_t[::1] levels):  # OUT
    with nogil:
        measure_levels(&first[0], &second[0], levels.shape[0], &levels[0])


def overlay(const uint32_t[:, :] colors, const uint8_t[:, ::1] marks,
            uint32_t[:, :] pixels):  # IN_OUT
    cdef Py_ssize_t y
    with nogil:
        for y in range(marks.shape[0]):
            copy_marked(&colors[y, 0], &marks[y, 0], marks.shape[1], &pixels[y, 0])


def blend(const uint32_t[:, :, ::1] frames, const float[:, :, ::1] changes, rules,
          uint32_t[:, ::1] pixels,  # IN_OUT
          float[:, ::1] emphasis):  # OUT
    cdef likeness how = rules._asdict()
    with nogil:
        blend_frames(&frames[0, 0, 0], &changes[0, 0, 0], frames.shape[0],
                     pixels.shape[0] * pixels.shape[1], how, &pixels[0, 0], &emphasis[0, 0])


def resample(const uint8_t[:, :, ::1] rgba, const float[::1] light, const uint8_t[::1] levels,
             bint premultiplies, const int32_t[::1] columns, const float[:, ::1] column_weights,
             const int32_t[::1] rows, const float[:, ::1] row_weights,
             uint8_t[:, :, ::1] result):  # OUT
    held = []
    cdef light_scale scale = light_scale(&light[0], &levels[0], levels.shape[0] - 1, premultiplies)
    cdef filter_taps across = filter_taps(&columns[0], &column_weights[0, 0], columns.shape[0],
                                          column_weights.shape[1])
    cdef filter_taps down = filter_taps(&rows[0], &row_weights[0, 0], rows.shape[0],
                                        row_weights.shape[1])
    cdef point *scratch = <point *>zeros(resample_scratch(&across, &down), held)
    with nogil:
        resample_rows(&rgba[0, 0, 0], 4 * rgba.shape[1], &scale, &across, &down, scratch,
                      &result[0, 0, 0])


def lossy_deflate(image, rules, Py_ssize_t top, Py_ssize_t bottom,
                  indices,  # IN_OUT
                  uint16_t[:, ::1] distances):  # OUT
    held = []
    cdef frame c_image = as_frame(image, indices, held)
    cdef const int16_t[:, ::1] palette = rules.palette
    cdef const int16_t[:, :, ::1] terms = rules.terms
    cdef const int16_t[:, ::1] to_left = rules.to_left
    cdef const int32_t[:, ::1] hashes = rules.hashes
    cdef parse_rules how
    how.k, how.per_byte, how.alike = len(rules.candidates), rules.per_byte, rules.alike
    how.palette = <const short_point *>&palette[0, 0]
    how.palette_by_axis = floats(rules.by_axis, held)
    how.candidates = octets(rules.candidates, held)
    how.scale = <point *>floats(rules.scale, held)
    how.terms = <const error_terms *>&terms[0, 0, 0]
    how.to_left = <const short_point *>&to_left[0, 0]
    how.grey_reach, how.speck = rules.grey_reach, rules.speck
    how.keeps_lines, how.bit = rules.keeps_lines, rules.bit
    how.hashes, how.hash_rules = len(hashes), <const hash_rule *>&hashes[0, 0]
    cdef char *scratch = <char *>zeros(parse_scratch(&how, c_image.width, bottom - top), held)
    with nogil:
        parse_band(&c_image, &how, top, bottom, scratch, &distances[0, 0])


cdef frame as_frame(image, indices, list held) except *:
    cdef frame fields
    fields.rgba = octets(image.pixels, held)
    fields.activity = octets(image.activity, held)
    fields.locks = octets(image.locks, held)
    fields.indices = octets(indices, held)
    fields.height, fields.width = indices.shape
    fields.space = <color_space *>floats(image.space.table, held)
    fields.axes = image.axes
    return fields


cdef candidate_table as_table(table, list held) except *:
    cdef candidate_table fields
    fields.k = len(table.points)
    fields.palette = <point *>floats(table.points, held)
    fields.candidates = octets(table.candidates, held)
    fields.candidate_colors = floats(table.candidate_points, held)
    fields.bits = octets(table.bits, held)
    fields.lag = table.lag
    fields.rd_lambda = table.rd_lambda
    fields.weights = <point *>floats(table.weights, held)
    fields.speckle = floats(table.speckle, held)
    return fields


cdef void *zeros(size_t size, list held) except NULL:
    cdef bytearray memory = bytearray(size)
    held.append(memory)
    return <char *>memory


# These two refuse an array of another type, or one that is not contiguous. `held` keeps it
# alive: an attribute may be made anew by another thread while the loop still reads the old one.
cdef float *floats(array, list held) except NULL:
    held.append(array)
    cdef const float[::1] flat = memoryview(array).cast("B").cast(array.dtype.char)
    return <float *>&flat[0]


cdef uint8_t *octets(array, list held) except NULL:
    held.append(array)
    cdef const uint8_t[::1] flat = memoryview(array).cast("B").cast(array.dtype.char)
    return <uint8_t *>&flat[0]
