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

media_tests = {'media': []}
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

# Every tests/test_*.py. Those marked `plain` are left out of the run under sanitizers.
pytest_python = find_program(meson.project_source_root() / '.venv/bin/python', 'python3')
foreach suite, marks : {'command': 'not plain', 'plain': 'plain'}
  test(
    'pytest-' + suite,
    pytest_python,
    args: ['-m', 'pytest', '-q', '-rs', '-m', marks, 'tests'],
    depends: command,
    env: test_environment,
    suite: suite,
    workdir: meson.project_source_root(),
    timeout: 3600,
  )
endforeach
