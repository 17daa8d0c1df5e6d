private_include = include_directories('.')
system_libraries = [libm, dependency('threads'), cc.find_library('dl')]

# Each folder adds to these.
sources = [] # C files of libpixfuse
embedded = [] # files that are compiled at run time; see tools/embed.py
static_parts = [] # static libraries that need flags of their own

subdir('core')
subdir('jit')
subdir('plan')
subdir('filters')
subdir('chain')
subdir('cpu')
subdir('module')
subdir('cuda')
subdir('emulate')
subdir('raw')
subdir('api')

embed = generator(
  python,
  output: '@PLAINNAME@.c',
  arguments: [meson.project_source_root() / 'tools/embed.py', meson.current_source_dir(), '@INPUT@', '@OUTPUT@'],
)

# Tests link this one, to reach what the shared library hides.
pixfuse_objects = static_library(
  'pixfuse-objects',
  sources,
  embed.process(embedded, preserve_path_from: meson.current_source_dir()),
  c_args: '-DPXF_VERSION_STRING="@0@"'.format(meson.project_version()),
  include_directories: [public_include, private_include],
  dependencies: system_libraries,
  link_whole: static_parts,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
pixfuse_internal_dep = declare_dependency(
  link_with: pixfuse_objects,
  include_directories: [public_include, private_include],
  dependencies: system_libraries,
)

libpixfuse = shared_library(
  'pixfuse',
  link_whole: pixfuse_objects,
  dependencies: system_libraries,
  kwargs: library_install,
)
pixfuse_dep = declare_dependency(link_with: libpixfuse, include_directories: public_include)
