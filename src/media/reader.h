/* The reader, and the table that each kind of source fills in. */
#pragma once

#include "media/tiff.h"

#include <sys/types.h>

/* What a file has besides the pixels of one frame, or what a kind of output can hold. */
typedef enum pxf_extra {
    PXF_EXTRA_ALPHA = 1 << 0,
    PXF_EXTRA_HDR = 1 << 1,
    PXF_EXTRA_FIELDS = 1 << 2,
    PXF_EXTRA_ASPECT = 1 << 3,
    PXF_EXTRA_STREAMS = 1 << 4,
    /* From here on, metadata. */
    PXF_EXTRA_EXIF = 1 << 5,
    PXF_EXTRA_XMP = 1 << 6,
    PXF_EXTRA_ICC = 1 << 7,
    PXF_EXTRA_IPTC = 1 << 8,
    PXF_EXTRA_TEXT = 1 << 9,
    PXF_EXTRA_GAMMA = 1 << 10,
    PXF_EXTRA_CHAPTERS = 1 << 11,
    PXF_EXTRA_TIFF_TAGS = 1 << 12,
    PXF_EXTRA_DYNAMIC_HDR = 1 << 13,
    PXF_EXTRA_COMMENT = 1 << 14,
    PXF_EXTRA_PICTURES = 1 << 15,
    PXF_EXTRA_LAYERS = 1 << 16,
    PXF_EXTRA_ATTRIBUTES = 1 << 17,
} pxf_extra;

/* A frame as it is stored. Its pixels last until the source gives another. */
typedef struct pxf_stored_frame {
    pxf_image_desc desc;
    pxf_planes planes;
    pxf_memory memory;
    int orientation; /* as in EXIF; 0 is upright too */
    double time, duration;
} pxf_stored_frame;

typedef struct pxf_source {
    size_t state_size; /* the reader provides that much, zeroed */
    bool cuts;         /* it keeps to the reader's `from` and `until` by itself */
    /* Fills in the reader's `info`, but for `desc`, and `extras`. PXF_AGAIN passes the file to FFmpeg. */
    pxf_status (*open)(pxf_reader *reader);
    pxf_status (*next)(pxf_reader *reader, pxf_stored_frame *frame);
    void (*close)(pxf_reader *reader); /* also after an open that failed */
} pxf_source;

struct pxf_reader {
    pxf_context *context;
    pid_t process;
    char *path;
    const char *name; /* for messages */
    pxf_reader_options options;
    pxf_input input;
    pxf_tiff_stack stack; /* how `input` was rewritten, if it was */
    const pxf_source *source;
    void *state;
    pxf_media_info info;
    unsigned extras;
    int plays;          /* of an animation; 0 is for ever */
    pxf_reader *inner;  /* the reader of a sequence's current file */
    double from, until; /* the times of the frames wanted, which count from the options' `start` */
    int orientation;    /* of the current frame as it is stored */
    uint64_t uploads;   /* that the source made outside `context` */
    bool writer_attached;

    pxf_media_frame current;
    pxf_image stored, upright;
    pxf_chain turn;
    bool unread, ended; /* `current` was decoded ahead; there are no more */
};

/* Slack for times that went through a container's clock. */
#define PXF_TIME_SLACK 1e-5

/* For a damaged file, whose message is set: `status`, or with `salvage` a warning and PXF_OK. */
pxf_status pxf_reader_damaged(const pxf_reader *reader, pxf_status status);

/* Replaces `*pixels` with room for a tightly packed image. */
pxf_status pxf_frame_allocate(const pxf_image_desc *desc, void **pixels, pxf_layout *layout);

/* The reader that decoded the current frame, if it is of this kind; else NULL. Takes NULL. */
pxf_reader *pxf_reader_of(pxf_reader *reader, const pxf_source *source);

extern const pxf_source pxf_netpbm_source, pxf_sequence_source, pxf_vips_source, pxf_av_source;
bool pxf_netpbm_reads(const pxf_input *input);
bool pxf_vips_reads(const pxf_input *input);
void pxf_vips_silence(void);
void pxf_av_silence(void);
