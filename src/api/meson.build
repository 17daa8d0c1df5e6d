sources += files(
  'context.c',
  'device.c',
  'image.c',
)
