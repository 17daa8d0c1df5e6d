/* The mathematics of every formula in filters/list.h, for a back end that compiles it ahead of time. */
#pragma once

#include "filters/list.h"

#include "filters/adjust.h"
#include "filters/alpha.h"
#include "filters/bilateral.h"
#include "filters/blend.h"
#include "filters/convolve.h"
#include "filters/deinterlace.h"
#include "filters/knn.h"
#include "filters/lut.h"
#include "filters/noise.h"
#include "filters/sobel.h"
#include "filters/threshold.h"
#include "filters/tonemap.h"
#include "filters/transfer.h"
#include "filters/unsharp.h"
#include "filters/warp.h"
