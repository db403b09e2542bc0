import gc
import sys

from governance.lanes import LANES
from openmemo_site.logs import TO_STDERR

worker_class = "gthread"
threads = sum(lane.places.in_all for lane in LANES) + 12  # Some are always free, to refuse at once.
preload_app = True
timeout = 120
graceful_timeout = 10
keepalive = 30
control_socket_disable = True
limit_request_line = 8190
logconfig_dict = {
    **TO_STDERR,
    # Its own access log would have whole paths.
    "loggers": {"gunicorn.error": {"level": "INFO", "propagate": True}, "gunicorn.access": {"level": "CRITICAL"}},
}


def when_ready(server: object) -> None:
    """What is loaded before the processes are forked, they share."""
    from django.urls import resolve

    from memory.inference.loading import load_tokenizers

    resolve("/health")  # It imports every view.
    load_tokenizers()
    gc.freeze()  # Or each full collection would walk all of that, copy its pages, and stall every request.


def post_worker_init(worker: object) -> None:
    from memory.inference.loading import warm_up
    from memory.storage.background_embedding import BACKGROUND

    warm_up()
    sys.setswitchinterval(0.001)  # A short request needs the interpreter again after each of its queries.
    BACKGROUND.start()
