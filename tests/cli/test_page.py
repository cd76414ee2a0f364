"""The report's page, in headless Chromium."""
import base64
import json
import re
from xml.etree import ElementTree

import pytest
from support.browser import chromium, open_page
from conftest import Wattflow
from support.live import wait_for
from support.meterbeds import spend, zone
from selenium.webdriver import ActionChains
from support.stored_runs import HOSTILE, import_trace, simulate, simulate_hostile_names, simulate_many

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture(scope="module")
def fan(tmp_path_factory):
    wattflow = Wattflow(tmp_path_factory.mktemp("fan"))
    simulate(wattflow)
    return wattflow.folder / wattflow.json("report", "--html", "--price", "0.5", "--currency", "EUR")["page"]


def show(browser, wattflow, *options):
    wattflow("report", "--html", "page.html", *options)
    open_page(browser, wattflow.folder / "page.html")


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)


def sections(browser):
    return browser.execute_script("return [...document.querySelectorAll('section')].map(e => e.id)")


def pointer(browser, chart, across, down=0.5):
    """Moves to a place in a chart, given as shares of its width and height."""
    left, top, width, height = browser.execute_script(
        "const e = [...document.querySelectorAll(`#chart-${arguments[0]} .pointer`)].pop();"
        "e.scrollIntoView({block: 'center'});"
        "const r = e.getBoundingClientRect(); return [r.x, r.y, r.width, r.height]", chart)
    actions = ActionChains(browser, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(int(left + across * width), int(top + down * height))
    return actions


def tip(browser, *place):
    pointer(browser, *place).perform()
    return find(browser, "#tooltip").text


def test_it_has_every_part_and_fetches_nothing(browser, fan):
    open_page(browser, fan)
    assert sections(browser) == ["summary", "power", "nodes", "critical-path", "decisions", "ledger", "requests",
                                 "trade-off", "advice"]
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert texts(browser, ".tile .label") == ["Energy, modelled", "Time", "Saving against stock", "CO₂", "Cost"]
    data = json.loads(texts(browser, "#data")[0])
    assert texts(browser, ".tile .figure")[0] == f"{data['energy_j'] / 1000:.0f} kJ"
    assert sum(data["timeline"]["watts"]) / data["timeline"]["bins"] == pytest.approx(data["mean_w"], rel=1e-4)
    assert {"Power (W)", "Running tasks", "Time since the start (min)"} <= set(texts(browser, "#chart-power text"))
    assert {"Booting", "Off", "n4"} <= set(texts(browser, "#chart-nodes text"))
    assert not re.search("NaN|undefined|null", find(browser, "main").get_attribute("innerHTML"))

    assert "prepare" in tip(browser, "power", 0.2) and "140 W" in tip(browser, "power", 0.2)
    assert "Off" in tip(browser, "nodes", 0.2, 0.9)
    assert "because" in tip(browser, "decisions", 0.002, 0.02)


def test_all_charts_zoom_together(browser, fan):
    open_page(browser, fan)
    whole = texts(browser, "#chart-nodes .tick")
    pointer(browser, "power", 0.4).click_and_hold().move_by_offset(150, 0).release().perform()
    assert whole != texts(browser, "#chart-nodes .tick") == texts(browser, "#chart-decisions .tick")
    find(browser, "#whole").click()
    assert texts(browser, "#chart-nodes .tick") == whole


def test_it_follows_the_theme_and_prints_light(browser, fan):
    def paper():
        return find(browser, "#chart-power rect").get_attribute("fill")

    browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                            {"features": [{"name": "prefers-color-scheme", "value": "dark"}]})
    open_page(browser, fan)
    dark = paper()
    browser.execute_script(
        "addEventListener('beforeprint', () => window.printed = document.documentElement.dataset.theme)")
    assert base64.b64decode(browser.print_page()).startswith(b"%PDF")
    assert browser.execute_script("return window.printed") == "light" and paper() == dark
    find(browser, "#theme").click()
    assert dark != paper() == "#ffffff"
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def test_names_stay_text_in_the_page_and_in_a_saved_chart(browser, wattflow):
    simulate_hostile_names(wattflow)
    show(browser, wattflow)
    browser.execute_script("document.querySelectorAll('details').forEach(e => e.open = true)")
    wait_for(lambda: set(HOSTILE) <= set(texts(browser, "#critical-path td")))
    assert texts(browser, "h1") == [HOSTILE[1]] and HOSTILE[1] in tip(browser, "critical-path", 0.3)
    assert browser.execute_script(
        "return [window.ran, document.images.length, document.scripts.length]") == [None, 0, 3]
    browser.execute_cdp_cmd("Page.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(wattflow.folder)})
    browser.execute_script("document.querySelector('#power button').click()")
    saved = wait_for(lambda: next((path for path in wattflow.folder.glob("*-power.svg") if path.stat().st_size), None))
    svg = ElementTree.parse(saved).getroot()
    assert HOSTILE[0] in svg.itertext() and float(svg.get("width")) > 400
    assert not any(element.tag.endswith("script") for element in svg.iter()) and browser.get_log("browser") == []


def test_a_large_run_is_drawn_as_cells(browser, wattflow):
    simulate_many(wattflow)
    show(browser, wattflow, "--quick")
    assert "4 of 4" in tip(browser, "nodes", 0.1, 0.1) and "Off" in tip(browser, "nodes", 0.5, 0.95)
    assert "4 other kinds" in texts(browser, "#chart-power text")


def test_imported_and_measured_runs_show_what_they_have(browser, wattflow):
    import_trace(wattflow, ("A", "COMPLETED", 8, 2, 8192, 1024), ("A", "FAILED", 8, 2, 8192, 1024))
    show(browser, wattflow)
    assert "critical-path" not in sections(browser) and "it may be" in find(browser, ".tile").text
    assert {"2 of 8", "1 GiB of 8 GiB"} <= set(texts(browser, "#requests td"))
    assert "1 attempt failed" in find(browser, "#requests").text
    package, core = zone(wattflow, 0, "package-0"), zone(wattflow, "0:0", "core")
    wattflow("measure", "-c", spend(package, 30) + spend(core, 5))
    show(browser, wattflow)
    assert sections(browser) == ["summary", "power", "readings", "ledger"]
    assert {"package-0", "30 J · 100%", "Overlaps the others"} <= set(texts(browser, "#chart-components text"))


def test_each_of_several_workflows_has_its_share(browser, wattflow):
    wattflow.write("<b>.mk", "a:\n\ttouch a\n")
    wattflow.write("bad.mk", "b:\n\tfalse\n")
    wattflow("run", "<b>.mk", "bad.mk", "--budget", "2kJ", status=1)
    show(browser, wattflow)
    assert {"<b>.mk", "met", "bad.mk", "failed", "2 kJ"} <= set(texts(browser, "#workflows td"))


def test_a_page_counts_every_workflow_and_holds_only_the_first(browser, wattflow):
    wattflow.write("one.mk", "a:\n\ttouch a\n")
    wattflow.write("lab.yml", "nodes: [{name: n, cores: 2, idle_watts: 1, busy_watts: 2}]\n")
    wattflow.write("day.yml", json.dumps({"workflows": [{"file": "one.mk", "at": 100 * i} for i in range(1200)]}))
    wattflow("simulate", "--workflows", "day.yml", "--cluster", "lab.yml", "--policy", "stock", "--record")
    show(browser, wattflow)
    assert browser.execute_script("return report.workflows.length") == 1000
    assert re.search("1.?200 of 1.?200 met.* the first 1.?000", find(browser, "#workflows").text)
    assert len(wattflow.json("report")["workflows"]) == 1200


def test_a_profile_has_a_flame_graph_in_joules(browser, wattflow):
    wattflow.write("spans.csv", "start,end,name\n0,8,outer\n2,4,<b>inner</b>\n8,10,last\n")
    wattflow.write("power.csv", "time,watts\n" + "".join(f"{tenth / 10},10\n" for tenth in range(101)))
    wattflow("import", "--spans", "spans.csv", "--power", "power.csv")
    show(browser, wattflow)

    def widths():
        return dict(browser.execute_script("return [...document.querySelectorAll('.flame')]"
                                           ".map(e => [e.textContent, e.firstChild.width.baseVal.value])"))
    whole = widths()
    assert [width / whole["last"] for width in whole.values()] == pytest.approx([4, 1, 1], rel=0.01)
    browser.find_elements("css selector", ".flame")[1].click()
    assert widths() == pytest.approx({"outer": whole["last"] * 5, "<b>inner</b>": whole["last"] * 5}, rel=0.01)
    assert "60 J" in texts(browser, "#profile td")
