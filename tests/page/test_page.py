"""Run from the top of the build tree, with chromium and dot on the path."""

import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

HOSTILE = '</script><img src=x onerror="window.hit=1">&amp;\\N\x1b\u202e'
FRAME = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or "chromium")


@pytest.fixture
def record(tmp_path):
    def record(size, tile):
        trace = tmp_path / "run.json"
        settings = {**os.environ, "RILL_TRACE": str(trace), "RILL_WORKERS": "2"}
        command = ["examples/cholesky", "--size", str(size), "--tile", str(tile)]
        subprocess.run(command, env=settings, check=True)
        return trace

    return record


def report(trace, *options):
    command = ["tools/rill", "report", trace, "--json", *options]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


@pytest.fixture
def view(browser):
    page = browser.new_context(offline=True, viewport={"width": 1280, "height": 900}).new_page()
    troubles, requests = [], []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def view(trace):
        summary = report(trace, "--html", trace.with_suffix(".html"))
        page.goto(trace.with_suffix(".html").as_uri())
        expect(page.locator("#timeline")).to_have_attribute("height", re.compile("."))
        return page, summary

    yield view
    assert not troubles
    assert len(requests) == 1


def path_pixels(page):
    page.evaluate(FRAME)
    return page.evaluate("""() => {
        const {data} = pen.getImageData(0, 0, canvas.width, canvas.height);
        return data.filter((red, i) => i % 4 == 0 && red == 0xe8 && data[i + 1] == 0x48).length;
    }""")


def test_it_shows_the_summary_the_charts_and_the_path(record, view):
    page, summary = view(record(768, 256))
    expect(page.locator("#counts")).to_contain_text(f"Tasks {summary['tasks']}")
    expect(page.locator(".finding")).to_have_count(len(summary["findings"]))
    expect(page.locator("#charts h2")).to_have_text(["Wall time by workers", "Memory"])
    expect(page.locator("#charts circle")).to_have_count(9)
    assert path_pixels(page) > 100
    page.uncheck("#show-path")
    assert path_pixels(page) == 0


def test_a_click_shows_dependencies_and_a_search_finds_tasks(record, view):
    page, _ = view(record(768, 256))
    page.fill("#search", "TRSM")
    expect(page.locator("#matches")).to_have_text("3 found")
    page.press("#search", "Enter")
    place = page.evaluate("""({
        x: xOf(spans.start[view.selected] + spans.length[view.selected] / 2),
        y: rowOfSpan[view.selected].top + 5})""")
    page.press("#timeline", "Escape")
    expect(page.locator("#details")).to_be_hidden()
    page.click("#timeline", position=place)
    expect(page.locator("#details h2")).to_have_text("trsm")
    expect(page.locator("#feeds")).to_contain_text("update")
    page.click("#needs >> text=potrf")
    expect(page.locator("#details h2")).to_have_text("potrf")


def test_it_zooms_and_moves(record, view):
    page, _ = view(record(768, 256))
    whole = page.evaluate("view.to")
    page.hover("#timeline")
    page.mouse.wheel(0, -600)
    page.evaluate(FRAME)
    start, end = page.evaluate("[view.from, view.to]")
    assert 0 < end - start < whole / 2
    page.mouse.down()
    page.mouse.move(300, page.locator("#timeline").bounding_box()["y"] + 30, steps=4)
    page.mouse.up()
    assert page.evaluate("view.from") > start
    page.click("#reset")
    assert page.evaluate("[view.from, view.to]") == [0, whole]


def test_drawing_100000_tasks_takes_a_few_strokes_a_pixel(record, view):
    page, summary = view(record(1056, 16))
    assert summary["tasks"] > 100_000
    strokes = page.evaluate("""() => {
        let strokes = 0;
        pen.fillRect = () => strokes++;
        draw();
        return strokes;
    }""")
    assert 100 < strokes < 12 * 1280


def test_the_page_for_256000_tasks_is_small_and_has_each_one_to_the_nanosecond(record, view):
    trace = record(1472, 16)
    page, summary = view(trace)
    assert summary["tasks"] > 256_000
    assert trace.with_suffix(".html").stat().st_size < 8_000_000
    tasks = [e for e in json.loads(trace.read_text())["traceEvents"] if e.get("cat") == "task"]
    ends = sum(round(1000 * e["ts"]) + round(1000 * e["dur"]) for e in tasks)
    shown = page.evaluate("""() => spans.kind.reduce(
        (sum, kind, i) => run.kinds[kind] == "task" ? sum + endOf(i) : sum, 0)""")
    assert shown == ends


def test_a_cut_trace_has_a_warning(record, view):
    trace = record(768, 256)
    trace.write_text("".join(trace.read_text().splitlines(keepends=True)[:3]))
    page, _ = view(trace)
    expect(page.locator("#warning")).to_contain_text("incomplete")


def test_names_stay_text(record, view):
    trace = record(768, 256)
    trace.write_text(trace.read_text().replace('"trsm"', json.dumps(HOSTILE)))
    page, _ = view(trace)
    page.fill("#search", "<img")
    page.press("#search", "Enter")
    expect(page.locator("#details h2")).to_have_text(HOSTILE[:-2] + "\\u001b\\u202e")
    assert page.evaluate("window.hit") is None
    expect(page.locator("img")).to_have_count(0)

    report(trace, "--dot", trace.with_suffix(".dot"))
    svg = subprocess.check_output(["dot", "-Tsvg", trace.with_suffix(".dot")])
    assert HOSTILE[:-2] + "\\x1b\\xe2\\x80\\xae" in ElementTree.fromstring(svg).itertext()
