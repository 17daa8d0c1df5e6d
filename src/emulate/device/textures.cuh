// Texture and surface functions. The library addresses and filters; the commonest reads are made here.
#pragma once

enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

namespace pxf_emu
{
template <class T, bool = __is_class(T)>
struct channel_of {
    using type = T;
};
template <class T>
struct channel_of<T, true> {
    using type = decltype(T::x);
};

inline const pxf_emu_texture &find_texture(unsigned long long handle, bool surface, pxf_emu_site site)
{
    if (handle - 1 >= running->texture_count || !running->textures[handle - 1].data ||
        running->textures[handle - 1].surface != surface)
        fault(site, surface ? "a surface object" : "a texture object", "is not bound, or was destroyed");
    return running->textures[handle - 1];
}

// Like the hardware, this takes 32-bit words and does not convert them.
template <class T>
__attribute__((noinline)) T look_up(cudaTextureObject_t handle, int how, float x, float y, float z,
                                    const char *file, int line)
{
    using channel = typename channel_of<T>::type;
    const float at[3] = {x, y, z};
    unsigned words[4];
    running->look_up(&find_texture(handle, false, {file, line}), how, at, words);
    channel channels[sizeof(T) / sizeof(channel)];
    for (unsigned i = 0; i < sizeof(T) / sizeof(channel); i++)
        __builtin_memcpy(&channels[i], &words[i], sizeof(channel));
    return __builtin_bit_cast(T, channels);
}

inline int clamp_coordinate(float at, int size)
{
    const float last = size - 1;
    at = at > 0 ? at : 0;
    return at < last ? at : last;
}

template <class T>
inline T sample_2d(cudaTextureObject_t handle, float x, float y, pxf_emu_site site)
{
#ifndef PXF_EMU_CHECKED
    using channel = typename channel_of<T>::type;
    constexpr int count = sizeof(T) / sizeof(channel);
    if (__builtin_expect(handle - 1 < running->texture_count, 1)) {
        const pxf_emu_texture &texture = running->textures[handle - 1];
        const unsigned char *row = texture.data + clamp_coordinate(y, texture.size[1]) * texture.pitch;
        const size_t column = clamp_coordinate(x, texture.size[0]);
        channel channels[count];
        if (is_real<channel> && texture.shortcut == PXF_EMU_SHORTCUT(1, 4, count)) {
            for (int i = 0; i < count; i++)
                channels[i] = row[column * count + i] / 255.0f;
            return __builtin_bit_cast(T, channels);
        }
        if (texture.shortcut == PXF_EMU_SHORTCUT(sizeof(channel), sizeof(channel), count)) {
            __builtin_memcpy(channels, row + column * sizeof(T), sizeof(T));
            return __builtin_bit_cast(T, channels);
        }
    }
#endif
    return look_up<T>(handle, PXF_EMU_SAMPLE, x, y, 0, site.file, site.line);
}

// The address of `bytes` bytes of a surface, or null where they read as zero and are not written.
inline unsigned char *surface_at(cudaSurfaceObject_t handle, int bytes, int x, int y, int z, int mode,
                                 pxf_emu_site site)
{
    const pxf_emu_texture &surface = find_texture(handle, true, site);
    const int last_x = surface.size[0] * surface.bytes * surface.channels - bytes;
    const int inside_x = max(min(x, last_x), 0), inside_y = max(min(y, surface.size[1] - 1), 0),
              inside_z = max(min(z, surface.size[2] - 1), 0);
    if (x % bytes)
        fault(site, "a surface's x,", "which counts bytes, is not a multiple of the size of the access");
    if (x > last_x || x != inside_x || y != inside_y || z != inside_z) {
        if (mode == cudaBoundaryModeTrap)
            fault(site, "a surface access", "is out of bounds");
        if (mode == cudaBoundaryModeZero || last_x < 0)
            return nullptr;
    }
    return surface.data + ((size_t)inside_z * surface.size[1] + inside_y) * surface.pitch + inside_x;
}

template <class T>
inline T read_surface(const unsigned char *at)
{
    T value{};
    if (at)
        __builtin_memcpy(&value, at, sizeof value);
    return value;
}

template <class T>
inline void write_surface(unsigned char *at, T value)
{
    if (at)
        __builtin_memcpy(at, &value, sizeof value);
}
} // namespace pxf_emu

// clang-format off
#define PXF_LIST(...) __VA_ARGS__
#define PXF_LOOK_UP(how, x, y, z) pxf_emu::look_up<T>(texture, how, x, y, z, site.file, site.line)
#define PXF_TEXTURE(name, parameters, result)                                                                \
    template <class T> inline T name(cudaTextureObject_t texture, PXF_LIST parameters, PXF_CALLER)           \
        PXF_IS(result)                                                                                       \
    template <class T> inline void name(T *to, cudaTextureObject_t texture, PXF_LIST parameters, PXF_CALLER) \
        { *to = result; }
PXF_TEXTURE(tex1Dfetch, (int x), PXF_LOOK_UP(PXF_EMU_FETCH, __builtin_bit_cast(float, x), 0, 0))
PXF_TEXTURE(tex1D, (float x), PXF_LOOK_UP(PXF_EMU_SAMPLE, x, 0, 0))
PXF_TEXTURE(tex2D, (float x, float y), pxf_emu::sample_2d<T>(texture, x, y, site))
PXF_TEXTURE(tex3D, (float x, float y, float z), PXF_LOOK_UP(PXF_EMU_SAMPLE, x, y, z))
PXF_TEXTURE(tex1DLayered, (float x, int layer), PXF_LOOK_UP(PXF_EMU_SAMPLE, x, 0, layer))
PXF_TEXTURE(tex2DLayered, (float x, float y, int layer), PXF_LOOK_UP(PXF_EMU_SAMPLE, x, y, layer))
PXF_TEXTURE(tex2Dgather, (float x, float y, int channel = 0),
            PXF_LOOK_UP(PXF_EMU_GATHER + channel % 4u, x, y, 0))
PXF_TEXTURE(tex1DLod, (float x, float), PXF_LOOK_UP(PXF_EMU_SAMPLE, x, 0, 0))
PXF_TEXTURE(tex2DLod, (float x, float y, float), pxf_emu::sample_2d<T>(texture, x, y, site))
PXF_TEXTURE(tex2DGrad, (float x, float y, float2, float2), pxf_emu::sample_2d<T>(texture, x, y, site))
PXF_TEXTURE(tex3DLod, (float x, float y, float z, float), PXF_LOOK_UP(PXF_EMU_SAMPLE, x, y, z))

#define PXF_SURFACE_PARAMETERS(parameters)                                                                   \
    cudaSurfaceObject_t surface, PXF_LIST parameters,                                                        \
    cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap, PXF_CALLER
#define PXF_SURFACE_AT(...) pxf_emu::surface_at(surface, sizeof(T), __VA_ARGS__, mode, site)
#define PXF_SURFACE(name, parameters, ...)                                                                   \
    template <class T> inline T name##read(PXF_SURFACE_PARAMETERS(parameters))                               \
        PXF_IS(pxf_emu::read_surface<T>(PXF_SURFACE_AT(__VA_ARGS__)))                                        \
    template <class T> inline void name##read(T *to, PXF_SURFACE_PARAMETERS(parameters))                     \
        { *to = pxf_emu::read_surface<T>(PXF_SURFACE_AT(__VA_ARGS__)); }                                     \
    template <class T> inline void name##write(T value, PXF_SURFACE_PARAMETERS(parameters))                  \
        { pxf_emu::write_surface(PXF_SURFACE_AT(__VA_ARGS__), value); }
PXF_SURFACE(surf1D, (int x), x, 0, 0)
PXF_SURFACE(surf2D, (int x, int y), x, y, 0)
PXF_SURFACE(surf3D, (int x, int y, int z), x, y, z)
PXF_SURFACE(surf1DLayered, (int x, int layer), x, 0, layer)
PXF_SURFACE(surf2DLayered, (int x, int y, int layer), x, y, layer)
// clang-format on
