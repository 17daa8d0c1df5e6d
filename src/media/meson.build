media_sources = files(
  'batch.c',
  'common.c',
  'compare.c',
  'feed.c',
  'input.c',
  'job.c',
  'losses.c',
  'names.c',
  'netpbm.c',
  'output.c',
  'queue.c',
  'reader.c',
  'sequence_read.c',
  'sequence_write.c',
  'tiff.c',
  'writer.c',
)
media_libraries = [pixfuse_dep, system_libraries]

vips = dependency('vips', version: '>= 8.12', required: get_option('vips'), include_type: 'system')
if vips.found()
  media_libraries += vips
  media_sources += files('chunks.c', 'stills.c', 'stills_read.c', 'stills_write.c')
endif

# FFmpeg 5.1 or newer.
ffmpeg = []
with_ffmpeg = true
foreach name, version : {'libavcodec': '59.37', 'libavformat': '59.27', 'libavutil': '57.28', 'libswresample': '4.7', 'libswscale': '6.7'}
  ffmpeg += dependency(name, version: '>= ' + version, required: get_option('ffmpeg'), include_type: 'system')
  with_ffmpeg = with_ffmpeg and ffmpeg[-1].found()
endforeach
if with_ffmpeg
  media_libraries += ffmpeg
  media_sources += files(
    'av.c',
    'av_pixels.c',
    'decoder.c',
    'demux.c',
    'encoder.c',
    'encoder_format.c',
    'exr.c',
    'mux.c',
    'mux_streams.c',
    'origin.c',
    'recode.c',
    'video_read.c',
    'video_write.c',
  )
endif

sdl = dependency('sdl2', required: get_option('player'), include_type: 'system')
if sdl.found()
  media_libraries += sdl
  media_sources += files('player.c', 'reel.c', 'screen.c')
endif

media_config = configuration_data()
media_config.set10('PXF_WITH_VIPS', vips.found())
media_config.set10('PXF_WITH_FFMPEG', with_ffmpeg)
media_config.set10('PXF_WITH_PLAYER', sdl.found())
media_config.set_quoted('PXF_VIPS_VERSION', vips.version())
media_config.set_quoted('PXF_AVCODEC_VERSION', ffmpeg[0].version())
configure_file(output: 'media_config.h', configuration: media_config)

libpixfuse_media = shared_library(
  'pixfuse-media',
  media_sources,
  include_directories: private_include,
  dependencies: media_libraries,
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,-z,nodelete', # GLib keeps libvips' types, and both it and FFmpeg our log handlers
  kwargs: library_install,
)
pixfuse_media_dep = declare_dependency(link_with: libpixfuse_media, dependencies: pixfuse_dep)
