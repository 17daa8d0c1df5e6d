sources += files(
  'context.c',
  'error.c',
  'format.c',
  'handle.c',
  'image.c',
  'pool.c',
  'system.c',
  'system_threads.c',
  'text.c',
)
