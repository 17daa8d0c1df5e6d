cmocka = dependency('cmocka')

test_support = declare_dependency(
  link_with: static_library('test-support', 'chains.c', 'draw.c', 'picture.c', 'support.c', dependencies: [cmocka, pixfuse_dep.partial_dependency(includes: true)]),
  include_directories: include_directories('.'),
  dependencies: [cmocka, libm],
)
test_environment = environment({
  'PIXFUSE_CACHE': meson.project_build_root() / 'kernel-cache',
  'PIXFUSE_COMMAND': command.full_path(),
})
# Up to GCC 13, the sanitizers misread a loaded library's thread-local block that starts 16 bytes into a page, and
# crash. Unwatched, such blocks are still searched for pointers.
foreach name : ['ASAN_OPTIONS', 'TSAN_OPTIONS']
  test_environment.append(name, 'intercept_tls_get_addr=0')
endforeach

# Tests of the public interface, which link the shared library, and tests that reach inside it.
public_tests = [
  'batch',
  'chain',
  'clips',
  'cpu',
  'copies',
  'kernels',
  'stages',
  'textures',
  'emulate',
  'emulate_faults',
  'denoise',
  'format',
  'measure',
  'parse',
  'select',
]
internal_tests = [
  'cuda',
  'fusion',
  'generated',
  'nlmeans',
  'schedules',
]

foreach name : public_tests + internal_tests
  library = name in public_tests ? pixfuse_dep : pixfuse_internal_dep
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [test_support, library]),
    env: test_environment,
    workdir: meson.project_source_root(),
    timeout: 1800,
  )
endforeach

# In these, the linker sends the library's requests to inject.c.
diverted = []
foreach name : [
  'malloc', 'calloc', 'realloc', 'strdup', 'strndup', 'posix_memalign', 'free', 'mmap64', 'munmap', 'memfd_create',
  'asprintf', 'realpath', 'open_memstream', 'scandir64',
  'pthread_create', 'pthread_join', 'posix_spawn', 'pxf_driver_open', 'pxf_emulate_open',
]
  diverted += '-Wl,--wrap=' + name
endforeach
media_dependencies = [vips, sdl] + (with_ffmpeg ? ffmpeg : [])
media_internal_dep = declare_dependency(
  link_with: static_library('media-objects', objects: libpixfuse_media.extract_all_objects(recursive: false)),
  include_directories: include_directories('../src/media'),
  dependencies: media_dependencies,
)
foreach name, parts : {'failures': [], 'strips': [], 'corpus': ['fuzz/files.c', 'fuzz/parsers.c']}
  test(
    name,
    executable('test_' + name, 'test_' + name + '.c', 'inject.c', parts, dependencies: [test_support, media_internal_dep, pixfuse_internal_dep], link_args: diverted),
    env: test_environment,
    workdir: meson.project_source_root(),
    timeout: 1800,
  )
endforeach

if vips.found() and with_ffmpeg
  foreach name : [
    'av_buffer_create', 'av_buffer_pool_get', 'av_buffer_pool_init2', 'av_buffer_ref', 'av_calloc', 'av_frame_alloc',
    'av_malloc', 'av_malloc_array', 'av_mallocz', 'av_packet_alloc', 'av_strdup', 'av_strndup',
    'avcodec_alloc_context3', 'avformat_alloc_context', 'avformat_new_stream', 'avio_alloc_context', 'swr_alloc',
    'av_dict_copy', 'av_dict_set', 'av_dict_set_int', 'av_frame_copy_props', 'av_frame_get_buffer', 'av_new_packet',
    'av_packet_ref', 'av_read_frame', 'av_write_trailer', 'avcodec_open2', 'avcodec_parameters_copy',
    'avcodec_parameters_from_context', 'avcodec_parameters_to_context', 'avcodec_receive_frame',
    'avcodec_receive_packet', 'avcodec_send_frame', 'avcodec_send_packet', 'avformat_find_stream_info',
    'avformat_write_header',
  ]
    diverted += '-Wl,--wrap=' + name
  endforeach
  test(
    'media-failures',
    executable(
      'test_media_failures',
      ['test_media_failures.c', 'inject.c', 'inject_ffmpeg.c'],
      dependencies: [test_support, media_internal_dep, pixfuse_internal_dep],
      link_args: diverted,
    ),
    env: test_environment,
    timeout: 1800,
  )
endif

soak = executable('soak', 'soak.c', dependencies: [pixfuse_dep, dependency('threads')])
soak_counts = {'cpu': ['7500', '20000'], 'emulate': ['320', '4000', '1']}
if get_option('b_sanitize') != 'none'
  soak_counts = {'cpu': ['700', '4000'], 'emulate': ['40', '400', '1']}
endif
foreach device, counts : soak_counts
  test(
    'soak-' + device,
    soak,
    args: [device] + counts,
    env: test_environment,
    workdir: meson.project_source_root(),
    timeout: 1800,
  )
endforeach

media_tests = {'media': [], 'media_threads': []}
egl = dependency('egl', required: false)
if sdl.found() and egl.found()
  media_tests += {'screen': files('../src/media/screen.c')}
endif
foreach name, parts : media_tests
  test(
    name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      parts,
      include_directories: [private_include, include_directories('../src/media')],
      dependencies: [test_support, pixfuse_media_dep, system_libraries] + (name == 'screen' ? [egl, sdl.partial_dependency(compile_args: true)] : []),
    ),
    env: test_environment,
    suite: name == 'screen' ? 'plain' : 'media', # the OpenGL driver leaks
    timeout: 1800,
  )
endforeach

gstreamer_harness = gstreamer.found() ? dependency('gstreamer-check-1.0', include_type: 'system') : gstreamer
if gstreamer_harness.found()
  test(
    'gstreamer',
    executable(
      'test_gstreamer',
      'test_gstreamer.c',
      dependencies: [test_support, pixfuse_dep, gstreamer, gstreamer_harness, dependency('gstreamer-controller-1.0', include_type: 'system')],
    ),
    args: gstreamer_plugin,
    env: test_environment,
    timeout: 600,
  )
endif

# test_guest.py runs these.
add_languages('cpp', native: false)
guests = [
  executable('guest', 'guest.c', include_directories: public_include, dependencies: system_libraries),
  executable('test_cpp', 'test_cpp.cpp', dependencies: pixfuse_dep, override_options: 'cpp_std=c++17'),
]

# Every tests/test_*.py. Those marked `plain` are left out of the run under sanitizers.
pytest_python = find_program(meson.project_source_root() / '.venv/bin/python', 'python3')
foreach suite, marks : {'command': 'not plain', 'plain': 'plain'}
  test(
    'pytest-' + suite,
    pytest_python,
    args: ['-m', 'pytest', '-q', '-rs', '-m', marks, 'tests'],
    depends: front_ends + guests,
    env: test_environment,
    suite: suite,
    workdir: meson.project_source_root(),
    timeout: 3600,
  )
endforeach

# Python can load a sanitized extension only with ASan preloaded, and frees too little at exit for the leak check.
if python_headers.found() and get_option('b_sanitize').contains('address')
  test(
    'pytest-python',
    pytest_python,
    args: ['-m', 'pytest', '-q', '-rs', 'tests/test_python.py', 'tests/test_python_files.py', 'tests/test_python_kernels.py'],
    depends: front_ends,
    env: {
      'PIXFUSE_CACHE': meson.project_build_root() / 'kernel-cache',
      'PIXFUSE_COMMAND': command.full_path(),
      'LD_PRELOAD': run_command(cc.cmd_array(), '-print-file-name=libasan.so', check: true).stdout().strip() + ':libstdc++.so.6',
      'ASAN_OPTIONS': 'detect_leaks=0',
    },
    workdir: meson.project_source_root(),
    timeout: 1800,
  )
endif
