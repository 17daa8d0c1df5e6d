cli_sources = files(
  '../src/core/text.c',
  'arguments.c',
  'common.c',
  'devices.c',
  'filters.c',
  'load.c',
  'main.c',
  'plan.c',
  'progress.c',
  'run.c',
)
