sources += files(
  'channel.c',
  'copy.c',
  'device.c',
  'driver.c',
  'launch.c',
  'program.c',
)
embedded += files(
  'channel.cuh',
  'channel.h',
)
