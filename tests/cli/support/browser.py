"""Headless Chromium, cut off from every network."""
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.chrome.service import Service


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    # The sandbox cannot start under root, as in a container.
    for flag in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1280,900",
                 "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    try:
        driver.set_script_timeout(180)
        yield driver
    finally:
        driver.quit()


def open_page(driver, path):
    """Returns the seconds until it has been painted."""
    driver.get(path.absolute().as_uri())
    seconds = driver.execute_async_script(
        "requestAnimationFrame(() => requestAnimationFrame(() => arguments[0](performance.now() / 1000)))")
    assert driver.get_log("browser") == []
    return seconds
