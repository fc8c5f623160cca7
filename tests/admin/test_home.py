from runs.models import Month, Review, Run, Step
from runs.spend.months import this_month
from studio.core.money import NANO


def add_run(org, name, status, **fields):
    return Run.objects.create(id=name, root_id=name, org=org, title=name, status=status, plan={}, caps={}, **fields)


def add_review(run, question):
    step = Step.objects.create(run=run, number=1, iteration=1)
    Review.objects.create(id=f"r{run.id}", org=run.org, run=run, step=step, kind="question", question=question)


def test_a_newcomer_is_led_to_the_steps_that_their_role_allows(admin, reviewer, signed_in):
    page = signed_in(admin).get("/")
    assert [step.title for step in page.context["steps"] if step.done] == ["Invite a reviewer"]
    assert 'href="/connections/new"' in page.text
    assert 'href="/connections/new"' not in signed_in(reviewer).get("/").text


def test_home_shows_what_needs_attention_in_few_queries(owner, outsider, signed_in, django_assert_max_num_queries):
    for number in range(10):
        add_review(add_run(owner.org, f"paused_{number}", "paused"), f"Is <b>{number}</b> a duplicate?")
        add_run(owner.org, f"failed_{number}", "failed", stop_reason="The provider refused the key.")
    add_run(owner.org, "trial", "failed", trial=True)
    add_review(add_run(outsider.org, "theirs", "paused"), "Theirs?")
    Month.objects.create(org=owner.org, start=this_month(), spent_nano=85 * NANO)
    browser = signed_in(owner)
    with django_assert_max_num_queries(12):
        page = browser.get("/")
    assert page.context["review_count"] == page.context["stopped_count"] == 10
    for shown in ("Is &lt;b&gt;0&lt;/b&gt; a duplicate?", "refused the key", "$85.00 of this month’s $100.00"):
        assert shown in page.text
    assert "theirs" not in page.text.lower()
