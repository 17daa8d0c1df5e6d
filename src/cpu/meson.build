sources += files(
  'codec.c',
  'device.c',
  'flatten.c',
  'fold.c',
  'layout.c',
  'merges.c',
  'move.c',
  'pass.c',
  'step.c',
  'table.c',
  'taps.c',
  'tile.c',
  'tiling.c',
  'user.c',
)

# Compiled once for each instruction set; see vector.h and alone.h.
isa_sources = files(
  'denoise.c',
  'denoise_filter.c',
  'gather.c',
  'isa.c',
  'keys.c',
  'linear.c',
  'look_up.c',
  'median.c',
  'median_merged.c',
  'median_ranks.c',
  'median_wide.c',
  'pack.c',
  'patch.c',
  'recode.c',
  'reduce.c',
  'resample.c',
  'select.c',
  'shuffle.c',
  'yuv.c',
)

instruction_sets = {'base': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets = {
    'base': ['-march=x86-64-v2'],
    'avx2': ['-march=x86-64-v3', '-mtune=skylake'],
    'avx512': ['-march=x86-64-v4', '-mtune=skylake-avx512', '-mprefer-vector-width=512'],
  }
endif

# Below -O3 the formulas are not vectorised, and run 20 times slower.
vectorise = get_option('optimization') in ['0', 'g', '1'] ? [] : ['-O3']

foreach name, flags : instruction_sets
  arguments = flags + vectorise + ['-DPXF_ISA_NAME=' + name, '-DPXF_ISA_FLAGS="' + '", "'.join(flags + ['-O3']) + '"']
  common = {'include_directories': [public_include, private_include], 'gnu_symbol_visibility': 'hidden', 'pic': true}
  static_parts += static_library('cpu-' + name, isa_sources, c_args: arguments, kwargs: common)

  # The formulas are slow to compile under sanitizers, and the same text in each set, so one is checked.
  if get_option('b_sanitize') != 'none' and name != 'base'
    arguments += ['-fno-sanitize=all', '-O3', '-g1']
  endif
  static_parts += static_library('formulas-' + name, 'formulas.c', c_args: arguments, kwargs: common)
endforeach

embedded += files('formula.h', 'prelude.h')
