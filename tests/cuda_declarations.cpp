// Compiles only if our declarations of the driver and of NVRTC agree with the toolkit's headers.
#include <cstddef>
#include <string_view>
#include <type_traits>

namespace ours
{
#include "cuda/driver_types.h"
#include "jit/nvrtc_calls.h"

#define DRIVER_TYPE(name, suffix, ...) using type_##name = int(__VA_ARGS__);
#define NVRTC_TYPE(name, ...) using type_##name = int(__VA_ARGS__);
PXF_DRIVER_CALLS(DRIVER_TYPE)
PXF_NVRTC_CALLS(NVRTC_TYPE)
} // namespace ours

#include <cuda.h>
#include <nvrtc.h>

// Two types are alike if they are passed alike. Enums are ints to us, and structs are compared below.
template <class A, class B>
constexpr bool alike()
{
    if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>)
        return std::is_const_v<std::remove_pointer_t<A>> == std::is_const_v<std::remove_pointer_t<B>> &&
               alike<std::remove_cv_t<std::remove_pointer_t<A>>,
                     std::remove_cv_t<std::remove_pointer_t<B>>>();
    else if constexpr (std::is_enum_v<B>)
        return std::is_same_v<A, int> && sizeof(B) == sizeof(int);
    else
        return std::is_same_v<A, B> || (std::is_class_v<A> && std::is_class_v<B>);
}

template <class Result, class... A, class... B>
constexpr bool same_call(int (*)(A...), Result (*)(B...))
{
    return alike<int, Result>() && (alike<A, B>() && ...);
}

#define SPELL(name) #name

// <cuda.h> renames a call to its current version. The first version of this one is what old drivers have.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *, CUevent, CUevent);

#define CHECK_DRIVER_CALL(name, suffix, ...)                                                                 \
    static_assert(same_call(static_cast<ours::type_##name *>(nullptr), &name), #name);                       \
    static_assert(std::string_view(#name suffix) == SPELL(name), #name);
#define CHECK_NVRTC_CALL(name, ...)                                                                          \
    static_assert(same_call(static_cast<ours::type_##name *>(nullptr), &name), #name);
PXF_DRIVER_CALLS(CHECK_DRIVER_CALL)
PXF_NVRTC_CALLS(CHECK_NVRTC_CALL)

#define CHECK_CONSTANT(name, value) static_assert(name == value, #name);
PXF_DRIVER_CONSTANTS(CHECK_CONSTANT)

#define CHECK_MEMBER(type, member)                                                                           \
    static_assert(sizeof(ours::type) == sizeof(type) &&                                                      \
                  offsetof(ours::type, member) == offsetof(type, member));
CHECK_MEMBER(CUlaunchAttribute, value.programmaticStreamSerializationAllowed)
CHECK_MEMBER(CUlaunchConfig, hStream)
CHECK_MEMBER(CUlaunchConfig, numAttrs)
CHECK_MEMBER(CUDA_MEMCPY3D, srcMemoryType)
CHECK_MEMBER(CUDA_MEMCPY3D, srcHost)
CHECK_MEMBER(CUDA_MEMCPY3D, srcDevice)
CHECK_MEMBER(CUDA_MEMCPY3D, srcArray)
CHECK_MEMBER(CUDA_MEMCPY3D, srcPitch)
CHECK_MEMBER(CUDA_MEMCPY3D, srcHeight)
CHECK_MEMBER(CUDA_MEMCPY3D, dstMemoryType)
CHECK_MEMBER(CUDA_MEMCPY3D, dstHost)
CHECK_MEMBER(CUDA_MEMCPY3D, dstDevice)
CHECK_MEMBER(CUDA_MEMCPY3D, dstArray)
CHECK_MEMBER(CUDA_MEMCPY3D, dstPitch)
CHECK_MEMBER(CUDA_MEMCPY3D, dstHeight)
CHECK_MEMBER(CUDA_MEMCPY3D, WidthInBytes)
CHECK_MEMBER(CUDA_MEMCPY3D, Height)
CHECK_MEMBER(CUDA_MEMCPY3D, Depth)
CHECK_MEMBER(CUDA_ARRAY3D_DESCRIPTOR, Height)
CHECK_MEMBER(CUDA_ARRAY3D_DESCRIPTOR, Depth)
CHECK_MEMBER(CUDA_ARRAY3D_DESCRIPTOR, Format)
CHECK_MEMBER(CUDA_ARRAY3D_DESCRIPTOR, NumChannels)
CHECK_MEMBER(CUDA_ARRAY3D_DESCRIPTOR, Flags)
CHECK_MEMBER(CUDA_RESOURCE_DESC, res.array.hArray)
CHECK_MEMBER(CUDA_RESOURCE_DESC, res.linear.devPtr)
CHECK_MEMBER(CUDA_RESOURCE_DESC, res.linear.format)
CHECK_MEMBER(CUDA_RESOURCE_DESC, res.linear.numChannels)
CHECK_MEMBER(CUDA_RESOURCE_DESC, res.linear.sizeInBytes)
CHECK_MEMBER(CUDA_RESOURCE_DESC, res.pitch2D.devPtr)
CHECK_MEMBER(CUDA_RESOURCE_DESC, res.pitch2D.format)
CHECK_MEMBER(CUDA_RESOURCE_DESC, res.pitch2D.numChannels)
CHECK_MEMBER(CUDA_RESOURCE_DESC, res.pitch2D.width)
CHECK_MEMBER(CUDA_RESOURCE_DESC, res.pitch2D.height)
CHECK_MEMBER(CUDA_RESOURCE_DESC, res.pitch2D.pitchInBytes)
CHECK_MEMBER(CUDA_TEXTURE_DESC, filterMode)
CHECK_MEMBER(CUDA_TEXTURE_DESC, flags)
CHECK_MEMBER(CUDA_TEXTURE_DESC, borderColor)
