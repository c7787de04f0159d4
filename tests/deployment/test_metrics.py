import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from seaglint import SeaglintError
from seaglint.config.records import MetricsSettings
from seaglint.service import metrics as module
from seaglint.service.metrics import Metrics
from tests.service.rig import free_port

NAME = 'bow "1"} \\ 2 é'


@pytest.fixture
def chosen():
    return MetricsSettings(port=free_port())


def scrape(chosen):
    with closing(HTTPConnection(chosen.host, chosen.port, timeout=60)) as connection:
        connection.request("GET", "/metrics")
        families = text_string_to_metric_families(connection.getresponse().read().decode())
    samples = [sample for family in families for sample in family.samples if sample.labels.pop("sensor", 0) == NAME]
    return {(sample.name.removeprefix("seaglint_"), *sample.labels.values()): sample.value for sample in samples}


def test_the_page_shows_the_latest_messages_until_they_are_stale(chosen, monkeypatch):
    monkeypatch.setattr(module, "STALE_S", 1e6)
    with closing(Metrics(chosen)) as metrics, socket.create_connection((chosen.host, chosen.port)):  # a silent client
        health = {"state": "degraded", "rate": 25.0, "lag_s": 0.5, "received": 9, "processed": 7, "restarts": 1}
        metrics.send({"sensor": NAME, "losses": {"overload": 2}} | health)
        for state in ("tentative", "confirmed", "lost", "confirmed"):
            metrics.send({"sensor": NAME, "tracks": [{"id": 4, "state": state, "alarm": True}]})
        page = scrape(chosen)
        assert page["sensor_state", "watching"] == page["tracks", "lost"] == 0
        assert {key: value for key, value in page.items() if value} == {
            ("sensor_state", "degraded"): 1,
            ("input_rate",): 25,
            ("lag_seconds",): 0.5,
            ("received_total",): 9,
            ("processed_total",): 7,
            ("restarts_total",): 1,
            ("losses_total", "overload"): 2,
            ("tracks", "confirmed"): 1,
            ("alarms",): 1,
            ("confirmed_tracks_total",): 1,
        }
        monkeypatch.setattr(module, "STALE_S", 0)
        assert scrape(chosen) == {}


def test_a_port_in_use_is_named_and_is_free_after_closing(chosen):
    with closing(Metrics(chosen)):
        scrape(chosen)
        with pytest.raises(SeaglintError, match=f"port {chosen.port}: .*in use"):
            Metrics(chosen)
    Metrics(chosen).close()


def test_the_network_needs_consent():
    with pytest.raises(ValueError, match="insecure = true"):
        MetricsSettings(host="0.0.0.0")
