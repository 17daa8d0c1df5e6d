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

# A wheel holds the libraries and the command inside the Python package, and nothing else.
wheel = get_option('wheel')
interpreter = import('python').find_installation(wheel ? '' : 'python3', required: get_option('python'))
package_install = {}
libdir_to_prefix = '.'
foreach part : get_option('libdir').split('/')
  libdir_to_prefix = libdir_to_prefix / '..'
endforeach
if wheel
  package_install = {'install': true, 'install_dir': interpreter.get_install_dir(pure: false) / 'pixfuse'}
  library_install = package_install + {'install_rpath': '$ORIGIN'}
  command_install = library_install
else
  library_install = {'install': true, 'install_rpath': '$ORIGIN', 'version': meson.project_version()}
  command_install = {'install': true, 'install_rpath': '$ORIGIN/..' / get_option('libdir')}
endif

subdir('src')
subdir('src/media')
subdir('cli')

# Declared here so that it lands at build/pixfuse.
command = executable(
  'pixfuse',
  cli_sources,
  include_directories: private_include,
  dependencies: [pixfuse_media_dep, libm],
  kwargs: command_install,
)

meson.override_dependency('pixfuse', pixfuse_dep)
meson.override_dependency('pixfuse-media', pixfuse_media_dep)
front_ends = [command]

gstreamer = dependency('gstreamer-video-1.0', version: '>= 1.22', required: get_option('gstreamer'), include_type: 'system')
if gstreamer.found()
  subdir('gst')
  front_ends += gstreamer_plugin
endif

with_python = get_option('python').require(
  interpreter.found() and interpreter.language_version().version_compare('>= 3.11'),
  error_message: 'Python 3.11 or newer is needed',
)
python_headers = with_python.allowed() ? interpreter.dependency(required: with_python).as_system() : dependency('', required: false)
if python_headers.found()
  subdir('python/pixfuse')
  front_ends += python_package
endif

if not wheel
  subdir('packaging')
endif

if get_option('tests') and not meson.is_subproject()
  subdir('tests')
  subdir('examples')
  subdir('bench')
endif
