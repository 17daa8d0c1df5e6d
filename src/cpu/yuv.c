/* From bytes of luma and subsampled chroma through a matrix, in one loop. Upsampling's shares are quarters,
 * so it is exact in integers: a word holds both chroma samples of a pixel. */
#include "cpu/loops.h"
#include "cpu/words.h"

PXF_FN pxf_vh chroma_vector(const pxf_yuv_row *row, int line, long i, bool interleaved)
{
    if (!interleaved)
        return (pxf_vh)(pxf_widen(row->chroma[line][0] + i, 1) | pxf_widen(row->chroma[line][1] + i, 1)
                                                                     << 16);
    const pxf_vu pairs = pxf_widen(row->chroma[line][0] + 2 * i, 2);
    return (pxf_vh)((pairs | pairs << 8) & 0xff00ff);
}

PXF_FN void prefetch_chroma(const pxf_yuv_row *row, long i, bool interleaved)
{
    PXF_EACH_BELOW (k, 2 - interleaved)
        pxf_prefetch(row->chroma[1][k], (i << interleaved) + row->ahead[2]);
}

/* Mixes the two lines' samples from `first` on into `words`, in quarters. Past either end, the edge repeats.
 */
PXF_FN void mix_lines(const pxf_yuv_row row, uint32_t *words, long first, long count, bool interleaved)
{
    const long low = PXF_MAX(first, 0), high = PXF_MIN(first + count, row.chroma_width),
               step = 1 + interleaved;
    const uint16_t lower = (uint16_t)(4 * row.share), upper = 4 - lower;
    if (high - low >= PXF_LANES) {
        PXF_EACH_VECTOR(i, high - low, PXF_LANES, prefetch_chroma(&row, low + i, interleaved);
                        pxf_vstore(words + low - first + i,
                                   (pxf_vf)(chroma_vector(&row, 0, low + i, interleaved) * upper +
                                            chroma_vector(&row, 1, low + i, interleaved) * lower)))
    } else {
        for (long i = low; i < high; i++) {
            words[i - first] = 0;
            for (int k = 0; k < 4; k++)
                words[i - first] +=
                    (uint32_t)(uint8_t)row.chroma[k / 2][k % 2][i * step] * (k / 2 ? lower : upper)
                    << 16 * (k % 2);
        }
    }
    for (long i = first; i < low; i++)
        words[i - first] = words[low - first];
    for (long i = high; i < first + count; i++)
        words[i - first] = words[high - 1 - first];
}

/* Each pixel's word, from the run that starts one sample before the first pixel's own: in sixteenths, or in
 * eighths where the shares are halves. */
PXF_FN pxf_vu upsampled(const uint32_t *words, float site)
{
    int first;
    const pxf_vf run = pxf_vload(words);
    const pxf_vi pixel = PXF_IOTA, own = 1 + (pixel >> 1);
    const pxf_vi other = own + (pixel & 1) - (site != 0 ? ~pixel & 1 : (pxf_vi){0});
    const unsigned far = (unsigned)(4 * pxf_chroma_up(1, site, &first));
    const pxf_vu near = (pxf_vu)pxf_vpick(run, own), beside = (pxf_vu)pxf_vpick(run, other);
    return far == 2 ? near + beside : near * (4 - far) + beside * far;
}

typedef struct conversion {
    pxf_vf matrix[3][4];
    pxf_vf fourth;
    pxf_vi order;
    float *rows[3];
    char *pixels;
    const char *luma;
    const uint32_t *words;
    ptrdiff_t ahead[2];
} conversion;

/* Makes rows if `bytes` is 0. A `sparse` matrix has the two zeros of one to RGB. */
PXF_FN void convert_vector(const conversion *c, const char *luma, char *pixels, long i, float site, int bytes,
                           bool sparse)
{
    const pxf_vu chroma = upsampled(c->words + (i >> 1), site);
    const pxf_vf codes[] = {pxf_vfloat((pxf_vi)pxf_widen(luma, 1)), pxf_vfloat((pxf_vi)(chroma & 0xffff)),
                            pxf_vfloat((pxf_vi)(chroma >> 16))};
    pxf_vf made[4] = {[3] = c->fourth};
    PXF_EACH_BELOW (k, 3) {
        made[k] = c->matrix[k][3];
        PXF_EACH_BELOW (j, 3)
            if (!sparse || k == 1 || j != 1 + k / 2)
                made[k] = pxf_vfma(c->matrix[k][j], codes[j], made[k]);
        if (!bytes)
            pxf_vstore(c->rows[k] + i, made[k]);
    }
    pxf_prefetch(luma, c->ahead[0]);
    if (bytes) {
        pxf_prefetch(pixels, c->ahead[1]);
        pxf_store_bytes(pixels, made, bytes, c->order);
    }
}

PXF_FN void convert_row(const conversion c, long count, float site, int bytes, bool sparse)
{
    long i = 0;
    for (; i + PXF_LANES <= count; i += PXF_LANES)
        convert_vector(&c, c.luma + i, bytes ? c.pixels + i * bytes : NULL, i, site, bytes, sparse);
    if (i == count)
        return;
    char luma[PXF_LANES] = {0}, pixels[PXF_VECTOR_BYTES];
    memcpy(luma, c.luma + i, (size_t)(count - i));
    convert_vector(&c, luma, pixels, i, site, bytes, sparse);
    if (bytes)
        memcpy(c.pixels + i * bytes, pixels, (size_t)(count - i) * bytes);
}

void PXF_LOOP(convert_yuv)(const pxf_yuv *yuv, const pxf_yuv_row *row)
{
    const long samples = (row->count + 1) / 2 + 2;
    if (yuv->interleaved)
        mix_lines(*row, row->spare, row->x / 2 - 1, samples, true);
    else
        mix_lines(*row, row->spare, row->x / 2 - 1, samples, false);

    conversion c = {.fourth = pxf_vsplat(yuv->fourth),
                    .order = pxf_byte_order(yuv->source, PXF_MAX(yuv->bytes, 3)),
                    .rows = {row->rows[0], row->rows[1], row->rows[2]},
                    .pixels = row->pixels,
                    .luma = row->luma + row->x,
                    .words = row->spare,
                    .ahead = {row->ahead[0], row->ahead[1]}};
    const float unit = yuv->site != 0 ? 1.0f / 16 : 1.0f / 8;
    PXF_EACH_BELOW (k, 12)
        c.matrix[k / 4][k % 4] = pxf_vsplat(yuv->matrix[k / 4][k % 4] * (k % 4 % 3 ? unit : 1));
    const bool sparse = yuv->matrix[0][1] == 0 && yuv->matrix[2][2] == 0;
    PXF_EACH_BELOW (kind, 12) {
        const int bytes = kind / 4 ? 2 + kind / 4 : 0;
        if (yuv->bytes == bytes && (yuv->site != 0) == (kind & 1) && sparse == (kind >> 1 & 1))
            convert_row(c, row->count, kind & 1 ? 0.5f : 0, bytes, kind >> 1 & 1);
    }
}
