/* What the library and a compiled module agree on. Both sides compile this file, so it includes nothing. */
#ifndef PXF_EMULATE_ABI_H
#define PXF_EMULATE_ABI_H

enum {
    PXF_EMU_WARP = 32,
    PXF_EMU_MAX_THREADS = 1024,
    PXF_EMU_MAX_SHARED = 227 * 1024,
};

enum pxf_emu_sample_kind { PXF_EMU_UNSIGNED, PXF_EMU_SIGNED, PXF_EMU_FLOAT };

/* In the order of the driver's CUaddress_mode. */
enum pxf_emu_address { PXF_EMU_WRAP, PXF_EMU_CLAMP, PXF_EMU_MIRROR, PXF_EMU_BORDER };

/* How a kernel asks for a texel. The four gathers name a channel each. */
enum pxf_emu_lookup { PXF_EMU_SAMPLE, PXF_EMU_FETCH, PXF_EMU_GATHER };

enum pxf_emu_rounding { PXF_EMU_NEAREST, PXF_EMU_TO_ZERO, PXF_EMU_UPWARD, PXF_EMU_DOWNWARD };

/* A texture or surface object. */
struct pxf_emu_texture {
    unsigned char *data; /* null in a free slot */
    __SIZE_TYPE__ pitch;
    int size[3];
    int shortcut; /* PXF_EMU_SHORTCUT() of a texture that the module may read by itself, or 0 */
    unsigned char kind, bytes, channels;
    unsigned char address[3];
    unsigned char linear, normalized_coords, normalized_read, layered, surface;
    unsigned border[4];
};

/* Point sampling of a clamped 2-D texture, with samples of `stored` bytes that are returned in `read` bytes.
 */
#define PXF_EMU_SHORTCUT(stored, read, channels) ((int)((stored) << 8 | (read) << 4 | (channels)))

/* What the lanes of a warp brought to their latest meeting. */
struct pxf_emu_lanes {
    unsigned long long value[PXF_EMU_WARP];
    unsigned present;
};

/* A place in the user's source. */
struct pxf_emu_site {
    const char *file;
    int line;
};

/* The block that a worker is running, and the library's services to it. `thread` is the caller's rank. */
struct pxf_emu_block {
    unsigned grid[3], size[3], index[3];
    unsigned first[3], end[3]; /* the box of threads that this call of the entry runs */
    void *const *arguments;
    const struct pxf_emu_texture *textures; /* a handle is an index plus one */
    unsigned long long texture_count;

    /* Waits for the block; returns how many threads came with `vote` set. */
    int (*barrier)(struct pxf_emu_block *block, unsigned thread, struct pxf_emu_site site, int vote);
    /* Waits for the lanes of `mask` that have not returned. */
    const struct pxf_emu_lanes *(*exchange)(struct pxf_emu_block *block, unsigned thread, unsigned mask,
                                            unsigned long long value, const struct pxf_emu_site *site);
    /* Waits until no other lane of the warp can go on; returns the lanes that came to the same line. */
    unsigned (*converge)(struct pxf_emu_block *block, unsigned thread, struct pxf_emu_site site);
    /* Lets the other threads run, because this one may be waiting for them. */
    void (*poll)(struct pxf_emu_block *block, unsigned thread, struct pxf_emu_site site);
    /* Ends the launch with the message "`what` `detail`". Does not return. */
    void (*fault)(struct pxf_emu_block *block, unsigned thread, struct pxf_emu_site site, const char *what,
                  const char *detail);
    /* Ends the launch unless the access is to memory that the kernel may use. */
    void (*access)(struct pxf_emu_block *block, unsigned thread, const void *address, __SIZE_TYPE__ bytes,
                   int write, const void *caller);
    /* Ends the launch over an access that is not aligned, or is through a null pointer. */
    void (*misaligned)(struct pxf_emu_block *block, unsigned thread, struct pxf_emu_site site,
                       const void *address, const char *type);
    /* The heap of malloc() and new: allocates if `memory` is null, else frees it. */
    void *(*heap)(struct pxf_emu_block *block, unsigned thread, void *memory, __SIZE_TYPE__ bytes);
    void (*look_up)(const struct pxf_emu_texture *texture, int how, const float at[3], unsigned texel[4]);
    void (*set_rounding)(int mode);
};

struct pxf_emu_parameter {
    unsigned size, alignment;
};

/* A kernel, or a __device__ or __constant__ variable. A module has symbols PXF_EMU_EXPORT "0", "1" and so on.
 */
struct pxf_emu_export {
    const char *name;
    const char *parameter_names;                /* each followed by a comma */
    void (*entry)(struct pxf_emu_block *block); /* null for a variable */
    const struct pxf_emu_parameter *parameters; /* ends with a size of 0 */
    const void *address;                        /* of a variable */
    __SIZE_TYPE__ size;                         /* of a variable; for a kernel, the most threads in a block */
    int by_rows; /* the box of block 0 of a row may reach into the other blocks of that row */
    int read_only;
};

/* The symbol PXF_EMU_MODULE. */
struct pxf_emu_module {
    unsigned char *(*dynamic_shared)(void); /* the calling worker's copy of the symbol PXF_EMU_SHARED */
    int checked;
};

#define PXF_EMU_EXPORT "pxf_emu_export_"
#define PXF_EMU_TYPE "pxf_emu_type_"
#define PXF_EMU_MODULE "pxf_emu_this_module"
#define PXF_EMU_SHARED "pxf_emu_shared_memory"

#endif
