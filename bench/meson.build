executable('bench_launch', 'launch.c', dependencies: pixfuse_internal_dep)

# Its plain loops are compiled for this machine, as the kernels beside them are.
executable(
  'bench_emulate',
  'emulate.c',
  c_args: [
    '-DKERNELS="@0@"'.format(meson.current_source_dir() / 'emulate.cu'),
    cc.get_supported_arguments('-march=native', '-mtune=generic'),
  ],
  dependencies: [pixfuse_dep, libm, dependency('threads')],
)
executable('bench_histogram', 'histogram.c', dependencies: pixfuse_internal_dep)

if gstreamer_harness.found()
  executable(
    'time_element',
    'gstreamer.c',
    c_args: '-DPLUGIN="@0@"'.format(gstreamer_plugin.full_path()),
    dependencies: [pixfuse_dep, gstreamer_harness],
  )
endif
