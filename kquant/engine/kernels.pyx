# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""Python entries to the loops in loops/. Callers own the buffers; every call releases the GIL."""

from libc.stdint cimport int32_t, uint8_t, uint32_t

cdef extern from "loops/convert.h" nogil:
    ctypedef struct color_space:
        pass
    void convert_colors(const color_space *, const uint8_t *, size_t, float *)

cdef extern from "loops/nearest.h" nogil:
    void nearest_float(const float *, size_t, size_t, int, const float *, int, float *,
                       int32_t *, float *)
    void nearest_double(const double *, size_t, size_t, int, const double *, int, double *,
                        int32_t *, double *)
    void sum_by_label(const double *, size_t, size_t, const int32_t *, double *)

cdef extern from "loops/splitting.h" nogil:
    void add_moments(const double *, const double *, size_t, size_t, const int32_t *, double *)
    void cut_clusters(const double *, size_t, size_t, const double *, const double *,
                      const int32_t *, int32_t *)

cdef extern from "loops/counting.h" nogil:
    size_t list_distinct(const uint32_t *, size_t, uint32_t *, int32_t *, size_t, uint32_t *,
                         size_t)
    void assign_listed(const uint32_t *, size_t, const uint32_t *, const uint8_t *, size_t,
                       uint8_t *, uint8_t *)
    void count_cells(const uint8_t *, size_t, const uint32_t *, uint32_t *, uint32_t *)
    void count_entries(const uint8_t *, size_t, uint32_t *)
    void renumber_entries(uint8_t *, size_t, const uint8_t *)
    void count_pairs(const uint8_t *, size_t, size_t, size_t, uint32_t *)
    double squared_difference(const uint8_t *, const uint8_t *, size_t)

cdef extern from "loops/texture.h" nogil:
    void measure_texture(const uint8_t *, Py_ssize_t, Py_ssize_t, Py_ssize_t, Py_ssize_t,
                         int32_t *, uint8_t *)

cdef extern from "loops/scene.h" nogil:
    ctypedef struct point:
        pass
    ctypedef struct scene:
        const uint8_t *rgba
        const uint8_t *texture
        uint8_t *indices
        Py_ssize_t height, width
        const color_space *space
        const point *weights
        int axes
    ctypedef struct choices:
        int k
        const point *palette
        const uint8_t *rivals
        const float *rival_colors
        const uint8_t *bits
        Py_ssize_t lag
        float bit_price
        const float *speckle

cdef extern from "loops/diffuse.h" nogil:
    ctypedef struct diffusion:
        const point *strength
        const point *limit
        const float *pattern
        const float *palette_by_axis
        uint32_t alike
    void diffuse_band(const scene *, const choices *, const diffusion *, Py_ssize_t, Py_ssize_t,
                      point *)

cdef extern from "loops/sweep.h" nogil:
    ctypedef struct eye:
        pass
    void sweep_band(const scene *, const choices *, const eye *, Py_ssize_t, Py_ssize_t, point *,
                    point *)

cdef extern from "loops/ordered.h" nogil:
    void order_band(const scene *, const choices *, const float *, int, float, Py_ssize_t,
                    Py_ssize_t, point *)

cdef extern from "loops/words.h" nogil:
    ctypedef struct spelling:
        const point *eye
        const uint8_t *beneath
        int period
        float word_price, most_saved, patience, learning
    ctypedef struct speller:
        pass
    double spell(const scene *, const choices *, const spelling *, point *, speller *)

ctypedef fused real:
    float
    double


def convert(const float[::1] space, const uint8_t[:, ::1] rgba, float[:, ::1] points):
    with nogil:
        convert_colors(<const color_space *>&space[0], &rgba[0, 0], rgba.shape[0], &points[0, 0])


def nearest(const real[:, ::1] points, const real[:, ::1] centers_by_axis, real[::1] scratch,
            int32_t[::1] labels, real[::1] distances):
    cdef int dims = centers_by_axis.shape[0], k = centers_by_axis.shape[1]
    with nogil:
        if real is float:
            nearest_float(&points[0, 0], points.shape[0], points.shape[1], dims,
                          &centers_by_axis[0, 0], k, &scratch[0], &labels[0], &distances[0])
        else:
            nearest_double(&points[0, 0], points.shape[0], points.shape[1], dims,
                           &centers_by_axis[0, 0], k, &scratch[0], &labels[0], &distances[0])


def sums(const double[:, ::1] values, const int32_t[::1] labels, double[:, ::1] totals):
    with nogil:
        sum_by_label(&values[0, 0], values.shape[0], values.shape[1], &labels[0], &totals[0, 0])


def moments(const double[:, ::1] points, const double[::1] weights, const int32_t[::1] labels,
            double[:, :, ::1] totals):
    with nogil:
        add_moments(&points[0, 0], &weights[0], points.shape[0], points.shape[1], &labels[0],
                    &totals[0, 0, 0])


def cut(const double[:, ::1] points, const double[:, ::1] means, const double[:, ::1] normals,
        const int32_t[::1] far_side, int32_t[::1] labels):
    with nogil:
        cut_clusters(&points[0, 0], points.shape[0], points.shape[1], &means[0, 0],
                     &normals[0, 0], &far_side[0], &labels[0])


def distinct(const uint32_t[::1] pixels, uint32_t[::1] keys, int32_t[::1] values,
             uint32_t[::1] colors):
    cdef size_t found
    with nogil:
        found = list_distinct(&pixels[0], pixels.shape[0], &keys[0], &values[0], keys.shape[0],
                              &colors[0], colors.shape[0])
    return found


def assign(const uint32_t[::1] pixels, const uint32_t[::1] colors, const uint8_t[::1] entries,
           uint8_t[::1] indices, uint8_t[::1] texture):
    cdef uint8_t *weights = NULL if texture is None else &texture[0]
    with nogil:
        assign_listed(&pixels[0], pixels.shape[0], &colors[0], &entries[0], colors.shape[0],
                      &indices[0], weights)


def cells(const uint8_t[:, ::1] rgba, const uint32_t[:, ::1] codes, uint32_t[::1] counts,
          uint32_t[::1] examples):
    with nogil:
        count_cells(&rgba[0, 0], rgba.shape[0], &codes[0, 0], &counts[0], &examples[0])


def entries(const uint8_t[::1] indices, uint32_t[:, ::1] counts):
    with nogil:
        count_entries(&indices[0], indices.shape[0], &counts[0, 0])


def renumber(uint8_t[::1] indices, const uint8_t[::1] numbers):
    with nogil:
        renumber_entries(&indices[0], indices.shape[0], &numbers[0])


def pairs(const uint8_t[:, ::1] indices, size_t lag, uint32_t[:, ::1] counts):
    cdef Py_ssize_t y
    with nogil:
        for y in range(indices.shape[0]):
            count_pairs(&indices[y, 0], indices.shape[1], lag, counts.shape[0], &counts[0, 0])


def difference(const uint8_t[:, ::1] first, const uint8_t[:, ::1] second):
    cdef double total
    with nogil:
        total = squared_difference(&first[0, 0], &second[0, 0], first.shape[0])
    return total


def texture(const uint8_t[:, :, ::1] rgba, Py_ssize_t top, Py_ssize_t bottom,
            int32_t[::1] scratch, uint8_t[:, ::1] levels):
    with nogil:
        measure_texture(&rgba[0, 0, 0], rgba.shape[0], rgba.shape[1], top, bottom, &scratch[0],
                        &levels[0, 0])


def diffuse(image, options, strength, limit, pattern, palette_by_axis, uint32_t alike,
            Py_ssize_t top, Py_ssize_t bottom, scratch):
    held = []
    cdef scene c_image = as_scene(image, held)
    cdef choices c_options = as_choices(options, held)
    cdef diffusion how
    cdef point *buffer = <point *>floats(scratch, held)
    how.strength = <point *>floats(strength, held)
    how.limit = <point *>floats(limit, held)
    how.alike = alike
    how.pattern = floats(pattern, held)
    how.palette_by_axis = NULL if palette_by_axis is None else floats(palette_by_axis, held)
    with nogil:
        diffuse_band(&c_image, &c_options, &how, top, bottom, buffer)


def sweep(image, options, taps, Py_ssize_t top, Py_ssize_t bottom, scratch, totals):
    held = []
    cdef scene c_image = as_scene(image, held)
    cdef choices c_options = as_choices(options, held)
    cdef eye *c_taps = <eye *>floats(taps, held)
    cdef point *buffer = <point *>floats(scratch, held)
    cdef point *c_totals = NULL if totals is None else <point *>floats(totals, held)
    with nogil:
        sweep_band(&c_image, &c_options, c_taps, top, bottom, buffer, c_totals)


def order(image, options, thresholds, int picks, float strength, Py_ssize_t top,
          Py_ssize_t bottom, scratch):
    held = []
    cdef scene c_image = as_scene(image, held)
    cdef choices c_options = as_choices(options, held)
    cdef float *c_thresholds = floats(thresholds, held)
    cdef point *buffer = <point *>floats(scratch, held)
    with nogil:
        order_band(&c_image, &c_options, c_thresholds, picks, strength, top, bottom, buffer)


def words(image, options, rules, scratch):
    held = []
    cdef scene c_image = as_scene(image, held)
    cdef choices c_options = as_choices(options, held)
    cdef point *buffer = <point *>floats(scratch, held)
    cdef spelling how
    how.eye = <point *>floats(rules.eye, held)
    how.beneath = NULL if rules.beneath is None else octets(rules.beneath, held)
    how.period, how.word_price = rules.period, rules.word_price
    how.most_saved, how.patience, how.learning = rules.most_saved, rules.patience, rules.learning
    cdef bytearray memory = bytearray(sizeof(speller))
    cdef speller *state = <speller *><char *>memory
    cdef double cost
    with nogil:
        cost = spell(&c_image, &c_options, &how, buffer, state)
    return cost


cdef scene as_scene(image, list held) except *:
    cdef scene fields
    fields.rgba = octets(image.pixels, held)
    fields.texture = octets(image.texture, held)
    fields.indices = octets(image.indices, held)
    fields.height, fields.width = image.indices.shape
    fields.space = <color_space *>floats(image.space.table, held)
    fields.weights = <point *>floats(image.weights, held)
    fields.axes = image.axes
    return fields


cdef choices as_choices(options, list held) except *:
    cdef choices fields
    fields.k = len(options.points)
    fields.palette = <point *>floats(options.points, held)
    fields.rivals = octets(options.rivals, held)
    fields.rival_colors = floats(options.rival_points, held)
    fields.bits = octets(options.bits, held)
    fields.lag = options.lag
    fields.bit_price = options.bit_price
    fields.speckle = floats(options.speckle, held)
    return fields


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
