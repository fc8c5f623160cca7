import httpx
import pytest

from studio.core.network import MODEL_POLICY, AddressRefused, GuardedTransport, Policy, classify
from tests.model_server import ModelServer, prose

KINDS = {
    "public": ["8.8.8.8", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"],
    "private": [
        *("127.0.0.1", "127.9.9.9", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "198.18.0.1"),
        *("::1", "fc00::1", "fec0::1", "::ffff:127.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
    "forbidden": [
        *("169.254.169.254", "169.254.0.1", "0.0.0.0", "0.1.2.3", "224.0.0.1", "255.255.255.255", "100.100.100.200"),
        *("::", "fe80::1", "fe80::1%eth0", "ff02::1", "fd00:ec2::254", "::ffff:169.254.169.254", "::169.254.0.1"),
        *("64:ff9b::a9fe:a9fe", "64:ff9b:1::1", "2002:a9fe:a9fe::", "2001:0:4136:e378:8000:63bf:5601:5601"),
    ],
}


@pytest.mark.parametrize("kind", KINDS)
def test_addresses_are_classified_by_where_they_lead(kind):
    assert {address: classify(address) for address in KINDS[kind]} == dict.fromkeys(KINDS[kind], kind)


@pytest.mark.parametrize("policy", [MODEL_POLICY, Policy(private_hosts=["listed"])])
def test_no_policy_allows_a_link_local_address(policy):
    with pytest.raises(AddressRefused, match="link-local"):
        policy.check("listed", 80, "169.254.0.1")


@pytest.fixture(scope="module")
def server():
    with ModelServer(count_tokens=False) as running:
        yield running.respond_with(lambda body: prose("here"))


def post(server, policy, host="127.0.0.1"):
    with httpx.Client(transport=GuardedTransport(policy)) as client:
        url = httpx.URL(f"{server.url}/chat/completions").copy_with(host=host)
        return client.post(url, json={"model": "m", "messages": []})


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "::ffff:127.0.0.1"])
def test_loopback_is_refused_however_it_is_written(server, host):
    before = len(server.requests)
    with pytest.raises(AddressRefused, match="STUDIO_ALLOWED_PRIVATE_HOSTS"):
        post(server, Policy(private_hosts=["intranet.example"]), host)
    assert len(server.requests) == before


def test_a_listed_host_and_any_model_server_are_reached(server):
    assert post(server, Policy(private_hosts=[" 127.0.0.1"])).is_success
    assert post(server, MODEL_POLICY).is_success


def test_an_entry_with_a_port_allows_that_port_alone(server):
    port = httpx.URL(server.url).port
    assert post(server, Policy(private_hosts=[f"127.0.0.1:{port}"])).is_success
    with pytest.raises(AddressRefused):
        post(server, Policy(private_hosts=[f"127.0.0.1:{port - 1}"]))
