"""The Chromium on the PATH, and a dashboard for it to look at."""

import shutil
from contextlib import asynccontextmanager, contextmanager

QUIET = ("--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync")


@asynccontextmanager
async def chromium(bare=False):
    """`bare` prefers the headless shell, which does not build a browser's window around each page."""
    from playwright.async_api import async_playwright

    shell = bare and shutil.which("chromium-headless-shell")
    path = shell or shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "install Chromium, such as with: apt-get install chromium"
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path, args=QUIET)
        try:
            yield browser
        finally:
            await browser.close()


@contextmanager
def dashboard(home, port=0):
    with home.start("dashboard", "--port", port) as process:
        process.url = process.stdout.readline().strip()
        yield process
