project(
  'pixfuse',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=release'],
)

cc = meson.get_compiler('c')
python = find_program('python3')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wvla',
  '-Wno-missing-field-initializers',
  # Both back ends round alike only if neither fuses a multiplication with an addition unasked.
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fno-trapping-math',
  language: 'c',
)

public_include = include_directories('include')
libm = cc.find_library('m')

subdir('src')
subdir('src/media')
subdir('cli')

# Declared here so that it lands at build/pixfuse.
command = executable(
  'pixfuse',
  cli_sources,
  include_directories: private_include,
  dependencies: [pixfuse_media_dep, libm],
  install: false,
)

if get_option('tests')
  subdir('tests')
  subdir('examples')
  subdir('bench')
endif
