sources += files(
  'cut.c',
  'explain.c',
  'graph.c',
  'group.c',
)
embedded += files('axis.h')
