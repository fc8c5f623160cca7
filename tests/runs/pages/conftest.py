import html

import pytest


@pytest.fixture
def seen(signed_in, owner):
    def text_at(path, member=owner, status=200):
        response = signed_in(member).get(path)
        assert response.status_code == status
        return html.unescape(response.content.decode())

    return text_at
