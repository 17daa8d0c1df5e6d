/* Texture addressing and filtering, as an H100 was measured to do them. */
#pragma once

#include "emulate/device/abi.h"

/* `how` is a pxf_emu_lookup, plus the channel for a gather. For a fetch, at[0] holds the bits of an int. Each
 * word of `texel` holds the bits of a float or of an integer; channels that the texture lacks are zero. */
void pxf_emu_look_up(const struct pxf_emu_texture *texture, int how, const float at[3], unsigned texel[4]);
