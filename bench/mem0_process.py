"""Runs in Mem0's environment: one call for each line of input."""

import json
import os
import sys
import time

from mem0 import Memory

STORE = {"connection_string": os.environ["PEER_DATABASE"], "embedding_model_dims": 384}
CONFIG = {
    "vector_store": {"provider": "pgvector", "config": STORE},
    "embedder": {"provider": "huggingface", "config": {"model": "sentence-transformers/all-MiniLM-L6-v2"}},
    # It insists on an LLM, which `infer=False` never calls.
    "llm": {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9/v1"}},
}

if __name__ == "__main__":
    replies, sys.stdout = sys.stdout, sys.stderr
    memory = Memory.from_config(CONFIG)
    for line in sys.stdin:
        method, text, user = json.loads(line)
        start = time.perf_counter()
        if method == "add":
            found = memory.add(text, user_id=user, infer=False)
        else:
            found = memory.search(text, filters={"user_id": user}, top_k=10)
        seconds = time.perf_counter() - start
        print(json.dumps([seconds, [hit["id"] for hit in found["results"]]]), file=replies, flush=True)
