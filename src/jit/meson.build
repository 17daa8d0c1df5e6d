sources += files(
  'cache.c',
  'host.c',
  'lexer.c',
  'nvrtc.c',
  'system.c',
  'system_store.c',
)
