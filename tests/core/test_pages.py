from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from studio.core.pages import formats
from studio.core.pages.pagination import paginate
from studio.core.pages.tags import gauge


@pytest.mark.parametrize(
    ("show", "value", "shown"),
    [
        (formats.dollars, 0, "$0.00"),
        (formats.dollars, 1, "$0.000000001"),
        (formats.dollars, 54_399_000, "$0.0544"),
        (formats.dollars, 500_000_000, "$0.50"),
        (formats.dollars, 1_234_565_000_000, "$1,234.57"),
        (formats.dollars, None, "–"),
        (formats.usd, "-12.5", "-$12.50"),
        (formats.number, Decimal("90071992547409931234.50"), "90,071,992,547,409,931,234.50"),
        (formats.number, "1e999999", "1e999999"),
        (formats.percent, 0.99999, ">99.9%"),
        (formats.percent, 0.8, "80%"),
        (formats.duration, 999.7, "1 s"),
        (formats.duration, 59_990, "1 min"),
        (formats.duration, timedelta(hours=26, seconds=5), "1 d 2 h"),
    ],
)
def test_figures_read_as_people_write_them(show, value, shown):
    assert show(value) == shown


@given(st.decimals(allow_nan=False, allow_infinity=False, places=6, min_value=-(10**40), max_value=10**40))
def test_grouping_keeps_every_digit(value):
    assert Decimal(formats.number(value).replace(",", "")) == value


def test_times_are_relative_in_both_directions():
    assert ">5 min ago<" in formats.ago(timezone.now() - timedelta(minutes=5))
    assert ">in 3 days<" in formats.ago(timezone.now() + timedelta(days=3))


def test_markdown_loads_and_runs_nothing():
    html = formats.markdown(
        "# Title\n**Bold** <script>x</script> ![a](https://example.com/a.png) [b](javascript:x)\n\n|a|\n|-:|\n|1|"
    )
    assert "<h3>Title</h3>" in html
    assert "<strong>Bold</strong> &lt;script&gt;" in html
    assert not any(part in html for part in ("<img", "<script", 'href="javascript', "style="))


def test_a_meter_warns_before_its_limit():
    assert [gauge(used, 10).tone for used in (7, 8, 12)] == ["accent", "warning", "danger"]
    assert [gauge(*pair).percent for pair in [(1, 10**6), (12, 10), (0, 0), (5, None)]] == [1, 100, 100, 0]


@pytest.mark.parametrize(
    ("asked", "items"), [("2", [2, 3]), ("9", []), ("-1", [0, 1]), ("²", [0, 1]), ("9" * 30, [0, 1])]
)
def test_any_page_number_gives_a_page(rf, asked, items):
    assert paginate(rf.get("/", {"page": asked}), range(4), 2).items == items


def test_page_links_keep_the_filters(rf):
    page = paginate(rf.get("/?q=a+b&page=2"), range(5), 2)
    assert (page.previous_url, page.next_url) == ("?q=a+b&page=1", "?q=a+b&page=3")


def test_pages_and_error_pages_carry_the_content_policy(owner, signed_in):
    for path in ("/", "/nowhere", "/accounts/profile"):
        policy = signed_in(owner).get(path)["Content-Security-Policy"]
        assert "default-src 'self'" in policy
        assert "unsafe" not in policy
