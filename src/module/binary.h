/* Reading compiled CUDA code. Any bytes may be given: damage is an error. */
#pragma once

#include "module/interface.h"

typedef enum pxf_file_kind { PXF_FILE_SOURCE, PXF_FILE_PTX, PXF_FILE_CUBIN, PXF_FILE_FATBIN } pxf_file_kind;

typedef struct pxf_binary {
    const char *name; /* for messages */
    int unit;
    const char *data; /* terminated */
    size_t length;
} pxf_binary;

pxf_file_kind pxf_file_kind_of(const char *data, size_t length);

/* Adds its kernels, variables, link names and kinds of code. */
pxf_status pxf_binary_read(const pxf_binary *binary, pxf_interface *interface);
pxf_status pxf_ptx_read(const pxf_binary *binary, pxf_interface *interface);

/* Overwrites a symbol with another of the same length, in a cubin that has been read, or in PTX. */
void pxf_binary_rename(char *data, size_t length, const char *from, const char *to);

/* architecture.c */

/* Appends "sm_75, compute_75 (PTX 9.0)". */
void pxf_binary_list_codes(const pxf_interface *interface, int unit, pxf_text *list);

/* Fails, saying what to do, if a unit has no code that this card and driver can run. */
pxf_status pxf_binary_check_fit(const pxf_interface *interface, const pxf_binary *binary, const char *card,
                                int architecture, int driver_version);

/* link.c */

/* Whether the driver supplies a symbol. */
bool pxf_link_is_provided(const char *symbol);

/* Refuses duplicate, unresolved and mismatched names. `files` names the units. */
pxf_status pxf_link_check(const pxf_interface *interface, const char *const *files);

/* Gives new symbols to what is static in several units under one name. `images` has one for each unit. */
void pxf_link_separate(pxf_interface *interface, pxf_text *images);
