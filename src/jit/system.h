/* What compiling needs of the operating system: programs, temporary folders and shared objects. */
#pragma once

#include "core/text.h"

typedef char pxf_path[4096];

/* Formats a path; false if it is too long. */
bool pxf_path_print(pxf_path path, const char *format, ...) PXF_PRINTF(2, 3);

/* The environment's value, or NULL if it is unset or empty, or the program runs with raised privileges. */
const char *pxf_environment(const char *name);

bool pxf_is_file(const char *path);

/* Resolves links, "." and "..". False if there is no such file. */
bool pxf_path_resolve(const char *path, pxf_path resolved);

/* Cuts a file's path down to its folder. */
void pxf_path_to_folder(pxf_path path);

/* Appends a line that changes whenever the file does. Gives the time of its last change in seconds since
 * 1970, or a negative number if it is missing. */
double pxf_file_stamp(const char *path, pxf_text *stamp);

/* Offers each match of a shell pattern, last in the alphabet first, until `take` returns true. */
bool pxf_path_search(const char *pattern, bool (*take)(void *data, const char *path), void *data);

/* Finds a program as a shell would. */
bool pxf_executable_find(const char *name, pxf_path path);

/* Runs argv[0], a path, without a shell, and appends what it prints on both streams to `output`. If it fails,
 * so does this, with PXF_ERROR_COMPILE and that text as the message. */
pxf_status pxf_spawn(const char *const *argv, pxf_text *output);

/* A private temporary folder. Removing takes all that is in it, and ignores "". */
pxf_status pxf_folder_create(pxf_path folder);
void pxf_folder_remove(const char *folder);

pxf_status pxf_file_write(const char *path, const void *bytes, size_t length);

/* For the system files: all that is left to read of a descriptor, and all of `bytes` to one. */
void pxf_descriptor_read(int file, pxf_text *contents);
bool pxf_descriptor_write(int file, const void *bytes, size_t length);

/* A library that stays loaded for good. NULL, with the loader's message, on failure. */
void *pxf_library_open(const char *name);
void *pxf_library_symbol(void *library, const char *name);

typedef struct pxf_import {
    const char *name;
    size_t offset; /* of its pointer in a table */
} pxf_import;

/* Fills in a table of function pointers. Gives the first name that the library lacks, or NULL. */
const char *pxf_library_bind(void *library, const pxf_import *bindings, int count, void *table);

/* The file that holds the code or data at `address`. */
bool pxf_library_path(const void *address, pxf_path path);

/* A shared object that is loaded from memory. Each has variables of its own, and a debugger can read it. */
typedef struct pxf_shared_object {
    void *library;
    int file; /* kept open only if the object has line numbers; else -1 */
} pxf_shared_object;

pxf_status pxf_shared_object_load(const void *bytes, size_t length, pxf_shared_object *object);
void pxf_shared_object_unload(pxf_shared_object *object); /* ignores a zeroed one */
