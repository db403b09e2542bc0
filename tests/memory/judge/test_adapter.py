import pytest

from memory.inference.catalog import JUDGE
from memory.judge import classifier


def test_the_default_model_is_compiled_with_its_adapter(models):
    assert classifier.is_fine_tuned()


@pytest.mark.slow
def test_another_model_is_left_as_it_is():
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    from memory.inference import adapter

    tiny = DebertaV2Config(vocab_size=9, hidden_size=64, num_hidden_layers=1, num_attention_heads=1)
    assert not adapter.merge(DebertaV2ForSequenceClassification(tiny), JUDGE.adapter)
