sources += files(
  'alone.c',
  'channel.c',
  'copy.c',
  'device.c',
  'driver.c',
  'launch.c',
  'pass.c',
  'program.c',
)
embedded += files(
  'channel.cuh',
  'channel.h',
)
