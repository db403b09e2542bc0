"""Cells a second, written singly and in batches. Every text is new, so every one is embedded."""

import time
from itertools import islice

from bench.harness import Api, serving, table
from bench.texts import texts


def rates(api: Api, contents: list[str], *, batched: bool) -> tuple[float, float]:
    """Until the last is acknowledged, and until a recall has seen them all embedded."""
    start = time.perf_counter()
    if batched:
        api.write_all([{"content": content} for content in contents])
    else:
        for content in contents:
            api.post("cells", content=content)
    acknowledged = time.perf_counter() - start
    assert not api.post("recall", query=contents[-1])["degraded"]
    return len(contents) / acknowledged, len(contents) / (time.perf_counter() - start)


def main() -> None:
    contents, rows = iter(texts(5000)), []
    with serving() as server:
        api = Api(server)
        for count in (500, 2000):
            singly, batched = (rates(api, list(islice(contents, count)), batched=flag) for flag in (False, True))
            for until, a, b in zip(("acknowledged", "embedded"), singly, batched, strict=True):
                rows.append([f"{count:,}, until {until}", f"{a:.0f}", f"{b:.0f}", f"{b / a:.1f}"])
    table(["Cells", "Singly", "In batches of 500", "Ratio"], rows)


if __name__ == "__main__":
    main()
