import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from awkward_images import AWKWARD, SOFT, decoded
from PIL import Image
from playwright.sync_api import sync_playwright
from support import SAMPLES, photo_like, tool

import kquant
from kquant.cli.html.report import render_page
from kquant.cli.html.thumbnails import thumbnails
from kquant.cli.main import run

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    chromium = tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def open_page(browser, tmp_path):
    """Shows rows in the browser, and fails on a script error or a request for another file."""
    page, file, problems = browser.new_page(), tmp_path / "report.html", []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: problems.append(request.url))

    def show(rows, command="quantize"):
        file.write_bytes(render_page(rows, command, 1.25))
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert problems == [file.as_uri()]


def written(name, result, before, after, file_count=3):
    sizes = {"input": before, "output": after, "ratio": round(before / after, 2)}
    report = {"input": name, "output": f"out/{name}", "status": "written", "reason": None}
    return report | result.report() | {"bytes": sizes}, thumbnails(result, file_count)


def failed(name, reason="not an image"):
    return {"input": name, "status": "failed", "reason": reason}, None


@pytest.fixture(scope="module")
def rows():
    return [
        written("b10.png", kquant.quantize(photo_like(60, 700), k=5), 9000, 900),
        failed("broken.png"),
        written("b9.png", kquant.pca_color(SOFT, components=2), 1000, 2000),
        written("a.png", kquant.quantize(AWKWARD["one pixel"]), 20000, 10000),
    ]


def names(page):
    return page.locator("tr:not([hidden]) td.file span").all_text_contents()


def test_totals_count_statuses_and_the_bytes_on_disk(open_page, rows):
    skipped = (
        rows[0][0] | {"status": "skipped", "output": None, "copied": False, "cause": "larger"},
        None,
    )
    page = open_page([*rows, skipped])
    totals = zip(*(page.locator(tag).all_text_contents() for tag in ("dt", "dd")), strict=True)
    assert dict(totals) == {
        "files": "5",
        "written": "3",
        "skipped": "1",
        "failed": "1",
        "bytes before": "39,000",
        "bytes after": "21,900",
        "ratio, before / after": "1.78",
        "time": "1.2 s",
    }
    assert page.locator("td.number small").all_text_contents() == ["larger"]


def test_columns_sort_by_value_with_empty_cells_last_and_rows_filter(open_page, rows):
    page = open_page(rows)
    for heading, order in [
        ("Ratio", ["b9.png", "a.png", "b10.png", "broken.png"]),
        ("Ratio", ["b10.png", "a.png", "b9.png", "broken.png"]),
        ("File", ["a.png", "b9.png", "b10.png", "broken.png"]),
    ]:
        page.click(f"th button:has-text('{heading}')")
        assert names(page) == order
    page.fill("#filter", "FAILED")
    assert names(page) == ["broken.png"]


def test_the_viewer_shows_both_images_and_the_palette_and_steps_on(open_page, rows):
    page = open_page(rows)
    page.locator(".opener").first.click()
    widths = "all => Promise.all(all.map(image => image.decode().then(() => image.naturalWidth)))"
    assert page.locator("#viewer img").evaluate_all(widths) == [640, 640, 256, 256]
    swatches = [text.split()[0] for text in page.locator("#palette li").all_text_contents()]
    assert swatches == [entry["hex"] for entry in rows[0][0]["palette"]]
    page.keyboard.press("ArrowRight")
    assert page.text_content("#name") == "b9.png"
    assert page.locator("#viewer img").evaluate_all(widths) == [64, 64]


def test_names_stay_text(open_page):
    name = "\"'><b>$rows &amp; 図</script>" + os.fsdecode(b"\xff.png")
    row = written(name, kquant.quantize(AWKWARD["solid"]), 2, 1)
    page = open_page([row, failed(name, name)], name)
    page.click(".opener")
    shown = name.replace("\udcff", "\\xff")
    assert [*names(page), page.text_content("#name"), page.text_content("code")] == [shown] * 4
    assert page.locator("b").count() == 0


def test_a_thousand_photos_make_a_page_that_still_sorts(open_page, tmp_path):
    report, pictures = written("", kquant.quantize(SAMPLES / "china.jpg"), 2, 1, 1000)
    page = open_page([(report | {"input": f"{i}.jpg"}, pictures) for i in range(1000, 0, -1)])
    page.click("th button:has-text('File')")
    assert names(page) == [f"{i}.jpg" for i in range(1, 1001)]
    assert (tmp_path / "report.html").stat().st_size < 40_000_000


@pytest.mark.parametrize("name", AWKWARD)
def test_a_small_image_is_shown_exactly(name):
    result = kquant.quantize(AWKWARD[name], k=2)
    pictures = pickle.loads(pickle.dumps(thumbnails(result, 1)))
    assert np.array_equal(decoded(pictures.whole.before), result.source.first.pixels)
    assert np.array_equal(decoded(pictures.whole.after), decoded(result.data))


def test_a_detail_holds_only_the_palettes_colours():
    result = kquant.quantize(photo_like(200, 300), k=3)
    colors = np.unique(decoded(thumbnails(result, 1000).detail.after).reshape(-1, 4), axis=0)
    assert set(map(tuple, colors)) <= set(map(tuple, result.image.palette))


def test_the_page_of_shrink_starts_with_the_worst_score_and_zooms(browser, scratch):
    photo = Image.open(SAMPLES / "china.jpg").resize((700, 300))
    photo.save("a.jpg", quality=97), photo.resize((1, 1)).save("b.webp"), photo.save("c.png")
    assert run(["shrink", ".", "--report", "report.html", "--json"]) == 0
    page = browser.new_page()
    page.goto(Path("report.html").absolute().as_uri())
    rows = [row.split("\t") for row in page.locator("tbody tr").all_inner_texts()]
    scores = [float(row[-1]) for row in rows]
    assert 75 <= scores[0] <= scores[1] < scores[2] == 100
    assert {"skipped", "WEBP", str(os.path.getsize("b.webp"))} <= set(rows[2])
    assert "of JPEG" in page.inner_text("#totals")
    page.locator(".opener").first.click()
    detail = page.locator("#detail img").first
    assert detail.bounding_box()["width"] == 512
    page.uncheck("#zoom")
    assert detail.bounding_box()["width"] == 256
    page.close()
