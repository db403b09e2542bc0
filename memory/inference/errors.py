from governance.errors import Unavailable


class ModelUnavailable(Exception):
    """A model cannot run. The message says why, and callers carry on without it."""


class ModelPending(ModelUnavailable):
    """It is being fetched or compiled, and will be ready soon."""


class TimedOut(ModelUnavailable):
    """An endpoint took the request and gave no answer in time. The cause may be that very input."""


class JudgeUnavailable(Unavailable):
    """For a request that cannot carry on. The cause may name the server's folders, so it is not passed on."""

    code = "judge_unavailable"

    def __init__(self, cause: ModelUnavailable | None = None) -> None:
        if isinstance(cause, ModelPending):
            super().__init__("The judge's models are being fetched, which takes a few minutes on a first start.")
        else:
            super().__init__("The judge cannot run. On the server, `openmemo doctor` says why.")
