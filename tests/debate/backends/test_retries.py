import pytest

import debate
from tests.debate.harness import Model, hosted, rows, run, statuses
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder
from tests.debate.harness import loopback_server as loopback_server
from tests.loopback import Status

DIRECT = {"protocol": "direct"}


def test_retry_after_is_honoured(server):
    wait = Status(429, headers={"Retry-After": "0.3"})
    server.fault = lambda call: None if server.count else wait
    assert statuses(run(rows(1), hosted(server), sections=DIRECT)) == ["decided"]
    first, second = server.calls
    assert second.time - first.time >= 0.3


def test_a_very_long_retry_after_stops_the_run(server):
    server.fault = lambda call: Status(429, headers={"Retry-After": "86400"})
    with pytest.raises(debate.ServiceError, match="wait of 86400 s"):
        run(rows(3), hosted(server))


@pytest.mark.parametrize("code", [429, 500])
def test_retries_are_bounded(server, code):
    server.fault = lambda call: Status(code)
    [row] = run(rows(1), hosted(server, retries=2), sections=DIRECT)
    assert server.count == 3
    assert "tried 3 times" in row["reason"]


def test_an_outage_stops_the_run_and_a_rerun_finishes_it(server):
    server.fault = lambda call: Status(500) if server.count >= 90 else None
    with pytest.raises(debate.ServiceError, match="Every call is failing") as caught:
        run(rows(100), hosted(server, retries=1))
    assert caught.value.some_ran
    assert statuses("run").count("pending") > 30
    server.fault = None
    assert run(rows(100), hosted(server)).summary.counts == {"decided": 100}


def test_being_turned_away_while_others_get_through_uses_up_no_retry():
    refusals = []

    def busy(request):
        if "<0>" in request.messages[0].text and len(refusals) < 6:
            refusals.append(request)
            raise debate.TransientError("Busy.", overloaded=True)

    backend = debate.FunctionBackend(function=Model(busy), retries=2, backoff=0.0005, concurrency=4)
    assert run(rows(600), backend, sections=DIRECT).summary.counts == {"decided": 600}
    assert len(refusals) == 6
