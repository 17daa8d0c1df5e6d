/* The plan, as plain data: what a chain computes for inputs of given formats and sizes, cut into passes.
 *
 * A stage makes up to four channels of floats on a grid of pixels, from channels of earlier stages. A pass is
 * a closed graph of stages from LOADs to STOREs. A back end runs passes, and knows nothing of chains or
 * formats. */
#pragma once

#include "core/format.h"
#include "plan/axis.h"

enum {
    PXF_MAX_FRAMES = 7, /* neighbouring frames, each side */
    PXF_MAX_STAGE_INPUTS = PXF_MAX_CHANNELS * (2 * PXF_MAX_FRAMES + 1),
    PXF_MAX_PARAMS = 32,
    PXF_MAX_SEPARABLE_RADIUS = 24, /* the planner builds wider blurs from other shapes */
};

/* One output of a stage: stage * 4 + channel, counting in the array that holds the reader. */
typedef int pxf_value;
#define PXF_VALUE(stage, channel) ((stage) * PXF_MAX_CHANNELS + (channel))
#define PXF_STAGE_OF(value) ((value) / PXF_MAX_CHANNELS)
#define PXF_CHANNEL_OF(value) ((value) % PXF_MAX_CHANNELS)

typedef enum pxf_shape {
    /* Reads `channel[0..outputs)`, which are in one buffer. */
    PXF_SHAPE_LOAD,
    /* Writes input i to `channel[i]`; all are in one buffer. They are all the channels of its pixels, but for
     * the packed 4:2:2 formats, whose luma and chroma have a STORE each, and after a schedule of its own. */
    PXF_SHAPE_STORE,
    /* Output i is params[5 i + 4] plus params[5 i + j] times input j, added by fma in the order of j, for
     * each j with bit 4 i + j of `mask` set. With no inputs it is a constant. */
    PXF_SHAPE_AFFINE,
    /* The formula's point function. The first `outputs` inputs are p->v; any others are p->w. */
    PXF_SHAPE_POINT,
    /* Chroma to the full grid, and back: `sub_x` and `sub_y` are 1 or 2, and `site_x` and `site_y` 0 or 0.5.
     * See pxf_chroma_up() and pxf_chroma_down(). Both repeat the edge sample. A DOWNSAMPLE feeds only a
     * STORE. */
    PXF_SHAPE_UPSAMPLE,
    PXF_SHAPE_DOWNSAMPLE,
    /* A weighted sum along `axis`: `table` holds 2 radius + 1 weights. The border is mirrored. */
    PXF_SHAPE_SEPARABLE,
    /* The formula's init, tap and finish over a square of `radius`, row by row. `border` is MIRROR or CLAMP.
     */
    PXF_SHAPE_WINDOW,
    /* A weighted sum along `axis` with weights for each position: see pxf_axis_row() and `resample`. */
    PXF_SHAPE_RESAMPLE,
    /* The formula's gather function says where each pixel comes from: see pxf_gather_at() and
       pxf_gather_taps(). */
    PXF_SHAPE_GATHER,

    /* Each of these has a schedule of its own, and a pass to itself: see pxf_pass's `in` and `out`. */
    PXF_SHAPE_PATCH,     /* nlmeans */
    PXF_SHAPE_TRANSFORM, /* denoise */
    PXF_SHAPE_SELECT,    /* median, erode, dilate */
    PXF_SHAPE_RUNNING,   /* sums and extremes over windows too wide to visit tap by tap */
    PXF_SHAPE_REDUCTION, /* needs the whole image first: equalize */

    /* Work on whole images that is not the back end's: a raw kernel or a callback. See pxf_external. */
    PXF_SHAPE_EXTERNAL,
} pxf_shape;

static inline bool pxf_shape_is_alone(pxf_shape shape)
{
    return shape >= PXF_SHAPE_PATCH;
}

/* Pixel mathematics in the dialect of filters/dialect.h. */
typedef struct pxf_formula {
    const char *name;   /* its functions are NAME_point and so on, and take a NAME_options made of `params` */
    const char *source; /* to follow dialect.h; may define other formulas too */
    int id;             /* PXF_FORMULA_NAME if built in, else -1 */
} pxf_formula;

/* constants[0] of a SEPARABLE or WINDOW stage. Outputs may share sums whose weights are equal. The last three
 * have no table or formula and choose as filters/select.h does; only a device that `fuses_selections` gets
 * them. */
typedef enum pxf_combining {
    PXF_WEIGHTED,
    PXF_EQUAL_WEIGHTS,
    PXF_LEAST,
    PXF_GREATEST,
    PXF_MEDIAN
} pxf_combining;

/* constants[0] of a GATHER that moves whole pixels whatever its options: see filters/move.h. */
enum { PXF_MOVES = 1 };

typedef struct pxf_stage {
    pxf_shape shape;
    const char *name;  /* the filter or conversion, for people */
    int width, height; /* of the outputs; the inputs share one grid, which is their stages' */
    int inputs, outputs;
    pxf_value in[PXF_MAX_STAGE_INPUTS];

    /* Structure: back ends may compile these in. */
    const pxf_formula *formula;
    bool alpha; /* the last output is alpha */
    int axis;   /* 0 is x, 1 is y */
    int radius;
    unsigned mask;
    int sub_x, sub_y; /* UPSAMPLE, DOWNSAMPLE and GATHER: sample i is at pixel i * sub + site of the frame */
    float site_x, site_y;
    pxf_method method;                     /* GATHER: nearest, bilinear or bicubic */
    pxf_border border;                     /* WINDOW and GATHER; for PXF_BORDER_FILL, `fill` is the colour */
    int constants[4];                      /* for schedules of their own */
    pxf_channel channel[PXF_MAX_CHANNELS]; /* the scale and bias are not structure */

    /* Arguments: changing these compiles nothing. */
    float params[PXF_MAX_PARAMS];
    float fill[PXF_MAX_CHANNELS];
    int frame_width, frame_height; /* GATHER: at->width and at->height, the input frame's */
    int time;                      /* added to the frame's number */
    pxf_axis resample;
    float *table; /* host memory: SEPARABLE's weights, or a formula's p->table */
    int table_size;
    size_t state_bytes; /* see pxf_work's `state` */
} pxf_stage;

/* A rectangle of one plane of one of the plan's images. */
typedef struct pxf_view {
    int image, plane;
    size_t first_byte; /* in each row */
    int first_row, row_step;
} pxf_view;

typedef enum pxf_role { PXF_ROLE_INPUT, PXF_ROLE_OUTPUT, PXF_ROLE_TEMPORARY } pxf_role;

typedef struct pxf_plan_image {
    pxf_role role;
    pxf_image_desc desc;
    int input, time; /* INPUT: in0, in1, ..., and which frame, counted from the one being made */
    bool tight;      /* TEMPORARY: rows are packed, for an external stage; else they are padded to 64 bytes */
    int first_pass, last_pass;
} pxf_plan_image;

struct pxf_pixels;

typedef struct pxf_external {
    /* `images` are in the device's memory. Temporaries are tight; inputs and the output may have any stride.
     */
    pxf_status (*run)(pxf_context *context, void *data, struct pxf_pixels *const *images, int frame);
    void *data; /* must outlive the plan */
    int image_count;
    int images[PXF_MAX_INPUTS + 2];
    unsigned writes; /* bit i: images[i] is written. It may have been written before, by an earlier pass. */
} pxf_external;

/* Stages of one pass that run over one grid, in an order that can be run. Nothing in a pass reads what that
 * pass writes, and its parts are independent. A part with a DOWNSAMPLE covers that stage's input grid. */
typedef struct pxf_part {
    int width, height;
    int stage_count;
    pxf_stage *stages;
} pxf_part;

enum { PXF_MAX_PARTS = 3 };

typedef struct pxf_pass {
    int part_count;
    pxf_part parts[PXF_MAX_PARTS];
    const char *reason; /* why the pass ends where it does; NULL if at the output */

    /* For a shape that is alone, there are no parts. Its schedule reads in[0..stage.inputs) and writes
     * out[0..stage.outputs), and leaves the samples between them as they are. Output i has the size of input
     * i. */
    bool alone;
    pxf_stage stage;
    pxf_channel in[PXF_MAX_STAGE_INPUTS], out[PXF_MAX_CHANNELS];
    pxf_external external;
} pxf_pass;

typedef struct pxf_plan {
    pxf_image_desc output;
    int image_count, buffer_count, pass_count, table_count;
    pxf_plan_image *images;
    pxf_view *buffers;
    pxf_pass *passes;
    float **tables; /* those that the plan owns */
} pxf_plan;

void pxf_plan_free(pxf_plan *plan);

/* Where a buffer is, for one run. Nothing is promised of alignment beyond the sample's. */
typedef struct pxf_binding {
    char *data;
    ptrdiff_t pitch;
} pxf_binding;

/* One run of a pass, over `items` images that are alike. A pass that is alone gets one item at a time. */
typedef struct pxf_work {
    int items, buffer_count;
    const pxf_binding *buffers; /* [item * buffer_count + buffer]; only those that the pass uses are valid */
    const pxf_box *boxes; /* [item], if the pass has a RESAMPLE that is `boxed`; see pxf_axis_for_box() */
    int frame;            /* the number of the frame, for every item */
    /* The stage's state_bytes of device memory, zero at the start of a clip and kept from frame to frame.
     * A TRANSFORM stage keeps its estimate of each output's noise, in 8-bit levels, in the first floats. */
    void *state;
} pxf_work;

/* What a stage would have behind it if it shared a pass with its input. */
typedef struct pxf_reach {
    unsigned shapes;    /* bit 1 << shape of each stage, back to the LOADs */
    int halo_x, halo_y; /* the largest sum of radii along a path */
    int spatial;        /* the most SEPARABLE, WINDOW, RESAMPLE and GATHER stages along a path */
    int stages;         /* counted along every path */
    const pxf_stage *producer;
} pxf_reach;
