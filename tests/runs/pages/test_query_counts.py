from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.crowd import Crowd

LISTS = ["/", "/runs", "/runs?q=statement&case=bank", "/inbox", "/inbox/count", "/inbox/updates?selected=none"]


def test_no_page_or_list_makes_more_queries_as_there_is_more_to_show(lab, signed_in, reviewer):
    crowd, client = Crowd(lab), signed_in(reviewer)

    def queries(path):
        with CaptureQueriesContext(connection) as made:
            assert client.get(path, headers={"Authorization": f"Bearer {lab.reviewer.key}"}).status_code == 200
        return len(made)

    def counts(size):
        crowd.add(size * 5, size)
        long, wide = crowd.long_run(size).id, crowd.wide_run(size).id
        for number in range(size):
            crowd.review.comments.create(author=reviewer.user, text=str(number))
        paths = [*LISTS, "/inbox?view=decided", f"/reviews/{crowd.review.id}"]
        # Full pages, since a list that ends within its page needs no count.
        paths += [f"/api/v1/runs?limit={size}", f"/api/v1/reviews?limit={size}"]
        paths += [f"/runs/{long}", f"/runs/{long}/updates?after=0", f"/runs/{long}/writes", f"/runs/{wide}"]
        return [queries(path) for path in [*paths, f"/runs/{long}/steps/{size}/prompt", f"/runs?parent={wide}"]]

    assert counts(3) == counts(40)
