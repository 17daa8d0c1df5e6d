cmocka = dependency('cmocka')

test_support = declare_dependency(
  link_with: static_library('test-support', 'picture.c', 'support.c', dependencies: [cmocka, pixfuse_dep.partial_dependency(includes: true)]),
  include_directories: include_directories('.'),
  dependencies: [cmocka, libm],
)
test_environment = environment({'PIXFUSE_CACHE': meson.project_build_root() / 'kernel-cache'})

# Tests of the public interface, which link the shared library, and tests that reach inside it.
public_tests = [
  'format',
]
internal_tests = [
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
