"""Links, scenarios, text that stays text, and what the page says when something is wrong."""

import pytest
from playwright.sync_api import expect

from mockserver import MockServer
from tests.support import AUDIT, script

MARKUP = "<img src=x onerror=window.ran=1><script>window.ran=1</script><b>bold</b>"
VIEWS = ("Runs", "Traffic", "Audit log", "Faults", "Scenarios")
# Each choice of each menu that, when chosen, would need more room than the menu then has.
CLIPPED_CHOICES = """(menus) => menus.flatMap((menu) => [...menu.options].filter((option) => {
  const chosen = menu.value;
  menu.value = option.value;
  const room = menu.offsetWidth;
  Object.assign(menu.style, { fieldSizing: "content", width: "max-content", position: "fixed" });
  const need = menu.offsetWidth;
  menu.removeAttribute("style");
  menu.value = chosen;
  return need > room + 1;
}).map((option) => option.text))"""


def test_markup_shows_as_text(inspect, inspector):
    steps = [{"tool": MARKUP}, {"write": "remember", "objects": [MARKUP]}, {"ask": MARKUP}]
    api = inspect({**script(*steps, answer={"content": MARKUP}), "description": MARKUP})

    def expect_as_text(*locators):
        for locator in locators:
            expect(locator).to_contain_text(MARKUP)
        expect(inspector.page.locator("main :is(img, script, b)")).to_have_count(0)

    inspector.ask(MARKUP)
    expect_as_text(inspector.run.locator(".callout-title"), inspector.steps.nth(1), inspector.page.locator(".lead"))
    inspector.button("Resume").click()
    expect_as_text(inspector.run.locator(".answer"), inspector.run.get_by_role("heading", level=2))
    inspector.link("1 write in the audit log").click()
    expect_as_text(inspector.rows)
    api.http.get(AUDIT, params={"surface": MARKUP}, headers={"X-Note": MARKUP})
    inspector.show("Traffic")
    inspector.link("request-schema").click()
    expect_as_text(inspector.requests.first)
    inspector.open(api.url, sandbox=MARKUP)
    expect_as_text(inspector.text("There is no sandbox named"))
    assert inspector.page.evaluate("window.ran") is None


@pytest.mark.slow
def test_a_link_reopens_a_run_and_survives_a_reset(inspect, inspector):
    api = inspect()
    api.sync("The first")
    api.sync("The second")
    inspector.refresh()
    inspector.link("The first").click()
    link = inspector.page.url
    inspector.page.goto("about:blank")
    inspector.page.goto(link)
    expect(inspector.run.get_by_role("heading", level=2)).to_have_text("The first")
    expect(inspector.page.get_by_role("combobox", name="Sandbox")).to_have_value(api.mock.name)
    inspector.page.goto("about:blank")
    api.mock.reset()
    inspector.page.goto(link)
    expect(inspector.run).to_contain_text("This sandbox has no such run")


@pytest.mark.slow
def test_picking_a_scenario(new_sandboxes, inspect, inspector):
    inspect(view="scenarios")
    inspector.link("run-fails").click()
    expect(inspector.page.get_by_label("YAML")).to_contain_text("- {fail: The graph is unavailable}")
    inspector.link("Use this scenario").click()
    expect(inspector.page.locator(".lead")).to_contain_text("run-fails")
    inspector.ask()
    expect(inspector.status).to_have_text("Failed")

    inspector.show("Scenarios")
    inspector.text("Make a sandbox with another").click()
    inspector.fill(name="mine", speed="manual", dialect="service", seed=7)
    inspector.button("Make sandbox").click()
    expect(inspector.text("speed manual · service dialect · seed 7")).to_be_visible()
    assert new_sandboxes()["mine"]["scenario"] == "run-fails"

    inspector.page.get_by_role("combobox", name="Sandbox").select_option("slow-run")
    expect(inspector.text("Every run takes 75 seconds")).to_be_visible()


@pytest.mark.slow
def test_a_reload_error_shows_until_the_file_is_mended(spawn, inspector, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("description: As it was.\n")
    inspector.open(spawn("serve", file, "--watch").url)
    expect(inspector.text("As it was.")).to_be_visible()
    file.write_text("descripton: A slip.\n")
    alert = inspector.page.get_by_role("alert")
    expect(alert).to_contain_text("The scenario was not reloaded")
    expect(alert).to_contain_text("descripton")
    expect(inspector.text("As it was.")).to_be_visible()
    file.write_text("description: Mended at last.\n")
    expect(inspector.text("Mended at last.")).to_be_visible()
    expect(alert).to_have_count(0)


@pytest.mark.slow
def test_the_control_token_is_asked_for_and_kept_out_of_urls(inspector):
    page, urls = inspector.page, []
    page.on("request", lambda request: urls.append(request.url))
    inspector.allow_network_message("status of 401", "/_mock/sandboxes")
    with MockServer(control_token="open-sesame") as mock:
        inspector.open(mock.url)
        expect(page.get_by_label("Control token")).to_be_focused()
        page.keyboard.type("wrong\n")
        expect(page.get_by_role("alert")).to_have_text("The server refused that token")
        inspector.fill(token="open-sesame")
        inspector.button("Unlock").click()
        inspector.ask()
        expect(inspector.status).to_have_text("Completed")
        page.reload()
        expect(inspector.status).to_have_text("Completed")
        assert "open-sesame" not in " ".join([*urls, page.url, page.evaluate("JSON.stringify(localStorage)")])
        inspector.leave()


def test_a_server_that_goes_away_and_comes_back(inspect, inspector):
    inspect()
    inspector.allow_network_message("net::ERR_CONNECTION_REFUSED", "/_mock/")
    inspector.fill(message="Half a quest")
    inspector.page.route("**/_mock/**", lambda route: route.abort("connectionrefused"))
    # This test alone leaves the refreshing to the page's own timer.
    inspector.skip(1)
    expect(inspector.page.get_by_role("alert")).to_contain_text("The server is not answering")
    inspector.page.unroute_all(behavior="wait")
    inspector.skip(2)
    expect(inspector.page.get_by_role("alert")).to_have_count(0)
    expect(inspector.field("message")).to_have_value("Half a quest")


@pytest.mark.slow
def test_the_theme_follows_the_system_until_it_is_switched(server, inspector):
    page = inspector.page
    page.emulate_media(color_scheme="dark")
    inspector.open(server.url)
    dark = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
    inspector.button("Use the light theme").click()
    page.reload()
    expect(inspector.button("Use the dark theme")).to_be_visible()
    expect(page.locator("html")).not_to_have_css("background-color", dark)


def test_at_1280_pixels_no_menu_clips_its_text(inspect, inspector):
    inspector.page.set_viewport_size({"width": 1280, "height": 720})
    inspector.allow_network_message("status of 403", "/audit/")
    api = inspect({"users": [{"id": "user_with_a_long_name", "api_keys": ["rfs_long"]}]})
    for view in ("runs", "audit", "faults"):
        inspector.open(api.url, view, sandbox=api.mock.name, **{"as": "user_with_a_long_name"})
        assert inspector.page.locator("select").evaluate_all(CLIPPED_CHOICES) == [], view
    inspector.fill(route="run")
    assert inspector.page.locator("select").evaluate_all(CLIPPED_CHOICES) == []


@pytest.mark.slow
def test_every_view_fits_a_phone_and_loads_only_from_the_server(open_api, inspector):
    page, urls = inspector.page, []
    page.set_viewport_size({"width": 375, "height": 700})
    page.on("request", lambda request: urls.append(request.url))
    api = open_api("stream-duplicates")
    inspector.open(api.url, sandbox=api.mock.name)
    inspector.ask("unbroken" * 40)
    expect(inspector.status).to_have_text("Completed")
    for view in VIEWS:
        inspector.show(view)
        expect(page.locator(".loading")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, view
    assert [url for url in urls if not url.startswith(f"{api.url}/")] == []
    inspector.leave()
