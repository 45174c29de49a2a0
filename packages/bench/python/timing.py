"""The clock of src/timing.ts, step for step. A test runs both on one scripted clock."""

import math
import statistics
import time

ROUNDS = 5
FEWEST_ROUNDS = 3
OVERRUN = 8
MAX_CALLS = 400


def median_seconds(call, wait, seconds, now=time.perf_counter):
    """The time of one call. `wait` is given the last call's results, and returns when the device has them."""

    def run_round(calls):
        start = now()
        for _ in range(calls - 1):
            call()
        wait(call())
        return (now() - start) / calls

    def calls_for(each):
        return min(MAX_CALLS, math.ceil(seconds / ROUNDS / each))

    begin = now()
    calls = calls_for(run_round(1))
    while now() - begin < seconds / ROUNDS:
        calls = calls_for(run_round(calls))

    rounds, begin = [], now()
    while now() - begin < seconds * (OVERRUN if len(rounds) < FEWEST_ROUNDS else 1):
        rounds.append(run_round(calls))
    return statistics.median(rounds)
