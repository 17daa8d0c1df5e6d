sources += files(
  'cut.c',
  'explain.c',
  'graph.c',
  'group.c',
  'runs.c',
)
embedded += files('axis.h')
