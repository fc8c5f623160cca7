import base64
import html
import json
from urllib.parse import quote, quote_plus

from hypothesis import given
from hypothesis import strategies as st

from studio.core.masking import MASK, Mask

SECRETS = st.text("aZ9/+=\"\\&<' %_-:", min_size=8, max_size=30).map(lambda text: f"k{text}y")


@given(SECRETS)
def test_escaped_echoes_are_masked(secret):
    once = json.dumps(secret)[1:-1]
    echoes = [secret, quote(secret), quote_plus(secret), quote(quote(secret, safe="")), html.escape(secret), once]
    echoes += [once.replace("/", "\\/"), json.dumps(once)[1:-1], once.replace("&", "\\u0026"), secret.encode().hex()]
    assert {Mask([secret])(f"({echo})") for echo in echoes} == {f"({MASK})"}


@given(SECRETS, st.binary(max_size=5), st.binary(max_size=5))
def test_base64_is_masked_wherever_the_secret_starts_in_it(secret, before, after):
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        masked = Mask([secret])(encode(before + secret.encode() + after).decode())
        assert len(masked.replace(MASK, "")) <= (len(before) + len(after)) * 4 / 3 + 6


def test_the_password_of_a_pair_is_masked_alone_and_other_values_keep_their_type():
    value = {"pin": 12345678, "rows": [{"n": 123456, "ok": True, "by": None}], "user": "clerk"}
    assert Mask(["clerk:12345678"])(value) == value | {"pin": MASK}
