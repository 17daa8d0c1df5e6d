# The package is put together in build/python/pixfuse, where the tests import it. Only a wheel installs it.
package_files = [
  '__init__.py',
  '__main__.py',
  '_arrays.py',
  '_media.pyi',
  '_native.pyi',
  '_runtime.py',
  'chain.py',
  'errors.py',
  'files.py',
  'image.py',
  'kernels.py',
  'py.typed',
  'tensor.py',
]
foreach name : package_files
  configure_file(input: name, output: name, copy: true)
endforeach
if wheel
  interpreter.install_sources(package_files, subdir: 'pixfuse', pure: false)
endif

python_package = [
  custom_target(
    output: 'filters.py',
    command: [python, files('../../tools/python_filters.py'), command, '@OUTPUT@'],
    build_by_default: true,
    kwargs: package_install,
  ),
]

extensions = {
  '_native': [pixfuse_dep, ['array', 'call', 'context', 'image', 'kernel', 'loading', 'module', 'runner', 'shape']],
  '_media': [pixfuse_media_dep, ['media']],
}
foreach name, parts : extensions
  extension_sources = files('../native/common.c')
  foreach part : parts[1]
    extension_sources += files('../native' / part + '.c')
  endforeach
  # One binary serves Python 3.11 and later.
  python_package += shared_module(
    name,
    extension_sources,
    name_prefix: '',
    name_suffix: 'abi3.so',
    c_args: ['-DPy_LIMITED_API=0x030b0000', '-DPY_SSIZE_T_CLEAN'],
    dependencies: [parts[0], python_headers],
    gnu_symbol_visibility: 'hidden',
    install_rpath: '$ORIGIN',
    kwargs: package_install,
  )
endforeach
