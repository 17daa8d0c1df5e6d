sources += files(
  'lexer.c',
)
