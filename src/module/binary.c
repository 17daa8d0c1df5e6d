/* Cubins, which are ELF files, and fatbins, which hold cubins and PTX for several architectures. */
#include "module/binary.h"

#include "jit/system.h"

#include <ctype.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum {
    CUDA_MACHINE = 190,
    CUDA_OBJECT = 13, /* a symbol's type, in relocatable code */
    IS_KERNEL = 0x10, /* in st_other, where the top three bits are the memory space */
    SPACE_SHARED = 2,
    SPACE_CONSTANT = 4,
    RECORD_WITH_DATA = 4, /* in .nv.info */
    PARAMETER = 0x17,
    LARGE_PARAMETER = 0x45,
};

static const uint32_t fatbin_magic = 0xba55ed50;

static pxf_status damaged(const pxf_binary *binary)
{
    return pxf_fail(PXF_ERROR_COMPILE, "%s: the file is damaged or cut off", binary->name);
}

static bool holds(const pxf_binary *binary, uint64_t offset, uint64_t bytes)
{
    return offset <= binary->length && bytes <= binary->length - offset;
}

static bool fetch(const pxf_binary *binary, uint64_t offset, void *to, size_t bytes)
{
    return holds(binary, offset, bytes) && memcpy(to, binary->data + offset, bytes);
}

pxf_file_kind pxf_file_kind_of(const char *data, size_t length)
{
    if (length >= SELFMAG && memcmp(data, ELFMAG, SELFMAG) == 0)
        return PXF_FILE_CUBIN;
    if (length >= sizeof fatbin_magic && memcmp(data, &fatbin_magic, sizeof fatbin_magic) == 0)
        return PXF_FILE_FATBIN;
    for (const char *at = data + (strncmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0); at;) {
        at += strspn(at, " \t\r\n");
        if (strncmp(at, "//", 2) == 0)
            at = strchr(at, '\n');
        else if (strncmp(at, "/*", 2) != 0)
            return strncmp(at, ".version", 8) == 0 ? PXF_FILE_PTX : PXF_FILE_SOURCE;
        else if ((at = strstr(at + 2, "*/")))
            at += 2;
    }
    return PXF_FILE_SOURCE;
}

typedef struct cubin {
    const pxf_binary *binary;
    Elf64_Ehdr header;
} cubin;

/* A section of zeros if there is none. */
static Elf64_Shdr section_at(const cubin *file, unsigned index)
{
    Elf64_Shdr section = {0};
    if (index < file->header.e_shnum)
        fetch(file->binary, file->header.e_shoff + index * sizeof section, &section, sizeof section);
    return section;
}

static const char *string_at(const cubin *file, unsigned table, uint32_t offset)
{
    Elf64_Shdr strings = section_at(file, table);
    bool inside = strings.sh_type == SHT_STRTAB && offset < strings.sh_size;
    return inside ? file->binary->data + strings.sh_offset + offset : "";
}

/* The driver trusts all of these sizes. */
static bool open_cubin(const pxf_binary *binary, cubin *file)
{
    const Elf64_Ehdr *header = &file->header;
    file->binary = binary;
    if (!fetch(binary, 0, &file->header, sizeof file->header) || header->e_shentsize != sizeof(Elf64_Shdr) ||
        !holds(binary, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)) ||
        !holds(binary, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)))
        return false;
    for (unsigned i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr section = section_at(file, i);
        bool has_bytes = section.sh_type != SHT_NOBITS &&
                         (section.sh_type <= SHT_LOPROC || !(section.sh_flags & SHF_WRITE));
        if (has_bytes && !holds(binary, section.sh_offset, section.sh_size))
            return false;
    }
    return true;
}

/* Reads the records of the section .nv.info.KERNEL. Gives the number of parameters, or -1. */
static int read_records(const cubin *file, const Elf64_Shdr *section, pxf_parameter *parameters)
{
    int count = 0, seen = 0;
    struct {
        uint8_t format, attribute;
        uint16_t bytes;
    } record;
    struct {
        uint32_t unused;
        uint16_t index, offset;
        uint32_t size;
    } body;
    for (uint64_t at = section->sh_offset; at < section->sh_offset + section->sh_size;) {
        if (!fetch(file->binary, at, &record, sizeof record))
            return -1;
        at += sizeof record;
        if (record.format == RECORD_WITH_DATA &&
            (record.attribute == PARAMETER || record.attribute == LARGE_PARAMETER)) {
            if (!fetch(file->binary, at, &body, sizeof body) || body.index >= PXF_MAX_PARAMETERS)
                return -1;
            parameters[body.index].bytes =
                record.attribute == PARAMETER ? body.size >> 18 : body.size & 0xffff;
            count = PXF_MAX(count, body.index + 1);
            seen++;
        }
        at += record.format == RECORD_WITH_DATA ? record.bytes : 0;
    }
    return seen == count ? count : -1;
}

static int read_parameters(const cubin *file, const char *kernel, pxf_parameter *parameters)
{
    for (int i = 0; i < PXF_MAX_PARAMETERS; i++)
        parameters[i] = (pxf_parameter){.type.kind = PXF_PARAMETER_UNKNOWN};
    for (unsigned i = 0; i < file->header.e_shnum; i++) {
        Elf64_Shdr section = section_at(file, i);
        const char *name =
            section.sh_type == SHT_LOPROC ? string_at(file, file->header.e_shstrndx, section.sh_name) : "";
        if (strncmp(name, ".nv.info.", 9) == 0 && strcmp(name + 9, kernel) == 0)
            return read_records(file, &section, parameters);
    }
    return -1;
}

static bool has_nonzero(const cubin *file, const Elf64_Shdr *section, const Elf64_Sym *symbol)
{
    if (!holds(file->binary, section->sh_offset + symbol->st_value, symbol->st_size))
        return false;
    const char *bytes = file->binary->data + (section->sh_offset + symbol->st_value);
    for (size_t i = 0; i < symbol->st_size; i++)
        if (bytes[i])
            return true;
    return false;
}

static pxf_status read_symbol(const cubin *file, const Elf64_Sym *symbol, const char *name,
                              pxf_interface *interface)
{
    int type = ELF64_ST_TYPE(symbol->st_info), binding = ELF64_ST_BIND(symbol->st_info),
        space = symbol->st_other >> 5;
    Elf64_Shdr home = section_at(file, symbol->st_shndx);
    const char *home_name = string_at(file, file->header.e_shstrndx, home.sh_name);
    bool missing = symbol->st_shndx == SHN_UNDEF;
    if ((type != STT_FUNC && type != STT_OBJECT && type != CUDA_OBJECT) ||
        (missing && binding != STB_GLOBAL) || space == SPACE_SHARED ||
        strncmp(home_name, ".nv.shared", 10) == 0)
        return PXF_OK;
    pxf_parameter parameters[PXF_MAX_PARAMETERS];
    pxf_found found = {
        .unit = file->binary->unit, .symbol = name, .symbol_length = strlen(name), .parameters = parameters};
    found.linkage = missing                ? PXF_NEEDED
                    : binding == STB_LOCAL ? PXF_LOCAL
                    : binding == STB_WEAK  ? PXF_WEAK
                                           : PXF_DEFINED;
    if (type != STT_FUNC) {
        bool constant = space == SPACE_CONSTANT || strncmp(home_name, ".nv.constant", 12) == 0;
        found.what = constant ? PXF_FOUND_CONSTANT : PXF_FOUND_VARIABLE;
        found.bytes = symbol->st_size;
        found.initialised = constant && !missing && has_nonzero(file, &home, symbol);
    } else if (symbol->st_other & IS_KERNEL && !missing) {
        found.what = PXF_FOUND_KERNEL;
        found.parameter_count = read_parameters(file, name, parameters);
        if (found.parameter_count < 0)
            return pxf_fail(PXF_ERROR_COMPILE, "%s: the parameters of '%s' are damaged, or more than %d",
                            file->binary->name, name, PXF_MAX_PARAMETERS);
    }
    pxf_interface_add(interface, &found);
    return PXF_OK;
}

static pxf_status read_cubin(const pxf_binary *binary, pxf_interface *interface)
{
    cubin file;
    if (!open_cubin(binary, &file))
        return damaged(binary);
    if (file.header.e_machine != CUDA_MACHINE)
        return pxf_fail(PXF_ERROR_COMPILE,
                        "%s is code for the host, not a cubin; build it with nvcc -cubin, -fatbin or -ptx",
                        binary->name);
    pxf_code_kind *code = PXF_INTERFACE_ADD(interface, codes, code_count);
    if (code) {
        int shift = file.header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
        *code = (pxf_code_kind){.unit = binary->unit,
                                .architecture = (int)(file.header.e_flags >> shift & 0xff),
                                .relocatable = file.header.e_type == ET_REL};
    }
    for (unsigned i = 0; i < file.header.e_shnum; i++) {
        Elf64_Shdr table = section_at(&file, i);
        Elf64_Sym symbol;
        for (uint64_t at = 0; table.sh_type == SHT_SYMTAB && at + sizeof symbol <= table.sh_size;
             at += sizeof symbol) {
            memcpy(&symbol, binary->data + table.sh_offset + at, sizeof symbol);
            PXF_TRY(read_symbol(&file, &symbol, string_at(&file, table.sh_link, symbol.st_name), interface));
        }
        if (table.sh_type == SHT_SYMTAB)
            break;
    }
    return PXF_OK;
}

typedef struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes;
} fatbin_header;

typedef struct fatbin_entry {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t bytes;
    uint32_t packed_bytes, unused;
    uint16_t minor, major;
    uint32_t architecture, name_offset, name_bytes;
    uint64_t flags, reserved, unpacked_bytes;
} fatbin_entry;

enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2, PACKED_LZ4 = 0x2000, PACKED_ZSTD = 0x8000, LARGEST_ENTRY = 256 << 20 };

/* `to` has room for the entry's unpacked bytes. */
static pxf_status unpack(const pxf_binary *binary, const fatbin_entry *entry, const char *from, char *to)
{
    bool zstd = entry->flags & PACKED_ZSTD;
    const char *name = zstd ? "libzstd.so.1" : "liblz4.so.1";
    void *library = pxf_library_open(name);
    union {
        void *address;
        size_t (*zstd)(void *to, size_t room, const void *from, size_t bytes);
        int (*lz4)(const char *from, char *to, int bytes, int room);
    } call = {library ? pxf_library_symbol(library, zstd ? "ZSTD_decompress" : "LZ4_decompress_safe") : NULL};
    if (!call.address)
        return pxf_fail(PXF_ERROR_UNSUPPORTED,
                        "%s is compressed; install %s, or build it with nvcc --no-compress", binary->name,
                        name);
    size_t got = zstd ? call.zstd(to, entry->unpacked_bytes, from, entry->packed_bytes)
                      : (size_t)call.lz4(from, to, (int)entry->packed_bytes, (int)entry->unpacked_bytes);
    return got == entry->unpacked_bytes ? PXF_OK : damaged(binary);
}

static pxf_status read_entry(const pxf_binary *binary, const fatbin_entry *entry, const char *bytes,
                             pxf_interface *interface)
{
    bool packed = entry->flags & (PACKED_LZ4 | PACKED_ZSTD);
    pxf_binary inner = {
        .name = binary->name, .unit = binary->unit, .length = packed ? entry->unpacked_bytes : entry->bytes};
    if (inner.length > LARGEST_ENTRY || (packed && entry->packed_bytes > entry->bytes))
        return damaged(binary);
    char *data = calloc(inner.length + 1, 1);
    if (!data)
        return pxf_out_of_memory();
    inner.data = data;
    pxf_status status = PXF_OK;
    if (packed)
        status = unpack(binary, entry, bytes, data);
    else
        memcpy(data, bytes, inner.length);
    if (status == PXF_OK)
        status = entry->kind == ENTRY_PTX ? pxf_ptx_read(&inner, interface) : read_cubin(&inner, interface);
    free(data);
    return status;
}

/* Every entry is checked, and says what kind of code it is. */
static pxf_status note_entry(const pxf_binary *binary, const fatbin_entry *entry, const char *bytes,
                             pxf_interface *interface)
{
    pxf_interface own = {0};
    pxf_status status = read_entry(binary, entry, bytes, &own);
    pxf_code_kind *code =
        status == PXF_OK && own.codes ? PXF_INTERFACE_ADD(interface, codes, code_count) : NULL;
    if (code)
        *code = own.codes[0];
    interface->failed |= own.failed;
    pxf_interface_free(&own);
    return status;
}

static pxf_status read_fatbin(const pxf_binary *binary, pxf_interface *interface)
{
    fatbin_header header;
    fatbin_entry entry, best = {0};
    const char *best_bytes = NULL;
    if (!fetch(binary, 0, &header, sizeof header) || !holds(binary, header.header_bytes, header.bytes))
        return damaged(binary);
    for (uint64_t at = header.header_bytes; at < header.header_bytes + header.bytes; at += entry.bytes) {
        if (!fetch(binary, at, &entry, sizeof entry) || entry.header_bytes < sizeof entry ||
            !holds(binary, at + entry.header_bytes, entry.bytes))
            return damaged(binary);
        at += entry.header_bytes;
        if (entry.kind != ENTRY_PTX && entry.kind != ENTRY_CUBIN)
            continue;
        PXF_TRY(note_entry(binary, &entry, binary->data + at, interface));
        if (best.kind != ENTRY_PTX) { /* PTX says more of the parameters */
            best = entry;
            best_bytes = binary->data + at;
        }
    }
    if (!best_bytes)
        return pxf_fail(PXF_ERROR_COMPILE, "%s holds neither a cubin nor PTX; build it without -dlto",
                        binary->name);
    int noted = interface->code_count;
    PXF_TRY(read_entry(binary, &best, best_bytes, interface));
    interface->code_count = noted;
    return PXF_OK;
}

pxf_status pxf_binary_read(const pxf_binary *binary, pxf_interface *interface)
{
    pxf_file_kind kind = pxf_file_kind_of(binary->data, binary->length);
    PXF_TRY(kind == PXF_FILE_CUBIN    ? read_cubin(binary, interface)
            : kind == PXF_FILE_FATBIN ? read_fatbin(binary, interface)
                                      : pxf_ptx_read(binary, interface));
    return interface->failed ? pxf_out_of_memory() : PXF_OK;
}

static bool in_symbol(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

/* In PTX, what follows '.' or '%' is no symbol. */
static void rename_in_ptx(char *text, const char *from, const char *to)
{
    size_t length = strlen(from);
    for (char *at = text + 1; (at = strstr(at, from)); at += length)
        if (!in_symbol(at[-1]) && !strchr(".%", at[-1]) && !in_symbol(at[length]))
            memcpy(at, to, length);
}

/* A function's sections are named after it, as in ".text.NAME" and ".nv.info.NAME". */
static void rename_in_strings(char *string, const char *end, const char *from, const char *to)
{
    size_t length = strlen(from);
    for (; string < end; string += strlen(string) + 1) {
        char *dot = strrchr(string, '.'), *name = *string == '.' && dot > string + 3 ? dot + 1 : string;
        if (strcmp(name, from) == 0 && strcmp(string, ".nv.global.init") != 0)
            memcpy(name, to, length);
    }
}

void pxf_binary_rename(char *data, size_t length, const char *from, const char *to)
{
    cubin file;
    pxf_binary binary = {.data = data, .length = length};
    pxf_file_kind kind = pxf_file_kind_of(data, length);
    if (kind == PXF_FILE_PTX)
        rename_in_ptx(data, from, to);
    if (kind != PXF_FILE_CUBIN || !open_cubin(&binary, &file))
        return;
    for (unsigned i = 0; i < file.header.e_shnum; i++) {
        Elf64_Shdr section = section_at(&file, i);
        if (section.sh_type == SHT_STRTAB)
            rename_in_strings(data + section.sh_offset, data + section.sh_offset + section.sh_size, from, to);
    }
}
