sources += files(
  'architecture.c',
  'binary.c',
  'code.c',
  'compile.c',
  'declarations.c',
  'demangle.c',
  'headers.c',
  'interface.c',
  'link.c',
  'names.c',
  'number.c',
  'ptx.c',
  'report.c',
  'source.c',
  'type.c',
)
embedded += files(
  'legacy_textures.cuh',
  'standard_headers.cuh',
)
