import os
from itertools import count

import pytest

from sidewatch.agents.runtime.pool import ordered_map
from sidewatch.errors import SidewatchError


def test_results_keep_their_order_whichever_process_works():
    processes = set()
    results = ordered_map(lambda: lambda n: (n, os.getpid()), count(), workers=2)
    for expected, (number, process) in enumerate(results):
        assert number == expected
        processes.add(process)
        if len(processes) == 2:
            break


def refuse():
    raise SidewatchError("refused")


@pytest.mark.parametrize(("fail", "message"), [(refuse, "refused"), (lambda: os._exit(1), "died")])
def test_a_failure_in_another_process_reaches_the_caller(fail, message):
    parent = os.getpid()
    with pytest.raises(SidewatchError, match=message):
        all(ordered_map(lambda: lambda _: os.getpid() == parent or fail(), count(), workers=2))
