/* pixfuse devices. */
#include "cli.h"

#include <pixfuse/media.h>
#include <stdio.h>

static void print_text(void *user, const pxf_device_info *info)
{
    (void)user;
    printf("%-10s %-8s %s\n", info->name, info->usable ? "ready" : "missing", info->detail);
}

static void print_json(void *count, const pxf_device_info *info)
{
    printf("%s\n  {\"name\": ", (*(int *)count)++ ? "," : "");
    cli_json_string(info->name);
    printf(", \"usable\": %s, \"detail\": ", info->usable ? "true" : "false");
    cli_json_string(info->detail);
    putchar('}');
}

pxf_status cli_devices(const cli_arguments *arguments)
{
    int count = 0;
    if (arguments->json)
        putchar('[');
    PXF_TRY(pxf_device_list(arguments->json ? print_json : print_text, &count));
    pxf_media_list(arguments->json ? print_json : print_text, &count);
    if (arguments->json)
        puts("\n]");
    return PXF_OK;
}
