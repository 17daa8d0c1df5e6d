sources += files(
  'alone.c',
  'channel.c',
  'copy.c',
  'denoise.c',
  'device.c',
  'driver.c',
  'launch.c',
  'pass.c',
  'program.c',
)
embedded += files(
  'channel.cuh',
  'channel.h',
  'denoise_arguments.h',
  'denoise_pictures.cuh',
  'denoise_planes.cuh',
)
