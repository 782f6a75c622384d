"""The HTML report as a person uses it."""

import tempfile
import unittest
from pathlib import Path
from typing import Any

import pages
from browser import Browser


def luminance(colour: str) -> float:
    """Of `rgb(r, g, b)`, as WCAG defines it."""
    channels = [int(part) / 255 for part in colour.removeprefix("rgb(").rstrip(")").split(",")]
    r, g, b = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return 0.2126 * r + 0.7152 * g + 0.0722 * b


class Report(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.folder = Path(cls.enterClassContext(scratch))
        cls.corpus = cls.folder / "corpus.html"
        cls.findings = pages.report(pages.PROJECT / "snapshots", cls.corpus)
        cls.browser = Browser(cls.folder / "profile")
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        self.browser.open(self.corpus)

    def shown(self) -> list[str]:
        ids = self.browser.each("article", "e.closest('[hidden], .same:not([open])') ? '' : e.id")
        return [each for each in ids if each]

    def matching(self) -> list[str]:
        """What is shown once the folds are open."""
        self.browser.each(".same", "e.open = true")
        return sorted(self.shown())

    def choose(self, menu: str, label: str) -> None:
        self.browser.each(f"#{menu} option", f"e.selected = e.text.split(' (')[0] == {label!r}")
        for event in ["input", "change"]:
            self.browser.each(f"#{menu}", f"e.dispatchEvent(new Event('{event}', {{bubbles: 1}}))")

    def ids(self, workspace: str = "", verdict: str = "") -> list[str]:
        def is_wanted(finding: Any) -> bool:
            workspaces = [root["workspace"] for root in finding["roots"]]
            return workspace in ["", *workspaces] and verdict in ["", finding["verdict"]]

        ids = sorted(finding["id"] for finding in self.findings if is_wanted(finding))
        self.assertTrue(ids)
        return ids

    def assert_quiet(self, page: Path) -> None:
        """No request but for the page, no exception, and nothing for the policy to block."""
        requests = self.browser.seen("Network.requestWillBeSent")
        self.assertEqual([each["request"]["url"] for each in requests], [page.as_uri()])
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])
        self.assertEqual(self.browser.seen("Log.entryAdded"), [])

    def test_every_finding_is_there_and_nothing_is_fetched(self) -> None:
        self.browser.each("#expand", "e.click()")
        self.assertEqual(sorted(self.shown()), self.ids())
        self.assertEqual(self.browser.each("details:not([open]).more", "1"), [])
        self.assert_quiet(self.corpus)

    def test_filters_combine_and_clear(self) -> None:
        self.choose("verdict", "perpetual")
        self.assertEqual(self.matching(), self.ids(verdict="perpetual"))
        self.choose("workspace", "mixed-workspace")
        self.assertEqual(self.matching(), self.ids("mixed-workspace", "perpetual"))
        self.browser.press("/", *"no-such-text")
        self.assertEqual((self.shown(), self.browser.each("#none", "e.hidden")), ([], [False]))
        self.browser.each("#clear", "(e.focus(), e.click())")
        self.assertEqual(self.matching(), self.ids())
        self.browser.press("/", *"db.primary TCP/9100")
        self.assertEqual(self.shown(), self.ids("sg-through-modules"))

    def test_a_view_is_in_the_url_and_back_returns_to_it(self) -> None:
        self.choose("verdict", "perpetual")
        wanted = self.shown()[0]
        self.browser.each(f"[id='{wanted}'] .more > summary", "e.click()")
        view = self.browser.evaluate("location.hash")
        self.choose("verdict", "flip-flop")
        self.browser.evaluate("new Promise(done => (onpopstate = () => done(), history.back()))")
        for _ in ["by Back", "by a link"]:
            self.assertEqual(self.browser.each(".more[open]", "e.parentNode.id"), [wanted])
            self.assertEqual(self.matching(), self.ids(verdict="perpetual"))
            self.browser.open(self.corpus, view)

    def test_an_option_counts_what_choosing_it_would_show(self) -> None:
        self.choose("workspace", "mixed-workspace")
        options = self.browser.each("#verdict option", "e.text")
        self.assertIn(f"perpetual ({len(self.ids('mixed-workspace', 'perpetual'))})", options)
        self.assertIn("clobbered (0)", options)

    def test_a_command_is_copied_whole(self) -> None:
        self.browser.evaluate("navigator.clipboard.writeText = async (text) => (copied = text), 0")
        first = self.shown()[0]
        self.browser.each(f"[id='{first}'] .copy", "e.click()")
        self.assertRegex(self.browser.evaluate("copied"), f"^tfflap explain {first} .*snapshots$")

    def test_either_workspace_of_a_conflict_finds_it(self) -> None:
        for workspace in {root["workspace"] for each in self.findings for root in each["roots"]}:
            self.browser.each(".overview a", f"e.text == {workspace!r} && e.click()")
            self.assertEqual(self.matching(), self.ids(workspace))

    def test_a_folded_finding_is_reached_by_filter_and_by_link(self) -> None:
        before = self.shown()
        folded = self.browser.each(".same article", "e.id")[-1]
        self.browser.press("/", *folded)
        self.assertEqual(self.shown(), [folded])
        self.browser.press("Escape")
        self.assertEqual(self.shown(), before)
        self.browser.open(self.corpus, f"#{folded}")
        self.assertIn(folded, self.shown())
        self.assertEqual(self.browser.each("article:target .more", "e.open"), [True])

    def test_the_keyboard_is_enough(self) -> None:
        first, second = self.shown()[:2]
        self.browser.press("Tab", "Enter")
        self.assertEqual(self.browser.each(":focus", "e.id"), ["findings"])
        self.browser.press("j", "j", "Enter")
        self.assertEqual(self.browser.each(".more[open]", "e.parentNode.id"), [second])
        self.browser.press("k")
        self.assertEqual(self.browser.each("article:focus-within", "e.id"), [first])
        self.assertEqual(self.browser.each(":focus", "getComputedStyle(e).outlineStyle"), ["solid"])
        self.browser.press("/", "Tab", "Tab", "ArrowDown")
        first_verdict = self.browser.each("#verdict option", "e.value")[1]
        self.assertEqual(self.matching(), self.ids(verdict=first_verdict))
        self.browser.press("Tab", "Enter")
        self.assertEqual(self.matching(), self.ids())

    def test_markup_in_a_plan_stays_text(self) -> None:
        page = self.folder / "markup.html"
        pages.write_markup(self.folder / "markup")
        self.assertEqual(len(pages.report(self.folder / "markup", page)), 2)
        self.browser.open(page)
        self.assertEqual(self.browser.evaluate("typeof ran"), "undefined")
        self.assertEqual(self.browser.each("script, img, [onfocus]", "e.tagName"), ["SCRIPT"])
        text = self.browser.evaluate("document.querySelector('article').textContent")
        self.assertIn(pages.MARKUP, text)
        self.assertFalse({"\x1b", "\u202e"} & set(text))
        self.assert_quiet(page)

    def test_the_policy_allows_no_other_script(self) -> None:
        page = self.folder / "edited.html"
        page.write_bytes(self.corpus.read_bytes() + b"<script>ran=1</script>")
        self.browser.open(page)
        self.assertEqual(self.browser.evaluate("typeof ran"), "undefined")
        self.assertEqual(self.browser.each("#filters", "e.hidden"), [False])

    def test_both_schemes_are_legible_and_can_be_chosen(self) -> None:
        def background() -> float:
            return luminance(self.browser.each("article", "getComputedStyle(e).backgroundColor")[0])

        for scheme, other in [("light", "Dark"), ("dark", "Light")]:
            self.browser.open(self.corpus, scheme=scheme)
            panel = background()
            self.assertEqual(panel > 0.5, scheme == "light")
            text = "h3, h4, a, .note, .tag:not(.solid), b:not(.applied)"
            for colour in set(self.browser.each(text, "getComputedStyle(e).color")):
                dark, light = sorted([luminance(colour), panel])
                self.assertGreater((light + 0.05) / (dark + 0.05), 4.5, colour)
            self.choose("theme", other)
            self.assertEqual(background() > 0.5, other == "Light")

    def test_marks_differ_without_colour(self) -> None:
        look = "e.textContent + (getComputedStyle(e).color == 'rgb(255, 255, 255)')"
        marks = dict(self.browser.each(".timeline b", f"[e.title, {look}]"))
        self.assertGreater(len(marks), 5)
        self.assertEqual(len(set(marks.values())), len(marks), marks)

    def test_a_phone_does_not_scroll_sideways(self) -> None:
        self.browser.open(self.corpus, width=390)
        self.browser.each("#expand", "e.click()")
        self.assertEqual(self.browser.each("html", "e.scrollWidth - e.clientWidth"), [0])
        last_marks = "article:first-of-type .timeline tbody tr:first-child td:has(b)"
        self.assertLess(min(self.browser.each(last_marks, "e.getBoundingClientRect().right")), 390)

    def test_a_thousand_findings(self) -> None:
        page = self.folder / "thousand.html"
        pages.write_thousand(self.folder / "thousand")
        pages.report(self.folder / "thousand", page)
        self.browser.open(page)
        self.assertEqual(len(self.shown()), 1000)
        self.choose("workspace", "team7")
        self.assertEqual(self.browser.each("#count", "e.textContent"), ["100 of 1000 shown"])
        self.browser.press("/", *"n7_42", "Enter")
        self.assertEqual(len(self.shown()), 1)
        self.assertIn("a_thing.n7_42", self.browser.each(":focus-within > h3", "e.innerText")[0])
        self.assert_quiet(page)

    def test_the_table_comes_first_and_follows_the_filter(self) -> None:
        def rows() -> list[str]:
            return self.browser.each("#problems details:not([hidden])", "e.dataset.id")

        tops = self.browser.each("#problems details", "e.getBoundingClientRect().bottom")
        self.assertLess(tops[6], 900)
        self.assertIn(f"{len(rows())} problems", self.browser.each("h1", "e.textContent")[0])
        self.choose("workspace", "mixed-workspace")
        self.assertEqual(len(rows()), 3)
        self.assertIn("shows 3 of", self.browser.each("#filtered", "e.innerText")[0])
        listed = self.browser.each(".overview tbody tr:not([hidden]) a", "e.text")
        self.assertEqual(listed, ["mixed-workspace"])

    def test_a_link_to_what_is_gone_says_so(self) -> None:
        for fragment, named in [("#owner=retired", "owner retired"), ("#0123456789", "finding")]:
            self.browser.open(self.corpus, fragment)
            self.assertIn(f"no {named}", self.browser.each("#gone:not([hidden])", "e.innerText")[0])
        self.browser.open(self.corpus, f"#{self.ids()[0]}")
        self.assertEqual(self.browser.each("#gone", "e.hidden"), [True])

    def test_a_phone_shows_every_run_and_a_legible_graph(self) -> None:
        def marks(width: int) -> int:
            self.browser.open(self.corpus, width=width)
            self.browser.each("#expand", "e.click()")
            fits = f"e.checkVisibility() && e.getBoundingClientRect().right <= {width}"
            return sum(self.browser.each(".timeline td b", fits))

        self.assertEqual(marks(1200), marks(390))
        scales = self.browser.each(
            ".graph", "e.getBoundingClientRect().width / e.viewBox.baseVal.width"
        )
        self.assertGreater(min(scales), 0.95)

    def test_the_focus_and_the_results_stay_on_the_screen(self) -> None:
        is_seen = "(({top}) => top >= 0 && top < innerHeight)(e.getBoundingClientRect())"
        self.browser.open(self.corpus, width=390)
        for _ in range(8):
            self.browser.press("j")
            self.assertEqual(self.browser.each(":focus", is_seen), [True])
        self.browser.evaluate("scrollTo(0, document.body.scrollHeight)")
        self.choose("workspace", "mixed-workspace")
        self.assertIn(True, self.browser.each("#problems details:not([hidden])", is_seen))
