/* Every built-in filter and formula. */
#pragma once

// clang-format off
/* In alphabetical order. */
#define PXF_EACH_FILTER(X) \
    X(adjust) \
    X(bilateral) \
    X(blend) \
    X(box) \
    X(convolve) \
    X(crop) \
    X(deinterlace) \
    X(denoise) \
    X(dilate) \
    X(equalize) \
    X(erode) \
    X(flip) \
    X(format) \
    X(gaussian) \
    X(invert) \
    X(knn) \
    X(lut) \
    X(median) \
    X(nlmeans) \
    X(noise) \
    X(normalize) \
    X(overlay) \
    X(pad) \
    X(resize) \
    X(rotate) \
    X(sobel) \
    X(split) \
    X(threshold) \
    X(tonemap) \
    X(transpose) \
    X(unsharp) \
    X(warp)

/* X(name, shape, the file in src/filters that holds it). filters/formulas.h includes those files. */
#define PXF_EACH_FORMULA(X) \
    X(adjust, POINT, adjust) \
    X(premultiply, POINT, alpha) \
    X(unpremultiply, POINT, alpha) \
    X(bilateral, WINDOW, bilateral) \
    X(mix, POINT, blend) \
    X(wipe, POINT, blend) \
    X(over, POINT, blend) \
    X(convolve, WINDOW, convolve) \
    X(deinterlace, WINDOW, deinterlace) \
    X(knn, WINDOW, knn) \
    X(curves, POINT, lut) \
    X(cube, POINT, lut) \
    X(noise, POINT, noise) \
    X(sobel, WINDOW, sobel) \
    X(threshold, POINT, threshold) \
    X(pq, POINT, tonemap) \
    X(hlg, POINT, tonemap) \
    X(to_linear, POINT, transfer) \
    X(to_srgb, POINT, transfer) \
    X(unsharp, POINT, unsharp) \
    X(affine, GATHER, warp) \
    X(perspective, GATHER, warp)
// clang-format on

#define PXF_FORMULA_ID(name, shape, file) PXF_FORMULA_##name,
enum { PXF_EACH_FORMULA(PXF_FORMULA_ID) PXF_FORMULA_COUNT };

/* Whether each output of a POINT formula is a function of the same input alone. */
static inline int pxf_formula_is_curve(int id)
{
    return id == PXF_FORMULA_adjust || id == PXF_FORMULA_curves || id == PXF_FORMULA_threshold ||
           id == PXF_FORMULA_to_linear || id == PXF_FORMULA_to_srgb;
}

/* Whether it does the same to each colour, apart from the others and wherever the pixel is. */
static inline int pxf_formula_is_even_handed(int id)
{
    return (pxf_formula_is_curve(id) && id != PXF_FORMULA_curves) || id == PXF_FORMULA_mix ||
           id == PXF_FORMULA_unsharp;
}

/* Whether a POINT formula is known not to look at where its pixel is. */
static inline int pxf_formula_is_placeless(int id)
{
    return pxf_formula_is_curve(id) || id == PXF_FORMULA_premultiply || id == PXF_FORMULA_unpremultiply ||
           id == PXF_FORMULA_mix || id == PXF_FORMULA_over || id == PXF_FORMULA_cube ||
           id == PXF_FORMULA_pq || id == PXF_FORMULA_hlg || id == PXF_FORMULA_unsharp;
}

/* Whether a POINT or WINDOW formula is known not to look at which row its pixel is in, or how many there are.
 */
static inline int pxf_formula_is_rowless(int id)
{
    return pxf_formula_is_placeless(id) || id == PXF_FORMULA_wipe || id == PXF_FORMULA_bilateral ||
           id == PXF_FORMULA_convolve || id == PXF_FORMULA_knn || id == PXF_FORMULA_sobel;
}
