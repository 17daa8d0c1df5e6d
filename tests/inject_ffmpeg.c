/* Stand-ins for those of FFmpeg's calls that can run out of memory. What FFmpeg holds is not counted, so only
 * LeakSanitizer sees it leak. tests/meson.build has the same names. */
#include "inject.h"

#include <errno.h>

#define FAILING_WITH(result, name)                                                                           \
    STAND_IN(size_t, name, WORDS)                                                                            \
    {                                                                                                        \
        return inject_fails(REQUEST_MEMORY, #name) ? (size_t)(result) : __real_##name(PASSED);               \
    }

FAILING_WITH(0, av_buffer_create)
FAILING_WITH(0, av_buffer_pool_get)
FAILING_WITH(0, av_buffer_pool_init2)
FAILING_WITH(0, av_buffer_ref)
FAILING_WITH(0, av_calloc)
FAILING_WITH(0, av_frame_alloc)
FAILING_WITH(0, av_malloc)
FAILING_WITH(0, av_malloc_array)
FAILING_WITH(0, av_mallocz)
FAILING_WITH(0, av_packet_alloc)
FAILING_WITH(0, av_strdup)
FAILING_WITH(0, av_strndup)
FAILING_WITH(0, avcodec_alloc_context3)
FAILING_WITH(0, avformat_alloc_context)
FAILING_WITH(0, avformat_new_stream)
FAILING_WITH(0, avio_alloc_context)
FAILING_WITH(0, swr_alloc)

FAILING_WITH(-ENOMEM, av_dict_copy)
FAILING_WITH(-ENOMEM, av_dict_set)
FAILING_WITH(-ENOMEM, av_dict_set_int)
FAILING_WITH(-ENOMEM, av_frame_copy_props)
FAILING_WITH(-ENOMEM, av_frame_get_buffer)
FAILING_WITH(-ENOMEM, av_new_packet)
FAILING_WITH(-ENOMEM, av_packet_ref)
FAILING_WITH(-ENOMEM, av_read_frame)
FAILING_WITH(-ENOMEM, av_write_trailer)
FAILING_WITH(-ENOMEM, avcodec_open2)
FAILING_WITH(-ENOMEM, avcodec_parameters_copy)
FAILING_WITH(-ENOMEM, avcodec_parameters_from_context)
FAILING_WITH(-ENOMEM, avcodec_parameters_to_context)
FAILING_WITH(-ENOMEM, avcodec_receive_frame)
FAILING_WITH(-ENOMEM, avcodec_receive_packet)
FAILING_WITH(-ENOMEM, avcodec_send_frame)
FAILING_WITH(-ENOMEM, avcodec_send_packet)
FAILING_WITH(-ENOMEM, avformat_find_stream_info)
FAILING_WITH(-ENOMEM, avformat_write_header)
