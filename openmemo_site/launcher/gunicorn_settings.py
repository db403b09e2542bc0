from openmemo_site.logs import TO_STDERR

worker_class = "gthread"
threads = 8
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


def post_worker_init(worker: object) -> None:
    from memory.inference.loading import warm_up
    from memory.storage.background_embedding import BACKGROUND

    warm_up()
    BACKGROUND.start()
