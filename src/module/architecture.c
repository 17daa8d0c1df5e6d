/* Whether a binary suits a card. */
#include "module/binary.h"

void pxf_binary_list_codes(const pxf_interface *interface, int unit, pxf_text *list)
{
    const char *separator = "";
    pxf_text_add(list, "");
    for (int i = 0; i < interface->code_count; i++) {
        const pxf_code_kind *code = &interface->codes[i];
        if (code->unit != unit)
            continue;
        pxf_text_print(list, "%s%s_%d", separator, code->ptx_version ? "compute" : "sm", code->architecture);
        if (code->ptx_version)
            pxf_text_print(list, " (PTX %d.%d)", code->ptx_version / 10, code->ptx_version % 10);
        separator = ", ";
    }
}

/* The CUDA release that brought a version of PTX. They have gone in step since 12.0, but for 12.6 and 12.7.
 */
static int release_of_ptx(int version)
{
    int minor = version % 10 + (version >= 86 && version < 90);
    return (version / 10 + 4) * 1000 + minor * 10;
}

pxf_status pxf_binary_check_fit(const pxf_interface *interface, const pxf_binary *binary, const char *card,
                                int architecture, int driver_version)
{
    int too_new = 0;
    for (int i = 0; i < interface->code_count; i++) {
        const pxf_code_kind *code = &interface->codes[i];
        if (code->unit != binary->unit || code->architecture > architecture)
            continue;
        if (code->ptx_version ? release_of_ptx(code->ptx_version) <= driver_version
                              : code->architecture / 10 == architecture / 10)
            return PXF_OK;
        too_new = PXF_MAX(too_new, code->ptx_version);
    }
    if (too_new) {
        int needed = release_of_ptx(too_new);
        return pxf_fail(
            PXF_ERROR_COMPILE,
            "%s holds PTX %d.%d, which needs a driver for CUDA %d.%d, but this driver is for CUDA %d.%d; "
            "update the driver, or build a cubin with nvcc -cubin -arch=sm_%d, or load the .cu source",
            binary->name, too_new / 10, too_new % 10, needed / 1000, needed % 1000 / 10,
            driver_version / 1000, driver_version % 1000 / 10, architecture);
    }
    pxf_text list = {0};
    pxf_binary_list_codes(interface, binary->unit, &list);
    pxf_status status =
        pxf_fail(PXF_ERROR_COMPILE,
                 "%s was built for %s, but the card (%s) is sm_%d; build it again with nvcc -arch=sm_%d, or "
                 "load the .cu source",
                 binary->name, list.failed ? "others" : list.data, card, architecture, architecture);
    pxf_text_free(&list);
    return status;
}
