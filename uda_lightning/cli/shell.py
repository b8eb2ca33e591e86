"""What all commands share: failures as one clear line and a non-zero exit status."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from uda_lightning.errors import Interrupted, UdaError
from uda_lightning.memory import collect_rarely


def _terminate(number: int, _: Any) -> NoReturn:
    raise Interrupted("Stopped by SIGTERM.", number)


def _fail(message: object, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)


@contextmanager
def clear_errors() -> Iterator[None]:
    collect_rarely()
    signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    except Interrupted as stop:
        _fail(stop, 128 + stop.signal)
    except KeyboardInterrupt:
        _fail("Stopped by Ctrl-C.", 128 + signal.SIGINT)
    except UdaError as error:
        _fail(f"Error: {error}", 1)
    except OSError as error:
        _fail(f"Error: {error}. Check free space and permissions; a run can continue with resume=.", 1)
    except (MemoryError, RuntimeError) as error:
        # torch reports a failed allocation on the CPU as a plain RuntimeError.
        if isinstance(error, RuntimeError) and not any(
            text in str(error) for text in ("out of memory", "can't allocate")
        ):
            raise
        _fail("Error: out of memory. Lower data.batch_size or backbone.size, or use backbone.frozen=true.", 1)
