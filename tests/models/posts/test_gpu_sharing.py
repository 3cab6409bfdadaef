"""The owner of the GPU, with a function in place of the network."""

import os

import pytest

from sidewatch.errors import SidewatchError
from sidewatch.models import gpu_sharing


def whose(device, factor):
    def work(number):
        if number is None:
            raise MemoryError("The card is full.")
        return device, os.getpid(), number * factor

    return work


def listen_as_if_there_were_a_gpu(*arguments):
    gpu_sharing.choose_device = lambda wanted: "cuda"
    return gpu_sharing._listen(*arguments)


def test_work_is_done_by_one_other_process_whose_errors_come_back(monkeypatch):
    monkeypatch.setattr(gpu_sharing, "_listen", listen_as_if_there_were_a_gpu)
    with gpu_sharing.one_gpu_owner("cuda"):
        double, triple = (gpu_sharing.run_on("auto", whose, factor) for factor in (2, 3))
        device, owner, result = double(5)
        assert (device, result, triple(5)) == ("cuda", 10, ("cuda", owner, 15))
        assert owner != os.getpid()
        with pytest.raises(MemoryError, match="full"):
            double(None)
        assert gpu_sharing.run_on("cpu", whose, 2)(1) == ("cpu", os.getpid(), 2)
    with pytest.raises(SidewatchError, match="has died"):
        double(1)
