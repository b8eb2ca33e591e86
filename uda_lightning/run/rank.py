"""One of the processes that `launch` starts."""

import os
import signal
import sys

from uda_lightning.errors import Interrupted, UdaError
from uda_lightning.run.api import train
from uda_lightning.run.launch import STOPPED, stop_when_asked


def main() -> None:
    # Until training begins there is nothing to save, so SIGTERM just ends the process.
    stop_when_asked()
    try:
        train(resume=sys.argv[1])
    except Interrupted as stop:
        sys.exit(STOPPED + stop.signal)
    except KeyboardInterrupt:
        sys.exit(STOPPED + signal.SIGINT)
    except UdaError as error:
        sys.exit(f"Error on rank {os.environ['RANK']}: {error}")


if __name__ == "__main__":
    main()
