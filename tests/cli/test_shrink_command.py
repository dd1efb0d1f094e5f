"""What `kquant shrink` does to a folder."""

import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from batch.folders import make_animation, snapshot
from PIL import Image
from support import SAMPLES, photo_like, run_kquant

from kquant.batch.execution import shrinking

PHOTO = Image.open(SAMPLES / "china.jpg").reduce(5)


def write(name, content=None):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        PHOTO.save(name, quality=97, compress_level=1)
    else:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def seen(cli, line):
    run = cli(f"shrink --json --lossless {line}")
    assert run.code == 0, run.err
    return sorted(Path(each["input"]).as_posix() for each in run.objects)


@pytest.fixture
def site(scratch):
    for name in ("a.jpg", "deep/er/b.png", "c.tiff", "node_modules/x/d.png", ".git/e.png"):
        write(f"site/{name}")
    for name in ("dist/f.png", ".hidden/g.png", "snapshots/h.png"):
        write(f"site/{name}")
    PHOTO.quantize(9).save("site/palette.png", compress_level=0)
    PHOTO.resize((1, 1)).save("site/dot.webp", lossless=True)
    write("site/.gitignore", "dist/\n")
    write("site/index.html", "<p>")
    return snapshot("site")


SHRUNK = {"a.jpg", "deep/er/b.png", "palette.png", "snapshots/h.png"}


def test_by_itself_it_writes_nothing_and_names_the_next_command(cli, site, monkeypatch):
    monkeypatch.setenv("KQUANT_CACHE_DIR", "cache")
    run = cli("shrink site --exclude", "no such/*")
    assert (run.code, snapshot("site"), os.listdir()) == (0, site, ["site"])
    command = run.out.splitlines()[-1].strip()
    assert command == "kquant shrink site --exclude 'no such/*' --in-place"
    assert cli("", *shlex.split(command)[1:]).code == 0
    after = snapshot("site")
    assert {name for name in site if after[name] != site[name]} == SHRUNK
    assert all(len(after[name]) < len(site[name]) for name in SHRUNK)
    assert after.keys() == site.keys()


def test_the_total_counts_every_image_by_format(cli, site):
    lines = [
        line.replace(",", "").split() for line in cli("shrink site --in-place").out.splitlines()
    ]
    totals = {line[0]: list(map(int, line[1:5])) for line in lines if line and line[-1][-1] == "%"}
    after = snapshot("site")
    for label, names in {
        "PNG": [name for name in SHRUNK if name.endswith("png")],
        "WEBP": ["dot.webp"],
        "total": [*SHRUNK, "dot.webp", "c.tiff"],
    }.items():
        sizes = (sum(len(files[name]) for name in names) for files in (site, after))
        assert totals[label] == [len(names), len(SHRUNK.intersection(names)), *sizes]


def test_check_fails_until_all_is_done_and_also_in_a_fresh_clone(cli, site, monkeypatch):
    assert (cli("shrink site --check").code, snapshot("site")) == (1, site)
    assert cli("shrink site --in-place").code == 0
    once, remembered = snapshot("site"), cli("shrink site --check --json")
    assert remembered.code == 0
    shutil.move("site", "old")
    shutil.copytree("old", "site", copy_function=shutil.copyfile)
    monkeypatch.setenv("KQUANT_CACHE_DIR", "empty")
    assert cli("shrink site --check --json") == remembered
    assert (cli("shrink site --in-place").code, snapshot("site")) == (0, once)
    write("site/a.jpg")
    assert cli("shrink site --check -q").code == 1


@pytest.mark.parametrize("place", ["--in-place", "--out-dir out"])
def test_the_cache_spares_the_second_search_and_may_be_damaged(cli, place, monkeypatch):
    monkeypatch.setenv("KQUANT_CACHE_DIR", "cache")
    write("a.png")
    line = f"shrink a.png --lossless --json {place}"
    assert cli(line).objects[0]["status"] == "written"
    with monkeypatch.context() as patch:
        patch.setattr(shrinking, "shrink", None)
        second = cli(line)
        assert second.code == 0
        assert cli(f"{line} --effort fast").code == 1  # other options have other entries
    for junk in ("", "[1, 2, 3]", "\0"):
        for entry in Path("cache").iterdir():
            entry.write_text(junk)
        assert cli(line) == second


def test_a_lossless_run_leaves_the_loss_for_later(cli):
    write("a.jpg")
    sizes = [
        cli(f"shrink a.jpg --in-place --json {more}").objects[0]["bytes"]["output"]
        for more in ("--lossless", "")
    ]
    assert sizes[1] < 0.8 * sizes[0]


def test_out_dir_is_a_whole_copy(cli, site):
    os.mkdir("site/empty")
    write("site/run.sh", "true")
    os.chmod("site/run.sh", 0o755)
    write("elsewhere/i.jpg")
    os.symlink(".", "elsewhere/again")
    links = {"near.jpg": "a.jpg", "loop": ".", "far.jpg": "../elsewhere/i.jpg", "lost": "nowhere"}
    for name, target in (links | {"more": "../elsewhere"}).items():
        os.symlink(target, f"site/{name}")
    line = "shrink site --out-dir site/out --exclude snapshots --report site/look.html"
    assert cli(line).code == 0
    copy = snapshot("site/out")
    assert copy.keys() == site.keys() - {".git/e.png"} | {
        "run.sh",
        "near.jpg",
        "far.jpg",
        "more/i.jpg",
    }
    changed = {name for name in site.keys() & copy if copy[name] != site[name]}
    assert changed == SHRUNK - {"snapshots/h.png"}
    assert copy["near.jpg"] == copy["far.jpg"] == copy["more/i.jpg"] == copy["a.jpg"]
    assert [os.readlink(f"site/out/{name}") for name in ("loop", "lost")] == [".", "nowhere"]
    assert os.access("site/out/run.sh", os.X_OK)
    assert os.path.isdir("site/out/empty")
    assert (cli(line).code, snapshot("site/out")) == (0, copy)


def test_out_dir_replaces_other_files_only_by_force(cli, site):
    write("out/index.html", "mine")
    run = cli("shrink site --out-dir out")
    assert (run.code, Path("out/index.html").read_text()) == (1, "mine")
    assert "--force" in run.err
    assert cli("shrink site --out-dir out --force").code == 0
    assert Path("out/index.html").read_text() == "<p>"
    assert cli("shrink site --out-dir site").code == 2


def test_a_damaged_image_fails_and_is_still_in_the_copy(cli):
    write("site/a.png", "version of a large file store")
    run = cli("shrink site --out-dir out")
    assert (run.code, snapshot("out")) == (1, snapshot("site"))


def test_metadata_stays_in_place_and_goes_from_a_copy(cli):
    PHOTO.save("a.jpg", quality=97, comment="Secret Street")
    os.utime("a.jpg", (1e9, 1e9))
    assert cli("shrink a.jpg --out-dir out").code == cli("shrink a.jpg --in-place").code == 0
    assert cli("shrink a.jpg --out-dir later").code == 0
    holders = [name for name, data in snapshot().items() if b"Secret" in data]
    assert (holders, os.path.getmtime("a.jpg")) == (["a.jpg"], 1e9)
    assert Path("later/a.jpg").read_bytes() == Path("out/a.jpg").read_bytes()


def test_the_guards_of_in_place_hold(cli):
    for name in ("site/locked.jpg", "site/linked.jpg", "elsewhere/a.jpg"):
        write(name)
    os.chmod("site/locked.jpg", 0o444)
    os.link("site/linked.jpg", "twin.jpg")
    os.symlink("../elsewhere", "site/folder")
    os.symlink("../elsewhere/a.jpg", "site/file.jpg")
    before = snapshot()
    run = cli("shrink site --in-place --json")
    assert ([each["cause"] for each in run.objects], snapshot()) == (["loss", "loss"], before)


def test_a_nine_patch_keeps_its_border(cli):
    pixels = np.array(PHOTO.convert("RGBA"))
    pixels[[0, -1]] = pixels[:, [0, -1]] = 0
    pixels[0, 20:40, 3] = 255
    Image.fromarray(pixels).save("a.9.png")
    assert not cli("shrink a.9.png --in-place --json --quality 60").objects[0]["lossless"]
    after = np.array(Image.open("a.9.png").convert("RGBA"))
    after[1:-1, 1:-1] = pixels[1:-1, 1:-1]
    assert np.array_equal(after, pixels)


def test_a_pipe_and_one_output(cli):
    write("a.jpg")
    piped = run_kquant("shrink", "-", input=Path("a.jpg").read_bytes()).stdout
    assert cli("shrink a.jpg -o b.jpeg").code == 0
    assert piped == Path("b.jpeg").read_bytes() == run_kquant("shrink", "-", input=piped).stdout
    assert len(piped) < os.path.getsize("a.jpg")
    assert "keeps the format" in cli("shrink a.jpg -o b.png").err


@pytest.mark.parametrize(
    "rest", ["--check --in-place", "--check --out-dir o", "--lossless --quality 80", "-k 4"]
)
def test_contradictions_are_usage_errors(cli, rest):
    write("a.png")
    assert cli(f"shrink a.png {rest}").code == 2


def test_what_is_named_is_entered(cli, site):
    assert seen(cli, "site/dist site/node_modules site/.hidden") == [
        *("site/.hidden/g.png", "site/dist/f.png", "site/node_modules/x/d.png")
    ]
    assert seen(cli, "site/dist/f.png site/index.html --exclude *.png") == ["site/dist/f.png"]
    assert seen(cli, "site/dist/f.png --exclude *.png --force-exclude") == []
    assert seen(cli, "site/node_modules/x/d.png --force-exclude") == []
    every = {f"site/{name}" for name in site if name[-4:] in (".png", ".jpg", "webp", "tiff")}
    assert set(seen(cli, "site --no-ignore")) == every - {"site/.git/e.png"}
    assert cli("shrink site/index.html").code == cli("shrink nowhere").code == 1


@pytest.mark.parametrize("rule", ["dist", "/dist/", "dist/*", "dist/**", "/*"])
def test_an_ignored_folder_that_is_named_keeps_the_other_rules(cli, rule):
    write(".gitignore", f"{rule}\n*.tmp.png\n")
    write("dist/sub/a.png"), write("dist/b.tmp.png")
    assert (seen(cli, "."), seen(cli, "dist")) == ([], ["dist/sub/a.png"])


def test_gitignore_is_read_as_git_reads_it(cli, monkeypatch):
    write("repo/.git/info/exclude", "local.png\n")
    write("repo/.gitignore", b"\xef\xbb\xbf*.gen.png\r\n# \xe9\r\n!\r\n/src/top.png\r\nbuild/\r\n")
    write("repo/src/sub/.gitignore", "!keep.gen.png\n/own.png\n")
    write(".gitignore", "*.png\n")  # outside the repository
    for name in ("local", "a.gen", "top", "build/a", "own", "sub/top", "sub/own", "sub/keep.gen"):
        write(f"repo/src/{name}.png")
    expected = ["own.png", "sub/keep.gen.png", "sub/top.png"]
    assert seen(cli, "repo/src") == [f"repo/src/{name}" for name in expected]
    monkeypatch.chdir("repo/src")
    assert seen(cli, ".") == expected


@pytest.mark.parametrize("pattern", ["skip/", "/skip", "in/skip", "./in/skip/*", "b*.png"])
@pytest.mark.parametrize("command", ["shrink", "quantize -r --dry-run", "stats -r"])
def test_exclude_works_on_folders(cli, command, pattern):
    write("in/a.png"), write("in/skip/b.png")
    run = cli(f"{command} in --json --exclude {pattern}")
    assert [Path(each["input"]).name for each in run.objects] == ["a.png"]


def test_exclude_works_on_frames_and_stacks(cli):
    os.mkdir("in")
    for number in range(4):
        Image.fromarray(photo_like(20, 20, number)).save(f"in/{number}.png")
    excludes = "--json --exclude [01].png --exclude 2* --exclude !1.png"
    assert cli(f"animate in -o a.gif {excludes}").objects[0]["frames"] == 2
    assert cli(f"pca-stack in --out-dir o {excludes}").objects[0]["images"] == 2
    assert cli("shrink in --exclude !").code == 2


@pytest.mark.parametrize(
    ("name", "lead"),
    [("kquant.toml", ""), ("kquant.toml", "\ufeff"), ("pyproject.toml", "[tool.kquant]\r\n")],
)
def test_a_project_has_defaults(cli, name, lead):
    write(f"project/{name}", f'{lead}quality = 60\nexclude = ["/web/old/"]\nmax-pixels = 99999\n')
    for each in ("a", "b", "old/c"):
        write(f"project/web/{each}.jpg")

    def scores(rest):
        run = cli(f"shrink project/web --json {rest}")
        return [round(each["quality_estimate"] - 1, -1) for each in run.objects]

    assert scores("") == [60, 60]
    assert scores("--quality 80 --exclude b.jpg") == [80]
    assert scores("--lossless") == [100, 100]
    assert len(cli("stats project -r --json").objects) == 2


def test_a_table_for_one_command_wins(cli):
    write("kquant.toml", "k = 5\n[quantize]\nk = 3\n")
    make_animation("a.gif")
    counts = [cli(f"{each} a.gif --dry-run --json").objects[0] for each in ("quantize", "stats")]
    assert [each["colors"] for each in counts] == [3, 5]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("in-place = true", "cannot be set here"),
        ("qualty = 80", "'qualty'"),
        ('lossless = "no"', "true or false"),
        ("quality = 300", "quality must be"),
        ("exclude = [1]", "takes patterns"),
        ("quality =", "not TOML"),
    ],
)
def test_a_wrong_default_names_its_file(cli, text, words):
    write("kquant.toml", text), write("a.png")
    run = cli("shrink a.png")
    assert (run.code, "kquant.toml" in run.err, words in run.err) == (2, True, True)


def test_quantize_names_shrink_where_a_jpeg_grows(cli):
    PHOTO.save("a.jpg", quality=40), PHOTO.save("b.jpg", quality=40)
    assert all("kquant shrink" in cli(f"quantize {each} --dry-run").out for each in ("a.jpg", "."))
