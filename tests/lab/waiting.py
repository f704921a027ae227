"""Wait on a condition."""

import time


def until(condition, what=None, timeout=90):
    """Return the condition's first true value. The longer that takes, the less often it asks."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        if waited > timeout:
            raise TimeoutError(f"waited {timeout} s for {what or condition}")
        time.sleep(min(0.1 + waited / 5, 0.5))
    return value
