sources += files(
  'build.c',
  'expression.c',
  'option.c',
  'parse.c',
)
