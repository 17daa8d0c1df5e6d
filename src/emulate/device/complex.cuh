// <cuComplex.h>, and the types that kernels share with cuFFT.
#pragma once

typedef float2 cuComplex, cuFloatComplex, cufftComplex;
typedef double2 cuDoubleComplex, cufftDoubleComplex;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef int cufftHandle;

// clang-format off
#define PXF_COMPLEX(Z, Real, f)                                                                              \
    inline Z make_##Z(Real real, Real imaginary) PXF_IS({real, imaginary})                                   \
    inline Real cuCreal##f(Z z) PXF_IS(z.x)                                                                  \
    inline Real cuCimag##f(Z z) PXF_IS(z.y)                                                                  \
    inline Real cuCabs##f(Z z) PXF_IS(hypot##f(z.x, z.y))                                                    \
    inline Z cuConj##f(Z z) PXF_IS({z.x, -z.y})                                                              \
    inline Z cuCadd##f(Z a, Z b) PXF_IS({a.x + b.x, a.y + b.y})                                              \
    inline Z cuCsub##f(Z a, Z b) PXF_IS({a.x - b.x, a.y - b.y})                                              \
    inline Z cuCmul##f(Z a, Z b) PXF_IS({a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x})                      \
    inline Z cuCfma##f(Z a, Z b, Z c) PXF_IS(cuCadd##f(cuCmul##f(a, b), c))                                  \
    inline Z cuCdiv##f(Z a, Z b)                                                                             \
    {                                                                                                        \
        const Real length = cuCabs##f(b);                                                                    \
        return cuCmul##f({a.x / length, a.y / length}, {b.x / length, -b.y / length});                       \
    }
PXF_COMPLEX(cuFloatComplex, float, f)
PXF_COMPLEX(cuDoubleComplex, double, )
inline cuComplex make_cuComplex(float real, float imaginary) PXF_IS({real, imaginary})
inline cuDoubleComplex cuComplexFloatToDouble(cuComplex z) PXF_IS({z.x, z.y})
inline cuComplex cuComplexDoubleToFloat(cuDoubleComplex z) PXF_IS({(float)z.x, (float)z.y})
    // clang-format on
