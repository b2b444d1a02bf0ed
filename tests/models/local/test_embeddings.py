import numpy as np
import pytest
from needs import need_extra
from small_models import hub_model

from gtfsbench.models.local import embeddings

pytestmark = pytest.mark.slow


def test_meaning_carries_across_languages_and_is_cached(monkeypatch):
    need_extra("sentence_transformers", "torch")
    hub_model(embeddings.EMBEDDING_MODEL)
    texts = ["The bus is late.", "公交车晚点了。", "I like cheese.", "The bus is late."]
    vectors = embeddings.embed(texts)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors[0] @ vectors[1] > 0.7 > 0.3 > vectors[0] @ vectors[2]
    monkeypatch.setattr("sentence_transformers.SentenceTransformer.encode", None)
    assert (embeddings.embed(texts[::-1]) == vectors[::-1]).all()
