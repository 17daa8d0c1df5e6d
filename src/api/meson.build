sources += files(
  'batch.c',
  'bench.c',
  'chain.c',
  'context.c',
  'device.c',
  'filter.c',
  'image.c',
  'measure.c',
  'load.c',
  'routine.c',
  'run.c',
  'strips.c',
)
