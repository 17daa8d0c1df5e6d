"""Video: pixels, times, tags and the other streams, against ffmpeg and ffprobe."""

import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import usable_parts
from files import (
    ffmpeg,
    folder_contents,
    frame_times,
    frames,
    largest_difference,
    load,
    make_clip,
    packets,
    picture,
    probe,
    psnr,
    save,
    stream,
)

COLOR_TAGS = ("color_space", "color_range", "color_transfer", "color_primaries")
FAST = ("--encode", "preset=ultrafast")


@pytest.mark.parametrize(
    "name, pixels",
    [
        ("video/bear-vp9-odd-dimensions.webm", "yuv420p"),
        ("video/bt601.mov", "yuv420p"),
        ("video/sample_android_slow_motion.mp4", "yuvj420p"),
        ("video/sample_with_color_info.mp4", "yuv420p10le"),
        ("video/sample_with_srt.mkv", "yuv420p"),
        ("video/test-25fps-interlaced.h264", "yuv420p"),
        ("y4m/kodim23_yuv420_8bpc.y4m", "yuv420p"),
    ],
)
def test_public_clips_decode_exactly(pixfuse, data, name, pixels):
    pixfuse("run", data / name, "-o", "out.y4m")
    source = stream(data / name)
    turned = "color_info" in name
    result = stream("out.y4m")
    assert (result["width"], result["height"])[:: -1 if turned else 1] == (source["width"], source["height"])
    assert np.array_equal(frames("out.y4m", pixels.replace("j", "")), frames(data / name, pixels))


@pytest.mark.parametrize(
    "name",
    ["bt601.mov", "sample_android_slow_motion.mp4", "sample_with_color_info.mp4", "sample_with_srt.mkv"],
)
def test_public_clips_keep_times_tags_and_sound(pixfuse, data, name):
    path = data / "video" / name
    pixfuse("run", path, "-o", name, "-f", "resize(height=96)", *FAST)
    source, result = stream(path), stream(name)
    assert frame_times(name) == frame_times(path)
    for key in ("codec_name", "pix_fmt", *COLOR_TAGS):
        assert key not in source or result[key] == source[key], key
    assert not [side for side in result.get("side_data_list", []) if side.get("rotation")]
    others = [
        [entry["codec_name"] for entry in probe(file)["streams"] if "codec_name" in entry]
        for file in (path, name)
    ]
    assert others[0] == others[1]
    for selector in {"bt601.mov": "a", "sample_with_srt.mkv": "as"}.get(name, ""):
        assert packets(name, selector) == packets(path, selector)


def test_streams_that_are_left_out_are_named(pixfuse, data):
    message = pixfuse(
        "run", data / "video/sample_with_color_info.mp4", "-o", "out.mkv", "-f", "resize(54, 96)", *FAST
    ).stderr
    assert message.count("mebx") == 3
    assert "Dolby Vision" in message


def test_a_change_of_size_loses_no_frame(pixfuse, data):
    path = data / "video/test_res_change.h264"
    assert "resized" in pixfuse("run", path, "-o", "out.y4m").stderr
    result = frames("out.y4m", "gray").reshape(96, 464, 848)
    expected = frames(path, "gray").reshape(96, 464, 848)
    assert np.array_equal(result[:49], expected[:49])
    assert min(psnr(a, b) for a, b in zip(result[49:], expected[49:], strict=True)) > 33


def test_interlacing_is_kept(pixfuse, data):
    path = data / "video/test-25fps-interlaced.h264"
    pixfuse("run", path, "-o", "out.mp4", "--duration", "1")
    assert stream("out.mp4")["field_order"] == "tt"
    assert frame_times("out.mp4") == pytest.approx(np.arange(25) / 25)


def test_an_odd_size_is_kept(pixfuse, data):
    path = data / "video/bear-vp9-odd-dimensions.webm"
    assert "4:4:4" in pixfuse("run", path, "-o", "out.mp4", "--codec", "h264").stderr
    assert (stream("out.mp4")["width"], stream("out.mp4")["height"]) == (161, 121)
    assert psnr(frames("out.mp4", "gray"), frames(path, "gray")) > 36


@pytest.mark.parametrize("size, matrix", [("96x64", "bt601"), ("1280x720", "bt709")])
def test_untagged_video_gets_the_usual_matrix(pixfuse, size, matrix):
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        f"color=0xC83214:s={size}:d=0.04,format=rgb24",
        "-vf",
        f"scale=out_color_matrix={matrix},format=yuv420p",
        "in.y4m",
    )
    pixfuse("run", "in.y4m", "-o", "out.png")
    assert largest_difference(load("out.png")[9, 9], [200, 50, 20]) <= 2
    # Across the size where the guess changes, the output must say which it has.
    pixfuse(
        "run", "in.y4m", "-o", "out.mp4", "-f", "resize(1280, 720)" if matrix == "bt601" else "resize(96, 64)"
    )
    assert largest_difference(frames("out.mp4", "rgb24")[:3], [200, 50, 20]) <= 4


@pytest.mark.parametrize(
    "pixels",
    [
        "yuv420p",
        "yuv422p10le",
        "yuv444p16le",
        "gray",
        "gray12le",
        "bgr0",
        "bgra",
        "gbrp10le",
        "yuv411p",
        "yuv410p",
        "yuv440p",
        "yuva420p",
        "yuva444p10le",
    ],
)
def test_lossless_video_comes_back_the_same(pixfuse, pixels):
    make_clip("in.mkv", "-c:v", "ffv1", pixels=pixels, seconds=0.3)
    pixfuse("run", "in.mkv", "-o", "out.mkv")
    assert (stream("out.mkv")["codec_name"], stream("out.mkv")["pix_fmt"]) == ("ffv1", pixels)
    assert np.array_equal(frames("out.mkv", pixels), frames("in.mkv", pixels))


@pytest.mark.parametrize("pixels, levels", [("yuv411p", "tv"), ("yuva420p", "tv"), ("yuva444p", "pc")])
def test_formats_that_travel_in_another_layout(pixfuse, device, pixels, levels):
    make_clip("in.mkv", "-c:v", "ffv1", "-color_range", levels, pixels=pixels, seconds=0.3)
    pixfuse("run", "in.mkv", "-o", "cut.mkv", "--start", "0.1", "--device", device)
    pixfuse("run", "in.mkv", "-o", "flipped.mkv", "-f", "flip", "--device", device)
    assert stream("cut.mkv")["color_range"] == stream("in.mkv")["color_range"] == levels
    assert np.array_equal(frames("cut.mkv", pixels), frames("in.mkv", pixels).reshape(3, -1)[1:].ravel())
    assert psnr(frames("flipped.mkv", pixels), frames("in.mkv", pixels, "-vf", "hflip")) > 28


def test_a_crop_in_the_stream_is_applied_on_every_side(pixfuse):
    make_clip("whole.y4m")
    ffmpeg("-i", "whole.y4m", "-qp", "0", "-x264-params", "crop-rect=8,4,2,6", "in.mp4")
    pixfuse("run", "in.mp4", "-o", "out.y4m")
    assert np.array_equal(
        frames("out.y4m", "yuv420p"), frames("whole.y4m", "yuv420p", "-vf", "crop=86:54:8:4")
    )


def test_a_crop_in_the_container_is_applied_as_ffmpeg_does(pixfuse):
    """Both ignore it before FFmpeg 7.1."""
    make_clip("whole.mov", "-c:v", "rawvideo", pixels="uyvy422", seconds=0.2)
    aperture = b"clap" + struct.pack(">4I", 96, 1, 64, 1)
    contents = Path("whole.mov").read_bytes()
    assert aperture in contents
    Path("in.mov").write_bytes(contents.replace(aperture, b"clap" + struct.pack(">4I", 80, 1, 60, 1)))
    pixfuse("run", "in.mov", "-o", "out.y4m")
    assert np.array_equal(frames("out.y4m", "yuv422p"), frames("in.mov", "yuv422p"))


def test_a_filter_reaches_every_frame(pixfuse, device):
    make_clip("in.mp4")
    pixfuse("run", "in.mp4", "-o", "out.y4m", "-f", "flip", "--device", device)
    assert np.array_equal(frames("out.y4m", "yuv420p"), frames("in.mp4", "yuv420p", "-vf", "hflip"))


@pytest.mark.parametrize(
    "extension, codec", [("mp4", "h264"), ("webm", "vp9"), ("ts", "h264"), ("avi", "h264"), ("mov", "h264")]
)
def test_the_default_is_high_quality_with_sound(pixfuse, extension, codec):
    make_clip("in.mp4", "-crf", "10", audio=True, size="192x128")
    pixfuse("run", "in.mp4", "-o", f"out.{extension}")
    assert stream(f"out.{extension}")["codec_name"] == codec
    assert psnr(frames(f"out.{extension}", "yuv420p"), frames("in.mp4", "yuv420p")) > 37
    sound = np.frombuffer(ffmpeg("-i", f"out.{extension}", "-f", "f32le", "-ar", "8000", "-"), np.float32)
    assert len(sound) == pytest.approx(8000, abs=500)
    assert np.argmax(np.abs(np.fft.rfft(sound, 8000))) == 440


@pytest.mark.parametrize(
    "layout, output, channels",
    [("2.1", "out.webm", 6), ("quad", "out.webm", 6), ("5.1(side)", "out.webm", 6), ("5.1", "out.mpg", 2)],
)
def test_sound_of_any_layout_is_converted(pixfuse, layout, output, channels):
    make_clip("in.mov", "-af", f"aformat=channel_layouts={layout}", "-c:a", "pcm_s16le", audio=True, rate=25)
    assert ("fewer channels" in pixfuse("run", "in.mov", "-o", output).stderr) == (channels == 2)
    assert stream(output, "audio")["channels"] == channels
    sound = np.frombuffer(ffmpeg("-i", output, "-f", "f32le", "-ar", "8000", "-ac", "1", "-"), np.float32)
    assert np.argmax(np.abs(np.fft.rfft(sound, 8000))) == 440


def test_no_sound_is_lost_where_its_channels_change(pixfuse):
    parts = []
    for channels in (2, 6):
        make_clip("part.ts", "-c:a", "ac3", "-ar", "48000", "-ac", channels, audio=True)
        parts.append(Path("part.ts").read_bytes())
    Path("in.ts").write_bytes(b"".join(parts) * 2)
    pixfuse("run", "in.ts", "-o", "out.webm")
    samples = [len(ffmpeg("-i", name, "-f", "u8", "-ac", "1", "-")) for name in ("part.ts", "out.webm")]
    assert samples[1] == pytest.approx(4 * samples[0], abs=960)  # one frame of Opus


@pytest.mark.parametrize("name", ["in.ts", "-"])
def test_a_stream_that_begins_late_is_named(pixfuse, name):
    make_clip("first.ts", seconds=12)
    make_clip("second.ts", "-output_ts_offset", "12", audio=True)
    Path("in.ts").write_bytes(Path("first.ts").read_bytes() + Path("second.ts").read_bytes())
    done = pixfuse("run", name, "-o", "out.ts", *FAST, input=Path("in.ts").read_bytes(), text=False)
    assert done.stderr.count(b"stream 1 begins too far") == 1
    assert len(frame_times("out.ts")) == 130


def test_codec_quality_and_encoder_options(pixfuse):
    make_clip("in.y4m")
    pixfuse("run", "in.y4m", "-o", "low.mp4", "--quality", "30")
    pixfuse("run", "in.y4m", "-o", "crf.mp4", "--encode", "crf=10", "--encode", "profile=baseline")
    pixfuse("run", "in.y4m", "-o", "exact.mp4", "--quality", "100")
    assert not pixfuse("run", "in.y4m", "-o", "hevc.mp4", "--codec", "hevc", "--quality", "100").stderr
    assert Path("low.mp4").stat().st_size < Path("crf.mp4").stat().st_size / 2
    assert "Baseline" in stream("crf.mp4")["profile"]
    for name in ("exact.mp4", "hevc.mp4"):
        assert np.array_equal(frames(name, "yuv420p"), frames("in.y4m", "yuv420p"))
    contents = Path("low.mp4").read_bytes()
    assert contents.index(b"moov") < contents.index(b"mdat")


def test_a_chain_in_rgb_returns_to_the_source_s_yuv(pixfuse):
    make_clip("in.mp4", "-colorspace", "bt709")
    assert not pixfuse("run", "in.mp4", "-o", "out.mp4", "-f", "format(rgba)").stderr
    assert (stream("out.mp4")["pix_fmt"], stream("out.mp4")["color_space"]) == ("yuv420p", "bt709")
    assert psnr(frames("out.mp4", "gray"), frames("in.mp4", "gray")) > 33


def make_rich_clip(path):
    Path("meta.txt").write_text(
        ";FFMETADATA1\ntitle=Été\nproject=blue\n"
        + "".join(
            f"[CHAPTER]\nTIMEBASE=1/1000\nSTART={i}000\nEND={i + 1}000\ntitle=Part {i}\n" for i in range(3)
        )
    )
    Path("subtitles.srt").write_text(
        "1\n00:00:00,500 --> 00:00:01,500\nHello\n\n2\n00:00:02,200 --> 00:00:02,600\nBye\n"
    )
    save("cover.png", picture())
    make_clip("plain.mkv", "-vf", "setsar=4/3", "-c:a", "flac", "-g", "10", seconds=3, audio=True)
    ffmpeg(
        "-i",
        "plain.mkv",
        "-i",
        "subtitles.srt",
        "-i",
        "meta.txt",
        "-map",
        "0",
        "-map",
        "1",
        "-map_metadata",
        "2",
        "-metadata:s:a",
        "language=fra",
        "-attach",
        "cover.png",
        "-metadata:s:t",
        "mimetype=image/png",
        "-c",
        "copy",
        path,
    )


def subtitles(path):
    return ffmpeg("-i", path, "-map", "0:s", "-f", "srt", "-").decode()


@pytest.mark.parametrize("extension", ["mkv", "mp4"])
def test_nothing_is_lost(pixfuse, extension):
    make_rich_clip("in.mkv")
    output = f"out.{extension}"
    message = pixfuse("run", "in.mkv", "-o", output, "-f", "invert").stderr
    result = probe(output)
    file_tags = {key.lower(): value for key, value in result["format"]["tags"].items()}
    assert file_tags["title"] == "Été"
    assert file_tags["project"] == "blue" if extension == "mkv" else "PROJECT" in message
    assert [(c["tags"]["title"], float(c["start_time"])) for c in result["chapters"]] == [
        (f"Part {i}", i) for i in range(3)
    ]
    assert stream(output)["sample_aspect_ratio"] == "4:3"
    assert stream(output, "audio")["tags"]["language"] == "fra"
    assert "00:00:02,200 --> 00:00:02,600" in subtitles(output) and "Hello" in subtitles(output)
    assert packets(output, "v:1") == Path("cover.png").read_bytes()


def test_an_mp4_keeps_its_cover_and_timecode(pixfuse):
    make_clip("plain.mp4", rate=25)
    save("cover.png", picture())
    ffmpeg(
        "-i",
        "plain.mp4",
        "-i",
        "cover.png",
        "-map",
        "0",
        "-map",
        "1",
        "-c",
        "copy",
        "-disposition:v:1",
        "attached_pic",
        "-timecode",
        "01:00:00:00",
        "in.mp4",
    )
    assert not pixfuse("run", "in.mp4", "-o", "out.mp4").stderr
    assert packets("out.mp4", "v:1") == Path("cover.png").read_bytes()
    assert stream("out.mp4")["tags"]["timecode"] == "01:00:00:00"


def test_an_mp4_keeps_tags_of_any_name(pixfuse):
    make_clip("in.mov", "-metadata", "com.example.lens=wide", "-movflags", "use_metadata_tags")
    assert not pixfuse("run", "in.mov", "-o", "out.mp4").stderr
    assert probe("out.mp4")["format"]["tags"]["com.example.lens"] == "wide"


def test_strip_drops_tags_and_chapters(pixfuse):
    make_rich_clip("in.mkv")
    assert not pixfuse("run", "in.mkv", "-o", "out.mkv", "--strip").stderr
    assert not probe("out.mkv")["chapters"] and "title" not in probe("out.mkv")["format"]["tags"]
    assert packets("out.mkv", "a") == packets("in.mkv", "a")


def test_start_and_duration_cut_every_stream(pixfuse):
    make_rich_clip("in.mkv")
    pixfuse("run", "in.mkv", "-o", "out.mkv", "--start", "1.2", "--duration", "1.5", "--codec", "ffv1")
    expected = frames("in.mkv", "yuv420p").reshape(30, -1)[12:27]
    assert np.array_equal(frames("out.mkv", "yuv420p").reshape(15, -1), expected)
    assert frame_times("out.mkv") == pytest.approx(np.arange(15) / 10)
    assert len(ffmpeg("-i", "out.mkv", "-f", "u8", "-ar", "8000", "-")) / 8000 == pytest.approx(1.5, abs=0.12)
    assert [float(chapter["start_time"]) for chapter in probe("out.mkv")["chapters"]] == [0, 0.8]
    assert "00:00:00,000 --> 00:00:00,300" in subtitles("out.mkv")
    assert "00:00:01,000 --> 00:00:01,400" in subtitles("out.mkv")
    assert "no frame" in pixfuse("run", "in.mkv", "-o", "late.mkv", "--start", "9", status=1).stderr


def test_hdr_metadata_is_kept_until_tone_mapped(pixfuse):
    display = (
        "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=900,300"
    )
    make_clip(
        "in.mp4",
        "-c:v",
        "libx265",
        "-x265-params",
        f"log-level=none:bframes=0:{display}",
        "-vf",
        "setparams=color_trc=smpte2084:color_primaries=bt2020:colorspace=bt2020nc",
        pixels="yuv420p10le",
        seconds=0.2,
    )

    def light(path):
        sides = probe(path, "-show_frames")["frames"][0].get("side_data_list", [])
        return [side for side in sides if "max_luminance" in side or "max_content" in side]

    pixfuse("run", "in.mp4", "-o", "out.mp4", "-f", "gaussian(1)")
    assert len(light("out.mp4")) == 2 and light("out.mp4") == light("in.mp4")
    pixfuse("run", "in.mp4", "-o", "sdr.mp4", "-f", "tonemap")
    assert not light("sdr.mp4") and stream("sdr.mp4")["color_primaries"] == "bt709"
    assert "HDR" in pixfuse("run", "in.mp4", "-o", "out.y4m").stderr


@pytest.mark.parametrize("codec", ["h264", "mpeg2video"])
def test_a_broadcast_may_begin_between_key_frames(pixfuse, codec):
    make_clip("whole.ts", "-c:v", codec, "-g", "10", "-bf", "2", seconds=5, size="320x240", audio=True)
    contents = Path("whole.ts").read_bytes()
    Path("in.ts").write_bytes(contents[len(contents) // 188 // 3 * 188 :])
    pixfuse("run", "in.ts", "-o", "out.y4m")
    result = frames("out.y4m", "yuv420p")
    assert len(result) >= 29 * 320 * 360 and np.array_equal(
        result, frames("whole.ts", "yuv420p")[-len(result) :]
    )


def test_joined_broadcasts_play_on(pixfuse):
    make_clip("part.ts", audio=True)
    Path("in.ts").write_bytes(Path("part.ts").read_bytes() * 2)
    pixfuse("run", "in.ts", "-o", "out.mp4")
    assert np.diff(frame_times("out.mp4")) == pytest.approx([0.1] * 19, abs=0.08)


@pytest.mark.parametrize("name", ["in.y4m", "in.mp4", "in.mkv", "in.ts"])
def test_pipes(pixfuse, name):
    make_clip(name, seconds=4, size="320x240")
    done = pixfuse("run", "-", "-o", "-", input=Path(name).read_bytes(), text=False)
    Path("out.y4m").write_bytes(done.stdout)
    assert np.array_equal(frames("out.y4m", "yuv420p"), frames(name, "yuv420p"))


def test_image_sequences(pixfuse):
    make_clip("in.mkv", "-c:v", "ffv1", pixels="bgr0", seconds=1.2)
    pixfuse("run", "in.mkv", "-o", "frames/f{frame}.png")
    assert folder_contents("frames") == [f"f{number:06}.png" for number in range(12)]
    for number in range(12):  # without padding, so that they sort by number only
        Path(f"frames/f{number:06}.png").rename(f"frames/f{number + 1}.png")
    pixfuse("run", "frames/f{frame}.png", "-o", "out.mkv", "--rate", "12")
    assert np.array_equal(frames("out.mkv", "rgb24"), frames("in.mkv", "rgb24"))
    assert frame_times("out.mkv") == pytest.approx(np.arange(12) / 12, abs=0.001)
    pixfuse("run", "frames/f{frame}.png", "-o", "out.mp4")
    assert stream("out.mp4")["pix_fmt"] == "yuv420p"


def test_more_inputs_advance_with_the_first(pixfuse):
    make_clip("a.y4m")
    make_clip("b.y4m", "-vf", "vflip", seconds=0.5)
    pixfuse("run", "a.y4m", "--with", "b.y4m", "-o", "out.y4m", "-f", "blend(in1, amount=1)")
    expected = frames("b.y4m", "yuv420p").reshape(5, -1)[[0, 1, 2, 3, 4, 4, 4, 4, 4, 4]]
    assert largest_difference(frames("out.y4m", "yuv420p").reshape(10, -1), expected) <= 1


def test_a_temporal_chain_gives_every_frame_in_order(pixfuse):
    make_clip("in.mp4", audio=True)
    pixfuse(
        "run",
        "in.mp4",
        "-o",
        "out.mp4",
        "-f",
        "nlmeans(h=1, search=3, patch=3, frames=2)",
        "--quality",
        "100",
    )
    assert frame_times("out.mp4") == frame_times("in.mp4")
    result, source = (frames(name, "gray").reshape(10, -1) for name in ("out.mp4", "in.mp4"))
    assert min(psnr(a, b) for a, b in zip(result, source, strict=True)) > 40


@pytest.mark.plain
def test_memory_does_not_grow_with_length(pixfuse):
    """Keeping the longer clip's sound would take 70 MB, and its frames 90 MB."""

    def peak_megabytes(seconds):
        sound = ["-c:a", "pcm_f64le", "-ac", "2"]
        make_clip("in.mkv", "-preset", "ultrafast", *sound, rate=100, seconds=seconds, audio=True)
        arguments = [
            "run",
            "in.mkv",
            "-o",
            "out.mkv",
            "-y",
            "-f",
            "invert",
            "--device",
            "cpu",
            "--threads",
            "1",
        ]
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", pixfuse.path, *arguments, *FAST],
            check=True,
            capture_output=True,
            text=True,
        )
        return int(done.stderr.split()[-1]) / 1000

    assert peak_megabytes(100) < peak_megabytes(5) + 30


@pytest.mark.parametrize(
    "name, by_nvdec",
    [
        ("bt601.mov", True),
        ("sample_android_slow_motion.mp4", True),
        ("sample_with_color_info.mp4", True),
        ("test-25fps-interlaced.h264", True),
        ("test_res_change.h264", True),
        ("bear-vp9-odd-dimensions.webm", False),
    ],
)
def test_nvdec_gives_what_software_does_with_no_upload(pixfuse, data, name, by_nvdec):
    if "cuda:0" not in usable_parts():
        pytest.skip("no cuda:0 device here")
    arguments = ["run", data / "video" / name, "--device", "cuda"]
    report = pixfuse.json(*arguments, "-o", "card.y4m")
    software = pixfuse.json(*arguments, "-o", "software.y4m", "--software")
    assert (report["decoder"] == "nvdec") == by_nvdec
    assert pixfuse.json("compare", "card.y4m", "software.y4m", "--device", "cpu")["largest"] <= (
        "change" in name
    )
    if by_nvdec:  # tables are uploaded once, and frames never
        assert report["uploads"] < report["frames"] <= software["uploads"]
    assert pixfuse.json(*arguments, "-o", "out.mp4", "--codec", "h264", "--duration", "0.1")["encoder"] in (
        "libx264",
        "h264_nvenc",
    )
