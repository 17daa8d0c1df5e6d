# Compiled here for their warnings. tests/test_examples.py links and runs them as a user would.
static_library(
  'examples',
  'arrays.c',
  'flip.c',
  'video.c',
  include_directories: public_include,
)
