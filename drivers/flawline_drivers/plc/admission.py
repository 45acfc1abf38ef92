"""What the Modbus and OPC UA servers share in deciding which clients may connect."""

import logging
import time

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 32
REFUSAL_LOG_S = 60.0


class RefusalLog:
    """Warns of a refused client at most once a minute, so that one which keeps trying cannot fill the log."""

    def __init__(self) -> None:
        self._logged_s = float("-inf")

    def warn(self, message: str) -> None:
        if (now_s := time.monotonic()) - self._logged_s > REFUSAL_LOG_S:
            self._logged_s = now_s
            log.warning(message)
