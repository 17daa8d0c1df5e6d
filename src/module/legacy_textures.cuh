// The texture references that CUDA 12 removed, on top of texture objects. Each file-scope one is put in
// constant memory, where the library writes its object.
#ifdef PXF_EMULATED
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
#endif
#ifndef cudaTextureType1D
#define cudaTextureType1D 0x01
#define cudaTextureType2D 0x02
#define cudaTextureType3D 0x03
#define cudaTextureType1DLayered 0xF1
#define cudaTextureType2DLayered 0xF2
#endif

template <class T, int dimensions = 1, int mode = 0>
struct texture {
    cudaTextureObject_t object;
#if defined(__NVCC__) && !defined(__CUDACC_RTC__)
    // Host code is never run, but nvcc must accept it.
    int normalized, sRGB;
    cudaTextureFilterMode filterMode;
    cudaTextureAddressMode addressMode[3];
    cudaChannelFormatDesc channelDesc;
#endif
};

#if defined(__NVCC__) && !defined(__CUDACC_RTC__)
template <class... Arguments>
cudaError_t cudaBindTexture(const Arguments &...);
template <class... Arguments>
cudaError_t cudaBindTexture2D(const Arguments &...);
template <class... Arguments>
cudaError_t cudaBindTextureToArray(const Arguments &...);
template <class... Arguments>
cudaError_t cudaUnbindTexture(const Arguments &...);
#endif

// What a read gives: the texel, or as many floats.
template <int lanes>
struct pxf_floats;
template <>
struct pxf_floats<1> {
    typedef float type;
};
template <>
struct pxf_floats<2> {
    typedef float2 type;
};
template <>
struct pxf_floats<4> {
    typedef float4 type;
};

template <class T, class = void>
struct pxf_lanes {
    enum { count = 1 };
};
template <class T>
struct pxf_lanes<T, decltype(void(sizeof(T::x)))> {
    enum { count = sizeof(T) / sizeof(T::x) };
};

template <class T, int mode>
struct pxf_texel {
    typedef T type;
};
template <class T>
struct pxf_texel<T, 1> : pxf_floats<pxf_lanes<T>::count> {
};

#define PXF_LEGACY_READ(name, parameters, ...)                                                               \
    template <class T, int mode>                                                                             \
    __device__ inline typename pxf_texel<T, mode>::type name parameters                                      \
    {                                                                                                        \
        return name<typename pxf_texel<T, mode>::type>(reference.object, __VA_ARGS__);                       \
    }
#define PXF_REFERENCE(kind) const texture<T, cudaTextureType##kind, mode> &reference
PXF_LEGACY_READ(tex1Dfetch, (PXF_REFERENCE(1D), int x), x)
PXF_LEGACY_READ(tex1D, (PXF_REFERENCE(1D), float x), x)
PXF_LEGACY_READ(tex2D, (PXF_REFERENCE(2D), float x, float y), x, y)
PXF_LEGACY_READ(tex3D, (PXF_REFERENCE(3D), float x, float y, float z), x, y, z)
PXF_LEGACY_READ(tex1DLayered, (PXF_REFERENCE(1DLayered), float x, int layer), x, layer)
PXF_LEGACY_READ(tex2DLayered, (PXF_REFERENCE(2DLayered), float x, float y, int layer), x, y, layer)
