# What `meson install` adds to the binaries. Every path in it is relative, so the installed tree can be moved.
install_subdir('../include/pixfuse', install_dir: get_option('includedir'), exclude_files: '.clang-format')
install_data('../LICENSE', install_dir: get_option('datadir') / 'doc/pixfuse')
install_subdir('../docs', install_dir: get_option('datadir') / 'doc/pixfuse', strip_directory: true)

places = {
  'version': meson.project_version(),
  'libdir_to_prefix': libdir_to_prefix,
  'libdir': get_option('libdir'),
  'includedir': get_option('includedir'),
}
libraries = {
  'pixfuse': {'requires': '', 'description': 'Chains of image filters on the GPU or the CPU'},
  'pixfuse-media': {'requires': 'pixfuse', 'description': 'Image and video files for pixfuse'},
}
foreach name, facts : libraries
  configure_file(
    input: 'pixfuse.pc.in',
    output: name + '.pc',
    configuration: places + facts + {'name': name},
    install_dir: get_option('libdir') / 'pkgconfig',
  )
endforeach
foreach name : ['pixfuse-config.cmake', 'pixfuse-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: places, install_dir: get_option('libdir') / 'cmake/pixfuse')
endforeach

# These come from the command's own help, so it must run on the machine that builds it.
manuals = {
  'man': ['pixfuse.1', get_option('mandir') / 'man1'],
  'bash': ['pixfuse', get_option('datadir') / 'bash-completion/completions'],
  'zsh': ['_pixfuse', get_option('datadir') / 'zsh/site-functions'],
}
foreach kind, place : meson.can_run_host_binaries() ? manuals : {}
  custom_target(
    kind + '-manual',
    output: place[0],
    command: [python, files('../tools/manual.py'), command, kind],
    capture: true,
    install: true,
    install_dir: place[1],
  )
endforeach
