"""Still images: every public test file against an independent decoder, and what must survive a trip."""

import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from files import ffmpeg, frames, largest_difference, load, picture, psnr, save, stream, tags
from PIL import Image, ImageCms, ImageOps, ImageSequence


def rgba16(pixels):
    pixels = pixels.astype(np.uint32) * (257 if pixels.dtype == np.uint8 else 1)
    if pixels.ndim == 2:
        pixels = np.dstack([pixels] * 3)
    return pixels if pixels.shape[2] == 4 else np.dstack([pixels, np.full(pixels.shape[:2], 65535)])


def animation(path):
    with Image.open(path) as image:
        return [
            (np.asarray(frame.convert("RGBA")), frame.info["duration"])
            for frame in ImageSequence.Iterator(image)
        ]


def test_every_kind_of_png_comes_back_with_the_same_pixels(pixfuse, data):
    paths = [*data.glob("pngsuite/*.png"), *data.glob("png16/*.png"), *data.glob("kodak/*03.png")]
    assert not pixfuse("run", *paths, "-o", "out/").stderr
    for path in paths:
        expected = rgba16(load(path))
        if path.name in ("tbbn0g04.png", "tbwn0g16.png"):  # OpenCV ignores a transparent gray
            expected[..., 3] = np.where(expected[..., 0] == 65535, 0, 65535)
        result = load(f"out/{path.name}")
        assert result.dtype == load(path).dtype, path.name
        assert np.array_equal(rgba16(result), expected), path.name


@pytest.mark.parametrize(
    "pattern", ["bmp/*", "knn/*", "jpeg/*[!2k].jpg", "webp/[!a]*", "tiff/hopper*", "pnm/*.p[pb]m"]
)
def test_files_match_pillow(pixfuse, data, pattern):
    paths = sorted(data.glob(pattern))
    pixfuse("run", *paths, "-o", "{name}.png")
    for path in paths:
        with Image.open(path) as expected, Image.open(f"{path.stem}.png") as result:
            assert ("A" in result.mode) == ("A" in expected.mode), path.name
            assert largest_difference(result.convert("RGBA"), expected.convert("RGBA")) <= 1, path.name


def test_cmyk_is_converted(pixfuse, data):
    pixfuse("run", data / "jpeg/flower_small.cmyk.jpg", "-o", "out.png")
    # The same photograph in RGB. Inks depend on the profile that is assumed, so they agree only roughly.
    assert psnr(load("out.png"), load(data / "jpeg/flower_small.q85_444_non_interleaved.jpg")) > 17


def test_twelve_bit_jpeg(pixfuse, data):
    pixfuse("run", data / "jpeg/testorig12.jpg", "-o", "out.png")
    assert psnr(load("out.png") / 257, load(data / "pnm/testorig.ppm")) > 30


@pytest.mark.parametrize("name", ["tiff_16bit_RGB.tiff", "tiff_tiled_planar_16bit_RGB.tiff"])
def test_tiled_tiff_is_not_black(pixfuse, data, name):
    pixfuse("run", data / "tiff" / name, "-o", "out.png")
    assert largest_difference(load("out.png") / 257, load(data / "tiff/tiff_16bit_RGB_target.png")) <= 1


@pytest.mark.plain
def test_a_tiff_of_one_large_strip(pixfuse):
    pixels = np.random.default_rng(1).integers(0, 256, (4400, 4400, 3), np.uint8)
    Image.fromarray(pixels).save("in.tif", compression="packbits", strip_size=1 << 30)
    pixfuse("run", "in.tif", "-o", "out.png", "-f", "crop(4390, 4390, 10, 10)")
    assert np.array_equal(load("out.png"), pixels[-10:, -10:])


def test_premultiplied_tiff(pixfuse, data):
    pixfuse("run", data / "tiff/tiff_16bit_RGBa.tiff", "-o", "out.png")
    result = load("out.png") / 257
    with Image.open(data / "tiff/tiff_16bit_RGBa.tiff") as image:
        expected = np.asarray(image.convert("RGBA")).astype(float)
    assert largest_difference(result[..., 3], expected[..., 3]) <= 1
    assert largest_difference(result * result[..., 3:] / 255, expected * expected[..., 3:] / 255) <= 3


@pytest.mark.parametrize(
    "name, extension",
    [
        ("tiff/16bit.cropped.tif", "png"),
        ("tiff/rgb32f_color.tiff", "tif"),
        ("pnm/hopper_16bit.pgm", "png"),
        ("pnm/hopper.pfm", "tif"),
        ("pnm/hopper_1bit.pbm", "pbm"),
        ("pnm/hopper.pfm", "pfm"),
        ("pnm/flower_small.g.depth10.pgm", "pgm"),
    ],
)
def test_deep_files_match_opencv(pixfuse, data, name, extension):
    assert not pixfuse("run", data / name, "-o", f"out.{extension}").stderr
    assert np.array_equal(load(f"out.{extension}"), load(data / name))


def test_maxval_is_white(pixfuse, data):
    source = data / "pnm/flower_small.g.depth10.pgm"
    pixfuse("run", source, "-o", "out.png")
    assert largest_difference(load("out.png"), load(source) / 1023 * 65535) <= 0.51
    pixfuse("run", source, "-o", "out.pgm")
    assert Path("out.pgm").read_bytes().split()[3] == b"1023"


@pytest.mark.parametrize(
    "contents, expected",
    [
        (b"P2 # c\r\n3 1\r\n15\r\n0 5\r\n15", [[0, 85, 255]]),
        (b"P1\n3 2\n010\n1 1 0\n", [[255, 0, 255], [0, 0, 255]]),
        (b"P5\r\n2 1\r\n255\r\n\x0a\x20", [[10, 32]]),
        (b"P5 2 1 255\n\x0a\x20\n", [[10, 32]]),
        (
            b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n\1\2\3\4",
            [[[1, 2, 3, 4]]],
        ),
        (b"Pf\n1 2\n1.0\n" + struct.pack(">2f", 1, 0), [[0], [65535]]),
    ],
)
def test_netpbm_as_people_write_it(pixfuse, contents, expected):
    Path("in.pnm").write_bytes(contents)
    pixfuse("run", "in.pnm", "-o", "out.png")
    assert load("out.png").tolist() == expected


def exr_planes(path):
    """In the decoder's own format, since FFmpeg's conversions clamp."""
    pixels = stream(path)["pix_fmt"]
    return frames(path, pixels).astype(np.float32).reshape(4 if "gbrap" in pixels else 3, -1)


@pytest.mark.parametrize("name", ["AllHalfValues", "BrightRingsNanInf", "Carrots", "t01", "t07"])
def test_exr_keeps_every_value(pixfuse, data, name):
    source = data / f"exr/{name}.exr"
    pixfuse("run", source, "-o", "out.exr")
    result, expected = exr_planes("out.exr"), exr_planes(source)
    usual = ~(np.abs(expected) < 1e-37)  # denormal floats may become 0
    assert np.array_equal(result[usual], expected[usual], equal_nan=True)


def exr_file(channels, attributes=()):
    """One pixel of floats, uncompressed."""
    box = bytes(16)
    entries = b"".join(name + b"\0" + struct.pack("<iiii", 2, 0, 1, 1) for name in sorted(channels))
    header = b"v/1\x01\x02\0\0\0"
    for name, kind, value in [
        (b"channels", b"chlist", entries + b"\0"),
        (b"compression", b"compression", b"\0"),
        (b"dataWindow", b"box2i", box),
        (b"displayWindow", b"box2i", box),
        (b"lineOrder", b"lineOrder", b"\0"),
        *attributes,
    ]:
        header += name + b"\0" + kind + b"\0" + struct.pack("<i", len(value)) + value
    pixel = struct.pack("<f", 0.25) * len(channels)
    return header + b"\0" + struct.pack("<qii", len(header) + 9, 0, len(pixel)) + pixel


@pytest.mark.parametrize(
    "channels, attributes, lost",
    [
        ([], [], None),
        ([b"Z"], [], "other OpenEXR layers"),
        ([], [(b"owner", b"string", b"me")], "OpenEXR attributes"),
    ],
)
def test_what_exr_loses_is_named(pixfuse, channels, attributes, lost):
    Path("in.exr").write_bytes(exr_file([b"R", b"G", b"B", *channels], attributes))
    warnings = pixfuse("run", "in.exr", "-o", "out.exr").stderr
    assert lost in warnings if lost else "cannot hold" not in warnings


def test_linear_light_is_encoded_for_png(pixfuse, data):
    source = data / "exr/t01.exr"
    assert "clipped" in pixfuse("run", source, "-o", "out.png").stderr
    result = load("out.png") / 65535
    light = np.clip(exr_planes(source)[[2, 0, 1]].reshape(3, *result.shape[:2]).transpose(1, 2, 0), 0, 1)
    expected = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    assert largest_difference(result, expected) < 1e-3


@pytest.mark.parametrize(
    "extension, channels, dtype",
    [
        ("png", 4, np.uint16),
        ("tif", 1, np.uint16),
        ("tif", 3, np.uint8),
        ("tif", 3, np.float32),
        ("webp", 3, np.uint8),
        ("bmp", 3, np.uint8),
        ("ppm", 3, np.uint16),
        ("pfm", 3, np.float32),
    ],
)
def test_a_lossless_file_comes_back_the_same(pixfuse, device, extension, channels, dtype):
    save(f"in.{extension}", picture(37, 23, channels, dtype))
    assert not pixfuse("run", f"in.{extension}", "-o", f"out.{extension}", "--device", device).stderr
    assert np.array_equal(load(f"out.{extension}"), load(f"in.{extension}"))


@pytest.mark.parametrize("extension", ["png", "webp", "tif", "pam", "tga"])
def test_colour_under_transparency_is_kept(pixfuse, extension):
    pixels = picture(channels=4)
    pixels[:20, :, 3] = 1 if extension == "webp" else 0  # libwebp drops colour that cannot be seen
    save("in.png", pixels)
    pixfuse("run", "in.png", "-o", f"between.{extension}")
    pixfuse("run", f"between.{extension}", "-o", "out.png")
    assert np.array_equal(load("out.png"), pixels)


@pytest.mark.parametrize("extension", ["jpg", "webp", "avif", "jxl", "jp2"])
def test_quality_is_high_unless_asked(pixfuse, extension):
    pixels = save("in.png", picture(128, 96))
    pixfuse("run", "in.png", "-o", f"high.{extension}")
    pixfuse("run", "in.png", "-o", f"low.{extension}", "--quality", "20")
    pixfuse("run", f"high.{extension}", f"low.{extension}", "-o", "{name}.png")
    assert psnr(load("high.png"), pixels) > max(38, psnr(load("low.png"), pixels))


def test_jpeg_keeps_its_subsampling_and_takes_options(pixfuse):
    for subsampling in (0, 2):
        Image.fromarray(picture()).save("in.jpg", subsampling=subsampling)
        pixfuse("run", "in.jpg", "-o", "out.jpg", "-y", "--encode", "interlace=true")
        with Image.open("in.jpg") as source, Image.open("out.jpg") as result:
            assert result.layer == source.layer
            assert result.info["progressive"]
            assert "exif" not in result.info


def test_a_jpeg_keeps_its_comment_and_names_its_further_pictures(pixfuse):
    image = Image.fromarray(picture())
    image.save("in.jpg", "mpo", save_all=True, append_images=[image], comment="A comment")
    assert "further pictures" in pixfuse("run", "in.jpg", "-o", "out.jpg").stderr
    with Image.open("out.jpg") as result:
        assert result.info["comment"] == b"A comment"


def test_a_jpeg_with_stray_bytes_is_read(pixfuse):
    Image.fromarray(picture()).save("clean.jpg")
    Path("in.jpg").write_bytes(Path("clean.jpg").read_bytes().replace(b"\xff\xc0", b"\0\0\xff\xc0", 1))
    pixfuse("run", "in.jpg", "-o", "out.png")
    assert largest_difference(load("out.png"), load("clean.jpg")) <= 1


def test_bits_says_what_white_is(pixfuse):
    pixels = save("in.png", picture(channels=1, dtype=np.uint16) >> 4)
    pixfuse("run", "in.png", "-o", "out.png", "--bits", "12", "-f", "invert")
    assert np.array_equal(load("out.png"), 4095 - pixels)
    pixfuse("run", "in.png", "-o", "out.bmp", "--bits", "12")
    with Image.open("out.bmp") as image:
        assert largest_difference(image.convert("L"), pixels / 4095 * 255) <= 0.51


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(pixfuse, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    xmp = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><r tiff:Orientation="{orientation}"/></x:xmpmeta>'.encode()
    Image.fromarray(picture(40, 24)).save("in.jpg", exif=exif, xmp=xmp)
    pixfuse("run", "in.jpg", "-o", "out.webp", "--quality", "100")
    with Image.open("in.jpg") as source, Image.open("out.webp") as result:
        assert largest_difference(result, ImageOps.exif_transpose(source)) <= 1
        assert result.getexif()[0x0112] == 1
        assert b'Orientation="1"' in result.info["xmp"]


def test_photographs_come_out_upright(pixfuse, data):
    paths = sorted(data.glob("exif/*.jpg"))
    pixfuse("run", *paths, "-o", "./")
    for path in paths:
        with Image.open(path) as source, Image.open(path.name) as result:
            assert result.size == (1200, 1800)
            assert result.getexif().get(0x0112, 1) == 1
            assert psnr(result.reduce(4), ImageOps.exif_transpose(source).reduce(4)) > 40


@pytest.mark.parametrize("extension", ["jpg", "png", "webp"])
def test_metadata_is_kept_or_stripped(pixfuse, data, extension):
    source = data / "jpeg/paris_exif_xmp_icc.jpg"
    assert not pixfuse("run", source, "-o", f"out.{extension}", "-f", "gaussian(1)").stderr
    before, after = tags(source), tags(f"out.{extension}")
    for key in before:
        if key.startswith(("XMP:", "ICC_Profile:", "EXIF:GPS", "EXIF:Make", "EXIF:Model", "EXIF:DateTime")):
            assert after[key] == pytest.approx(before[key]), key
    pixfuse("run", source, "-o", f"bare.{extension}", "--strip")
    assert not [key for key in tags(f"bare.{extension}") if key.startswith(("XMP:", "ICC_Profile:", "EXIF:"))]


def test_jpeg_xl_warns_of_exif_only_if_it_is_lost(pixfuse):
    exif = Image.Exif()
    exif[0x010F] = "A maker"
    Image.fromarray(picture()).save("in.jpg", exif=exif)
    warnings = pixfuse("run", "in.jpg", "-o", "between.jxl").stderr
    pixfuse("run", "between.jxl", "-o", "out.jpg")
    assert ("EXIF" in warnings) == ("EXIF:Make" not in tags("out.jpg"))


def test_png_keeps_its_text_gamma_and_profile(pixfuse, data):
    names = [
        "pngsuite/ct1n0g04.png",
        "pngsuite/g25n2c08.png",
        "pngsuite/ccwn2c08.png",
        "png16/Nikon-D300-12bit_2020_g1_dt.png",
    ]
    pixfuse("run", *(data / name for name in names), "-o", "./")
    for name in names:
        with Image.open(data / name) as source, Image.open(Path(name).name) as result:
            for key in ("Title", "Author", "gamma", "chromaticity", "icc_profile"):
                assert result.info.get(key) == source.info.get(key), (name, key)


def test_what_the_output_cannot_hold_is_named(pixfuse, data):
    message = pixfuse("run", data / "jpeg/paris_exif_xmp_icc.jpg", "-o", "out.bmp").stderr
    assert all(word in message for word in ("EXIF", "XMP", "ICC"))
    save("deep.png", np.zeros((8, 8, 4), np.uint16))
    message = pixfuse("run", "deep.png", "-o", "out.jpg").stderr
    assert "alpha" in message and "8 bits" in message
    assert load("out.jpg").min() == 255
    assert "first frame" in pixfuse("run", data / "webp/anim.webp", "-o", "first.jpg").stderr
    assert not pixfuse("run", "deep.png", "-o", "quiet.jpg", "-q").stderr


def test_a_profile_for_other_channels_is_dropped(pixfuse):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(picture()).save("in.png", icc_profile=profile)
    assert "ICC" in pixfuse("run", "in.png", "-o", "out.png", "-f", "format(gray)").stderr
    with Image.open("out.png") as result:
        assert result.mode == "L" and "icc_profile" not in result.info


def test_pages_keep_their_own_sizes_and_formats(pixfuse):
    pages = [picture(41, 30), picture(17, 301, channels=1), picture(64, 48, seed=2)]
    images = [Image.fromarray(page) for page in pages]
    images[0].save("in.tif", save_all=True, append_images=images[1:])
    assert not pixfuse("run", "in.tif", "-o", "out.tif", "-f", "invert").stderr
    with Image.open("out.tif") as result:
        for page, expected in zip(ImageSequence.Iterator(result), pages, strict=True):
            assert np.array_equal(page, 255 - expected)


@pytest.mark.parametrize(
    "source, target", [("gif", "gif"), ("webp", "webp"), ("png", "png"), ("gif", "png"), ("png", "webp")]
)
def test_animations_keep_frames_and_delays(pixfuse, source, target):
    images = [Image.fromarray(picture(seed=seed) // 64 * 64) for seed in range(3)]
    images[0].save(
        f"in.{source}",
        save_all=True,
        append_images=images[1:],
        duration=[50, 200, 120],
        loop=3,
        lossless=True,
    )
    done = pixfuse("run", f"in.{source}", "-o", f"out.{target}", "-f", "flip", status=None)
    if target == "gif" and "built without a writer" in done.stderr:
        pytest.skip("this libvips writes no GIF")
    assert done.returncode == 0, done.stderr
    result = animation(f"out.{target}")
    assert [delay for _, delay in result] == [50, 200, 120]
    for (pixels, _), image in zip(result, images, strict=True):
        assert largest_difference(pixels[..., :3], np.asarray(image)[:, ::-1]) <= (
            2 if target == "gif" else 0
        )
    with Image.open(f"out.{target}") as image:  # a GIF counts repeats, and the others plays
        assert image.info["loop"] == (4 if (source, target) == ("gif", "png") else 3)


def test_the_public_animation(pixfuse, data):
    pixfuse("run", data / "webp/anim.webp", "-o", "{frame}.png")
    for number, (pixels, _) in enumerate(animation(data / "webp/anim.webp")):
        result = load(f"{number:06}.png")
        assert largest_difference(result * (result[..., 3:] / 255), pixels * (pixels[..., 3:] / 255)) <= 1


def test_hdr_video_to_png_is_tagged(pixfuse, data):
    pixfuse("run", data / "video/sample_with_color_info.mp4", "-o", "out.png", "-f", "resize(54, 96)")
    chunk = b"cICP" + bytes([9, 18, 0, 1])
    assert chunk + struct.pack(">I", zlib.crc32(chunk)) in Path("out.png").read_bytes()


def test_an_image_from_standard_input(pixfuse):
    buffer = io.BytesIO()
    Image.fromarray(picture()).save(buffer, "png")
    pixfuse("run", "-", "-o", "out.png", input=buffer.getvalue(), text=False)
    assert np.array_equal(load("out.png"), picture())
    save("in.png", picture())
    pixfuse(
        "run",
        "-",
        "-o",
        "bmp.png",
        input=ffmpeg("-i", "in.png", "-f", "image2pipe", "-c", "bmp", "-"),
        text=False,
    )
    assert np.array_equal(load("bmp.png"), picture())


def test_the_contents_tell_the_kind(pixfuse):
    Path("really-a-png.jpg").write_bytes(cv2.imencode(".png", picture(channels=1))[1].tobytes())
    pixfuse("run", "really-a-png.jpg", "-o", "out.png")
    assert np.array_equal(load("out.png"), picture(channels=1))
