/* Every built-in filter and formula. */
#pragma once

// clang-format off
/* In alphabetical order. */
#define PXF_EACH_FILTER(X) \
    X(knn)

/* X(name, shape, the file in src/filters that holds it). filters/formulas.h includes those files. */
#define PXF_EACH_FORMULA(X) \
    X(knn, WINDOW, knn)
// clang-format on

#define PXF_FORMULA_ID(name, shape, file) PXF_FORMULA_##name,
enum { PXF_EACH_FORMULA(PXF_FORMULA_ID) PXF_FORMULA_COUNT };
