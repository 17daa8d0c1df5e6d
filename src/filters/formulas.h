/* The mathematics of every formula in filters/list.h, for a back end that compiles it ahead of time. */
#pragma once

#include "filters/list.h"

#include "filters/knn.h"
