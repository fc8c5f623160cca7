import pytest
from django.core.cache import cache
from django.test import Client

PASSWORD = "correct horse battery"


@pytest.fixture
def password(owner):
    """The owner's."""
    cache.clear()
    owner.user.set_password(PASSWORD)
    owner.user.save()
    return PASSWORD


@pytest.fixture
def sign_in():
    def attempt(email, password):
        visitor = Client()
        return visitor, visitor.post("/accounts/login/", {"login": email, "password": password})

    return attempt
